package health

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"alicectl/agent/api"
)

// hook is a webhook with a Notifier that is not yet running.
type hook struct {
	*Notifier
	t       *testing.T
	posts   chan notification
	notices chan string
}

// newHook answers with each status in turn, and then with 200.
func newHook(t *testing.T, quiet time.Duration, statuses ...int) hook {
	h := hook{t: t, posts: make(chan notification, 100), notices: make(chan string, 100)}
	answers := make(chan int, len(statuses))
	for _, status := range statuses {
		answers <- status
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var posted notification
		if err := json.NewDecoder(r.Body).Decode(&posted); err != nil || r.Header.Get("Idempotency-Key") != posted.ID || r.URL.Path != "/s3cret" {
			t.Errorf("a bad post to %s: %+v (%v)", r.URL, posted, err)
		}
		h.posts <- posted
		select {
		case status := <-answers:
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		default:
		}
	}))
	t.Cleanup(server.Close)
	var err error
	h.Notifier, err = NewNotifier(NotifierOptions{
		URL: server.URL + "/s3cret", Quiet: quiet, FirstRetry: time.Microsecond, Watch: func(event api.Event) { h.notices <- event.Text },
	})
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func (h hook) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { h.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	h.t.Cleanup(stop)
	return stop
}

func (h hook) tell(project string, id int) {
	h.Tell(Change{ID: strconv.Itoa(id), Kind: KindChanged, Machine: "box", Project: project})
}

func receive[T any](t *testing.T, from chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
		return *new(T)
	}
}

func (h hook) wantPosts(ids ...int) {
	h.t.Helper()
	for _, id := range ids {
		if got := receive(h.t, h.posts); got.ID != strconv.Itoa(id) {
			h.t.Fatalf("event %s was posted, want %d", got.ID, id)
		}
	}
}

func TestAPostIsRetriedUnderItsID(t *testing.T) {
	h := newHook(t, time.Hour, 500, 429)
	h.Tell(Change{ID: "0", Kind: KindInitial})
	h.tell("lab", 1)
	h.tell("lab", 2)
	h.start()
	h.wantPosts(1, 1, 1, 2)
}

func TestRetriesAreBoundedAndTheSecretIsKept(t *testing.T) {
	h := newHook(t, time.Hour, 500, 500, 500, 500, 500, 500, 500, 500, 500, 404, 307)
	for id := range 4 {
		h.tell("lab", id)
	}
	h.start()
	h.wantPosts(0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3)
	for _, status := range []string{"500", "404", "307"} {
		if notice := receive(t, h.notices); !strings.Contains(notice, "HTTP status "+status) || strings.Contains(notice, "s3cret") {
			t.Errorf("the notice of %s is %q", status, notice)
		}
	}
}

func TestTheLatestChangeOutlastsALongOutageOfTheWebhook(t *testing.T) {
	h := newHook(t, time.Hour, slices.Repeat([]int{503}, 3*attempts)...)
	h.tell("lab", 1)
	h.tell("lab", 2)
	h.start()
	h.wantPosts(slices.Repeat([]int{1}, attempts)...)
	h.wantPosts(slices.Repeat([]int{2}, 2*attempts+1)...)
	for _, want := range []string{"event 1 () was not delivered", "event 2 () has not reached"} {
		if notice := receive(t, h.notices); !strings.Contains(notice, want) {
			t.Errorf("the notice is %q, want %q", notice, want)
		}
	}
}

func TestFlappingHoldsBackOnlyItsOwnSubject(t *testing.T) {
	h := newHook(t, time.Hour)
	for id := range 20 {
		h.tell("lab", id)
	}
	h.tell("live", 99)
	stop := h.start()
	h.wantPosts(0, 1, 2, 3, 4, 99)
	stop()
	if notice := receive(t, h.notices); len(h.posts) > 0 || !strings.Contains(notice, "had not yet been delivered") {
		t.Errorf("%d more were posted, and the notice is %q", len(h.posts), notice)
	}
}

func TestTheLastChangeOfAFlappingSubjectIsPosted(t *testing.T) {
	h := newHook(t, 50*time.Millisecond)
	for id := range 50 {
		h.tell("lab", id)
	}
	h.start()
	told := 0
	for last := (notification{}); last.ID != "49"; told += 1 + last.Skipped {
		last = receive(t, h.posts)
	}
	if told != 50 {
		t.Errorf("the posts account for %d changes, want 50", told)
	}
}

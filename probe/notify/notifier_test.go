package notify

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
	"alicectl/agent/api/fault"
	"alicectl/probe/health"
	"alicectl/testenv/webhook"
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
	h.Tell(health.Change{ID: strconv.Itoa(id), Kind: health.KindChanged, Machine: "box", Project: project})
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
	h.Tell(health.Change{ID: "0", Kind: health.KindInitial})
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

// watcher tells a Notifier of changes as watch would, each from the condition before.
type watcher struct {
	*Notifier
	last map[string]health.Condition
	told int64
}

func (w *watcher) see(project string, conditions ...health.Condition) {
	for _, condition := range conditions {
		change := health.Change{Kind: health.KindInitial, Machine: "box", Project: project, Condition: condition}
		if previous, known := w.last[project]; known {
			change.Kind, change.Previous = health.KindChanged, &previous
		}
		change.Held = condition.State == health.OwnedElsewhere
		w.last[project] = condition
		w.told++
		w.Tell(change.Stamped(time.Now().Add(time.Duration(w.told))))
	}
}

// queued takes the texts of the posts that wait.
func (w *watcher) queued() (texts []string) {
	for len(w.queue) > 0 {
		text, _, _ := strings.Cut((<-w.queue).Text, " (was")
		texts = append(texts, text)
	}
	return texts
}

func newWatcher(t *testing.T) *watcher {
	w := &watcher{Notifier: newHook(t, time.Hour).Notifier, last: map[string]health.Condition{}}
	w.see("", in(health.Online, ""))
	w.see("lab", in(health.Running, health.Healthy))
	w.see("live", in(health.Running, health.Healthy))
	return w
}

func in(state health.State, level health.Level) health.Condition {
	return health.Condition{State: state, Health: level}
}

func TestPlannedWorkDoesNotUseUpTheLimitOfAnIncident(t *testing.T) {
	w := newWatcher(t)
	running, hung := in(health.Running, health.Healthy), in(health.Unhealthy, health.Degraded)
	for range 10 {
		w.see("lab", in(health.Stopping, ""), in(health.OwnedElsewhere, ""), in(health.Starting, ""), running)
	}
	if planned := w.queued(); len(planned) != burst {
		t.Fatalf("ten backups are the posts %q", planned)
	}
	w.see("lab", hung, running)
	if got, want := w.queued(), []string{"box/lab is unhealthy, degraded", "box/lab is running, healthy"}; !slices.Equal(got, want) {
		t.Errorf("a hang after them is the posts %q", got)
	}

	for range 10 {
		w.see("lab", in(health.Starting, ""), hung, running) // starts that look unwell for a moment
		w.see("live", hung, running)
	}
	w.queued()
	w.see("lab", hung)
	w.see("live", in(health.Crashed, ""))
	if got, want := w.queued(), []string{"box/lab is unhealthy, degraded", "box/live is crashed"}; !slices.Equal(got, want) {
		t.Errorf("after other trouble the posts are %q", got)
	}
}

func TestACutLinkIsTwoPosts(t *testing.T) {
	w := newWatcher(t)
	cut := func(afterwards health.Condition) []string {
		w.see("", in(health.Offline, ""))
		for _, project := range []string{"lab", "live"} {
			w.see(project, in(health.Unknown, health.Degraded), in(health.Unknown, health.Unreachable))
		}
		w.see("", in(health.Online, ""))
		w.see("lab", in(health.Running, health.Healthy))
		w.see("live", afterwards)
		return w.queued()
	}
	if got := cut(in(health.Running, health.Healthy)); !slices.Equal(got, []string{"box is offline", "box is online"}) {
		t.Errorf("the posts are %q", got)
	}
	for range 2 { // a project that is still in trouble is not passed over in silence
		if got := cut(in(health.Crashed, "")); !slices.Equal(got, []string{"box is offline", "box is online", "box/live is crashed"}) {
			t.Errorf("with a crash the posts are %q", got)
		}
	}
}

func TestAChatIsGreetedAndGetsChangesInItsOwnForm(t *testing.T) {
	chat := webhook.Start(t, webhook.Discord)
	refused, _ := NewNotifier(NotifierOptions{URL: chat.WrongURL()})
	if err := refused.Greet(t.Context(), "box"); fault.CodeOf(err) != api.CodeAlert || !strings.Contains(err.Error(), "Invalid Webhook Token") {
		t.Errorf("a wrong URL gives %v", err)
	}
	if _, err := NewNotifier(NotifierOptions{URL: webhook.Start(t, webhook.Healthchecks).URL}); fault.CodeOf(err) != fault.CodeUsage {
		t.Errorf("a heartbeat gives %v", err)
	}

	notifier, _ := NewNotifier(NotifierOptions{URL: chat.URL, FirstRetry: time.Microsecond})
	if err := notifier.Greet(t.Context(), "box"); err != nil {
		t.Fatal(err)
	}
	chat.Throttle(1) // the mock fails the test if the next try comes too soon
	change := health.Change{Kind: health.KindChanged, Machine: "box", Project: "lab", Condition: in(health.Crashed, ""), Detail: hostile}
	notifier.Tell(change.Stamped(time.Now().Add(-time.Hour)))
	hook{Notifier: notifier, t: t}.start()
	text := chat.AwaitText("box/lab is crashed\nThis happened 1h 0m ago").Text
	if !strings.HasSuffix(text, "Try: alicectl --machine box --project lab doctor") || !strings.Contains(chat.Messages()[0].Text, "watching box") {
		t.Errorf("the messages are %+v", chat.Messages())
	}
}

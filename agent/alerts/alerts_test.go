package alerts

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe"
	"alicectl/testenv/webhook"
)

// machine is a state directory. Each Store that it opens stands for one process.
type machine struct {
	t   *testing.T
	dir string

	mu     sync.Mutex
	logged []string
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	m := &machine{t: t, dir: t.TempDir()}
	t.Cleanup(func() {
		if strings.Contains(m.log()+m.open().Reach().Failure, "s3cret") {
			t.Errorf("a URL is in the log or the reach: %s", m.log())
		}
	})
	return m
}

func (m *machine) open() *Store {
	s := In(m.dir)
	s.timing = timing{
		poll: 10 * time.Millisecond, firstRetry: 5 * time.Millisecond, lastRetry: 20 * time.Millisecond,
		lastRefusedRetry: 20 * time.Millisecond, stuck: time.Hour, ping: time.Hour, pingRetry: time.Hour,
	}
	return s
}

// add makes a destination whose first message is the test.
func (m *machine) add(name string, service webhook.Service) *webhook.Server {
	m.t.Helper()
	server := webhook.Start(m.t, service)
	if _, err := m.open().Add(m.t.Context(), api.AddAlertParams{Name: name, URL: server.URL, Machine: "box"}, nil); err != nil {
		m.t.Fatal(err)
	}
	return server
}

func (m *machine) record(text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.logged = append(m.logged, text)
}

func (m *machine) log() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Join(m.logged, "\n")
}

func (m *machine) background(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	stop = func() { cancel(); running.Wait() }
	m.t.Cleanup(stop)
	return stop
}

func (m *machine) deliver(s *Store) (stop func()) {
	return m.background(func(ctx context.Context) { s.Deliver(ctx, m.record) })
}

func (m *machine) until(what string, condition func() bool) {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), time.Minute)
	defer cancel()
	if probe.Until(ctx, condition) != nil {
		m.t.Fatalf("gave up waiting until %s; the log is:\n%s", what, m.log())
	}
}

func (m *machine) awaitEmpty(s *Store) {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), time.Minute)
	defer cancel()
	if err := s.AwaitEmpty(ctx); err != nil {
		m.t.Fatalf("%v, with %+v", err, s.Reach())
	}
}

func (m *machine) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) post(s *Store, ids ...string) {
	for _, id := range ids {
		s.Post(m.t.Context(), api.Alert{ID: id, Phase: api.AlertOpened, Project: "lab", Incident: api.Incident{ID: id, Kind: api.IncidentCrash}})
	}
}

// wantIDs checks all that a JSON destination has had since its test.
func (m *machine) wantIDs(server *webhook.Server, want ...string) {
	m.t.Helper()
	var got []string
	for _, message := range server.Await(len(want) + 1)[1:] {
		got = append(got, gjson.Get(message.Body, "id").String())
	}
	if !slices.Equal(got, want) {
		m.t.Fatalf("the messages are %q, want %q", got, want)
	}
}

func TestAlertsOutliveTheirProcessAndAnOutageInOrder(t *testing.T) {
	m := newMachine(t)
	hook := m.add("hook", webhook.JSON)
	hook.Fail(http.StatusBadGateway)
	first := m.open()
	stop := m.deliver(first)
	m.post(first, "c", "a", "c", "b")
	hook.AwaitRequests(4)
	stop()
	if reach := m.open().Reach(); reach.Waiting != 3 || reach.Failure != "hook: HTTP status 502" || !slices.Equal(reach.Destinations, []string{"hook"}) {
		t.Errorf("the reach is %+v", reach)
	}

	hook.Override(nil)
	second := m.open()
	m.deliver(second)
	m.awaitEmpty(second)
	m.post(m.open(), "a", "d") // by a process that dies before it can send
	m.wantIDs(hook, "c", "a", "b", "d")
	m.awaitEmpty(second)
	if reach := m.open().Reach(); reach.Waiting != 0 || reach.Failure != "" {
		t.Errorf("afterwards the reach is %+v", reach)
	}
	if want := "an alert has not reached hook, and will be tried again: HTTP status 502\nalerts reach hook again"; m.log() != want {
		t.Errorf("the log is %q", m.log())
	}
}

func TestSeveralProcessesSendEachAlertOnce(t *testing.T) {
	m := newMachine(t)
	hook := m.add("hook", webhook.JSON)
	var ids []string
	for i := range 20 {
		ids = append(ids, fmt.Sprint(i))
	}
	var posting sync.WaitGroup
	for range 3 {
		s := m.open()
		m.deliver(s)
		posting.Go(func() { m.post(s, ids...) })
	}
	posting.Wait()
	m.awaitEmpty(m.open())
	m.wantIDs(hook, ids...)
}

func TestAPostIsSentAtOnceAndADeadDestinationDelaysNoOther(t *testing.T) {
	m := newMachine(t)
	dead, hook, beat := m.add("dead", webhook.Slack), m.add("hook", webhook.JSON), m.add("beat", webhook.Healthchecks)
	dead.Override(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	s := m.open()
	s.timing.poll, s.timing.firstRetry, s.timing.lastRetry = time.Hour, time.Hour, time.Hour
	m.deliver(s)
	hook.Fail(http.StatusInternalServerError)
	m.post(s, "a")
	m.until("the failure is known", func() bool { return strings.Contains(s.Reach().Failure, "hook") })
	hook.Override(nil)
	m.post(s, "b")
	m.wantIDs(hook, "a", "b")
	dead.AwaitRequests(2)
	if reach := s.Reach(); strings.Contains(reach.Failure, "dead") || beat.Requests() != 1 || !slices.Equal(reach.Heartbeats, []string{"beat"}) {
		t.Errorf("the dead destination was waited for, or the heartbeat got an alert: %+v", reach)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if s.AwaitEmpty(ended) == nil {
		t.Error("the outbox counts as empty")
	}
}

// The mock fails the test if a request comes too soon.
func TestRetryAfterBindsEveryProcess(t *testing.T) {
	m := newMachine(t)
	chat := m.add("chat", webhook.Discord)
	chat.Throttle(1)
	first, second := m.open(), m.open()
	m.deliver(first)
	m.deliver(second)
	m.post(first, "a")
	chat.AwaitRequests(2)
	m.post(second, "b")
	chat.Await(3)
}

func TestAFullDiskLosesNoAlert(t *testing.T) {
	m := newMachine(t)
	hook := m.add("hook", webhook.JSON)
	// With a file in the place of each directory, not even root can write there.
	for _, name := range []string{outboxDir, doneDir} {
		path := filepath.Join(m.dir, "alerts", "hook", name)
		m.check(os.Remove(path))
		m.check(os.WriteFile(path, nil, 0o600))
	}
	s := m.open()
	stop := m.deliver(s)
	m.post(s, "a", "b")
	m.awaitEmpty(s)
	m.post(s, "a", "c")
	m.wantIDs(hook, "a", "b", "c")

	hook.Fail(http.StatusBadGateway)
	m.post(s, "d")
	m.check(os.Remove(filepath.Join(m.dir, "alerts", "hook", outboxDir)))
	m.until("the alert is on the disk, which has room again", func() bool { return m.open().Reach().Waiting == 1 })
	stop()
}

func TestAFrozenProcessSilencesNoOther(t *testing.T) {
	m := newMachine(t)
	hook := m.add("hook", webhook.JSON)
	s := m.open()
	unlock, _ := s.destination("hook").tryLock()
	defer unlock()
	s.timing.stuck = 100 * time.Millisecond
	m.deliver(s)
	m.post(s, "a", "b")
	m.wantIDs(hook, "a", "b")
}

func TestTheOutboxIsBoundedAndSaysWhatItDropped(t *testing.T) {
	m := newMachine(t)
	hook := m.add("hook", webhook.JSON)
	s := m.open()
	remind := func(id string) {
		s.Post(t.Context(), api.Alert{ID: id, Phase: api.AlertReminder, Incident: api.Incident{ID: "first"}})
	}
	m.post(s, "first", "second")
	remind("r1")
	remind("r2")
	if waiting := s.Reach().Waiting; waiting != 3 {
		t.Fatalf("%d wait, although a reminder replaces the one before", waiting)
	}
	for i := range maxWaiting - 3 { // written directly, which spares a sync for each
		name := newEntry(time.Now().UnixNano(), api.Alert{ID: fmt.Sprint(i)})
		m.check(os.WriteFile(filepath.Join(m.dir, "alerts", "hook", outboxDir, string(name)), fmt.Appendf(nil, `{"id":"%d"}`, i), 0o600))
	}
	m.post(s, "x", "y")
	if waiting := s.Reach().Waiting; waiting != maxWaiting {
		t.Fatalf("%d wait", waiting)
	}
	m.deliver(s)
	messages := hook.Await(4)
	if gjson.Get(messages[1].Body, "[id,dropped]").Raw != `["second",2]` || gjson.Get(messages[2].Body, "[id,dropped]").Raw != `["0"]` {
		t.Errorf("the first messages are %+v", messages[1:3])
	}
}

func TestARejectedOrDamagedAlertHoldsUpNoOther(t *testing.T) {
	m := newMachine(t)
	hook := m.add("hook", webhook.JSON)
	m.check(os.WriteFile(filepath.Join(m.dir, "alerts", "hook", outboxDir, string(newEntry(1, api.Alert{ID: "torn"}))), []byte("{"), 0o600))
	hook.Fail(http.StatusBadRequest)
	s := m.open()
	m.deliver(s)
	m.post(s, "a")
	m.awaitEmpty(s)
	if failure := s.Reach().Failure; failure != "hook: HTTP status 400" {
		t.Errorf("the failure is %q", failure)
	}
	hook.Override(nil)
	m.post(s, "b")
	hook.AwaitText("Earlier messages that could not be delivered: 2")
	m.wantIDs(hook, "b")
}

func TestAlertsWaitForADestinationToBeMended(t *testing.T) {
	m := newMachine(t)
	m.add("hook", webhook.JSON).Fail(http.StatusNotFound)
	s := m.open()
	s.timing.firstRetry, s.timing.lastRefusedRetry = time.Hour, time.Hour
	m.deliver(s)
	m.post(s, "a")
	m.until("the refusal is known", func() bool { return s.Reach().Failure != "" })
	m.check(os.WriteFile(filepath.Join(m.dir, "alerts", "hook", settingsFile), []byte(`{"url":s3cret`), 0o600))
	m.post(s, "b")
	if reach := s.Reach(); len(reach.Destinations) != 0 || !strings.Contains(reach.Failure, "damaged") || reach.Waiting != 2 {
		t.Errorf("the reach is %+v", reach)
	}
	m.wantIDs(m.add("hook", webhook.JSON), "a", "b")
}

func TestTheMachinePingsOncePerPeriodAndOnlyWhileAllIsWell(t *testing.T) {
	m := newMachine(t)
	beat, chat := m.add("beat", webhook.UptimeKuma), m.add("chat", webhook.Slack)
	var well atomic.Bool
	var asked atomic.Int32
	for range 3 {
		s := m.open()
		m.background(func(ctx context.Context) {
			s.Heartbeat(ctx, func() bool { defer asked.Add(1); return well.Load() }, m.record)
		})
	}
	pingedAgo := func(age time.Duration) {
		m.check(os.Chtimes(filepath.Join(m.dir, "alerts", "beat", pingedFile), time.Time{}, time.Now().Add(-age)))
	}
	pingedAgo(2 * time.Hour)
	m.until("each has looked", func() bool { return asked.Load() >= 9 })
	if beat.Requests() != 1 {
		t.Fatal("it pinged while something was wrong")
	}
	well.Store(true)
	beat.Await(2)

	beat.Fail(http.StatusNotFound)
	pingedAgo(-2 * time.Hour) // the clock was set back
	m.until("the failure is known", func() bool { return m.log() == "a ping has not reached beat: HTTP status 404" })
	beat.Override(nil)
	pingedAgo(2 * time.Hour)
	m.until("it works again", func() bool { return strings.HasSuffix(m.log(), "pings reach beat again") })
	if beat.Requests() != 4 || chat.Requests() != 1 {
		t.Errorf("there were %d pings and %d posts, want 4 and 1", beat.Requests(), chat.Requests())
	}
}

func TestOnlyADestinationThatTookTheTestIsSaved(t *testing.T) {
	m := newMachine(t)
	chat, topic := m.add("chat", webhook.Telegram), webhook.Start(t, webhook.Ntfy)
	s := m.open()
	for _, c := range []struct {
		params api.AddAlertParams
		code   fault.Code
		want   string
	}{
		{api.AddAlertParams{Name: "chat", URL: chat.WrongURL()}, api.CodeAlert, "HTTP status 401: Unauthorized"},
		{api.AddAlertParams{Name: "topic", URL: topic.URL}, api.CodeAlert, "raw JSON"},
		{api.AddAlertParams{Name: "../" + webhook.Secret, URL: chat.URL}, fault.CodeUsage, "the name"},
	} {
		_, err := s.Add(t.Context(), c.params, nil)
		if fault.CodeOf(err) != c.code || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the error is %v, want %q", err, c.want)
		}
	}
	chat.Throttle(1)
	tested, err := s.Test(t.Context(), "")
	if err != nil || len(tested) != 1 || tested[0].Outcome != api.AlertDelivered {
		t.Errorf("the test gives %+v (%v)", tested, err)
	}
	if info, err := os.Stat(filepath.Join(m.dir, "alerts", "chat", settingsFile)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v (%v)", info, err)
	}
}

func TestAMessageSaysWhereWhatAndWhen(t *testing.T) {
	opened := time.Date(2026, 3, 2, 3, 7, 0, 0, time.UTC)
	incident := api.Incident{
		Kind: api.IncidentTradingDown, OpenedAt: opened, Problem: "UTA was killed", Done: "started it again",
		Next: []fault.Action{fault.OnProject("logs")},
	}
	const body = "Problem: UTA was killed\nDone: started it again\nTry: alicectl --machine box --project lab logs"
	for _, c := range []struct {
		phase    api.AlertPhase
		at, late time.Duration
		want     string
	}{
		{api.AlertOpened, 0, time.Second, "Alert: trading down on box/lab\n" + body},
		{api.AlertOpened, 0, 26 * time.Hour, "Alert: trading down on box/lab\nThis happened 26h 0m ago, at 2026-03-02 03:07:00 UTC.\n" + body},
		{api.AlertReminder, 65 * time.Minute, 0, "Still open after 1h 5m: trading down on box/lab\n" + body},
		{
			api.AlertEnded, 12 * time.Second, 0,
			"Ended: trading down on box/lab\nOutcome: trading is back\nThe problem was: UTA was killed\nDone at the time: started it again",
		},
	} {
		alert := api.Alert{At: opened.Add(c.at), Phase: c.phase, Project: "lab", Incident: incident, Outcome: "trading is back"}
		if got := alertMessage(alert, place{"box", "vm1"}, 0, alert.At.Add(c.late)).Text(); got != c.want {
			t.Errorf("the message is\n%s\nwant\n%s", got, c.want)
		}
	}
	got := alertMessage(api.Alert{At: opened, Project: "lab", Incident: incident}, place{api.LocalMachine, "vm1"}, 0, opened).Text()
	if !strings.Contains(got, "on vm1/lab") || !strings.Contains(got, "--machine local --project lab") {
		t.Errorf("on the machine itself the message is %q", got)
	}
}

func TestWhatLooksLikeASecretIsMasked(t *testing.T) {
	m := newMachine(t)
	hook := m.add("hook", webhook.JSON)
	s := m.open()
	m.deliver(s)
	s.Post(t.Context(), api.Alert{Incident: api.Incident{Problem: "refused api_key=hunter2hunter2"}})
	if body := hook.AwaitText("refused").Body; strings.Contains(body, "hunter2") {
		t.Errorf("the message is %s", body)
	}
}

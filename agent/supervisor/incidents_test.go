package supervisor

import (
	"os"
	"strings"
	"testing"
	"time"

	"alicectl/agent/alerts"
	"alicectl/agent/api"
	"alicectl/agent/events"
	"alicectl/agent/lifecycle"
	"alicectl/agent/proc"
	"alicectl/agent/service"
	"alicectl/probe/health"
	"alicectl/registry"
)

// messagesOver plays a fault that is there whenever faulty says so, and lists the phases of its messages.
func messagesOver(length time.Duration, faulty func(elapsed time.Duration) bool) string {
	var t incidents
	var phases []string
	began := time.Unix(1e9, 0)
	for elapsed := time.Duration(0); elapsed < length; elapsed += reportInterval {
		now := began.Add(elapsed)
		var alerts []api.Alert
		if faulty(elapsed) {
			alerts = t.raise(problem{kind: api.IncidentCrash}, now)
		} else {
			t.clear(api.IncidentCrash, now)
		}
		for _, alert := range append(alerts, t.due(now)...) {
			phases = append(phases, string(alert.Phase))
		}
	}
	return strings.Join(phases, " ")
}

func TestAnIncidentGivesFewMessages(t *testing.T) {
	for _, test := range []struct {
		name   string
		faulty func(time.Duration) bool
		want   string
	}{
		{"a short one", func(d time.Duration) bool { return d < time.Minute }, "opened ended"},
		{"one of four hours", func(d time.Duration) bool { return d < 4*time.Hour }, "opened reminder reminder ended"},
		{"two, far apart", func(d time.Duration) bool { return d%(5*time.Hour) == 0 }, "opened ended opened ended"},
		{"one each 2 minutes, 25 times", func(d time.Duration) bool { return d < 50*time.Minute && d%(2*time.Minute) == 0 },
			"opened ended opened ended opened ended"},
	} {
		if got := messagesOver(8*time.Hour, test.faulty); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestASecondFailingAccountIsNews(t *testing.T) {
	var open incidents
	for i, step := range []struct {
		accounts string
		want     int
	}{{"a", 1}, {"a", 0}, {"a b", 1}, {"b", 0}, {"a b", 0}} {
		alerts := open.raise(problem{kind: api.IncidentAccount, subjects: strings.Fields(step.accounts)}, time.Unix(1e9, 0))
		if len(alerts) != step.want {
			t.Errorf("step %d gave %d messages", i, len(alerts))
		}
	}
}

func TestTheNextSupervisorKnowsWhatWasTold(t *testing.T) {
	stateDir := t.TempDir()
	records := service.RecordsOf(stateDir, "lab")
	var told []string
	next := func() *reporter {
		told = nil
		return newReporter("lab", records, alerts.In(stateDir), func(text string) { told = append(told, text) })
	}
	want := func(what, text string) {
		t.Helper()
		if got := strings.Join(told, "\n"); (text == "") != (got == "") || !strings.Contains(got, text) || len(told) > 1 {
			t.Fatalf("%s: told %q, want %q", what, got, text)
		}
	}
	crashedAt := func(second int64) events.State {
		return events.State{LastCrash: &api.RunEnd{At: time.Unix(second, 0), Cause: "Alice was killed"}}
	}
	next().noteStart(t.Context(), crashedAt(1), false)
	want("a crash from before the service", "")
	next().noteStart(t.Context(), crashedAt(2), true)
	want("a crash that up has found", "")
	next().noteStart(t.Context(), crashedAt(3), false)
	want("a crash while no supervisor ran", "opened: the Runtime crashed: Alice was killed")
	next().noteStart(t.Context(), crashedAt(3), false)
	want("the same again", "")
	next().endAll(t.Context(), "stopped")
	want("its end", "ended: the Runtime crashed")

	memory, err := os.ReadFile(records.Memory())
	if err == nil {
		err = os.WriteFile(records.Memory(), []byte(strings.Replace(string(memory), proc.BootID(), "an earlier boot", 1)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	next().noteStart(t.Context(), crashedAt(4), false)
	want("a power failure", "opened: the machine has rebooted")
}

func TestAChangeToProIsToldOnceWhileTheEventsCannotBeSaved(t *testing.T) {
	dir, told := t.TempDir(), 0
	r := newReporter("lab", service.RecordsOf(dir, "lab"), alerts.In(dir), func(string) { told++ })
	for i, step := range []struct {
		readAt, modeChangedAt int64
		want                  int
	}{{1, 10, 1}, {1, 18, 1}, {1, 26, 1}, {26, 26, 1}, {40, 50, 2}} {
		r.noteEvents(t.Context(), events.State{ReadAt: time.Unix(step.readAt, 0), Mode: api.TradingPro, ModeChangedAt: time.Unix(step.modeChangedAt, 0)})
		if told != step.want {
			t.Fatalf("step %d: told %d times", i, told)
		}
	}
}

func TestAConnectorThatKeepsFailingDoesNotAffectTrading(t *testing.T) {
	dir := t.TempDir()
	machine := lifecycle.Machine{StateDir: dir, UserHome: dir}
	var launch registry.Launch
	launch.Home.Value = dir
	w := watch{supervisor: &supervisor{}, target: machine.Runtime(t.Context(), launch, nil)}
	w.reporter = newReporter("lab", service.RecordsOf(dir, "lab"), alerts.In(dir), func(string) {})
	found := finding{part: "the Connector", text: "the Connector has died", restart: true}
	w.mend(t.Context(), found, connectorProblem(found), &budget{spent: len(restartDelays()), lastAt: time.Now()}, nil)
	open := w.reporter.memory.lasting()
	if len(open) != 1 || health.AffectsTrading(open[0]) || !strings.Contains(open[0].Problem, "keeps failing") {
		t.Fatalf("the incidents are %+v", open)
	}
}

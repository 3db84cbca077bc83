package supervisor

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"alicectl/agent/alerts"
	"alicectl/agent/api"
	"alicectl/agent/events"
	"alicectl/agent/proc"
	"alicectl/agent/service"
	"alicectl/probe"
	"alicectl/registry/file"
)

const (
	// reportInterval is how often the report is renewed, and reminders and ends are looked for.
	reportInterval = 5 * time.Second
	maxMemorySize  = 4 << 20
)

// memory is what the user has been told. It outlasts the supervisor, so that nothing is told twice and every incident gets its end.
type memory struct {
	incidents
	// BootID is the boot in which a supervisor last started the project.
	BootID string `json:"bootId,omitempty"`
	// CrashAt and ModeChangedAt are those of the last crash, and the last change of mode, that need no more telling.
	CrashAt       time.Time `json:"crashAt,omitzero"`
	ModeChangedAt time.Time `json:"modeChangedAt,omitzero"`
	// ModeChangedIn is the ReadAt of the events in which that change was found. While a full
	// disk keeps them from being saved, each reading finds it anew, with another time.
	ModeChangedIn *time.Time `json:"modeChangedIn,omitempty"`
}

// reporter turns what the supervisor finds into messages, and into the report that a status shows.
type reporter struct {
	project string
	records service.Records
	outbox  *alerts.Store
	log     func(text string)

	mu     sync.Mutex
	memory memory
	// saved is the memory as its file and the report have it, or nil if they could not be written.
	saved []byte
}

func newReporter(project string, records service.Records, outbox *alerts.Store, log func(string)) *reporter {
	r := &reporter{project: project, records: records, outbox: outbox, log: log}
	data, _ := file.Read(records.Memory(), maxMemorySize)
	if json.Unmarshal(data, &r.memory) != nil {
		r.memory = memory{} // a fault that lasts is then told again
	}
	return r
}

func (r *reporter) run(ctx context.Context) {
	for probe.Pause(ctx, reportInterval) == nil {
		r.publish(ctx)
	}
}

// publish sends what is due, and renews the report.
func (r *reporter) publish(ctx context.Context) {
	r.update(ctx, r.memory.due)
	r.mu.Lock()
	defer r.mu.Unlock()
	// A report that could not be replaced is left to go stale, and not to say that all is well.
	if r.saved != nil && r.records.RenewReport() != nil {
		r.saved = nil
	}
}

// update changes the memory. Messages are queued before it is saved, so a crash between the two loses none.
func (r *reporter) update(ctx context.Context, change func(now time.Time) []api.Alert) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, alert := range change(time.Now()) {
		alert.Project = r.project
		r.log(fmt.Sprintf("incident %s: %s", alert.Phase, alert.Incident.Problem))
		r.outbox.Post(context.WithoutCancel(ctx), alert)
	}
	data, err := json.Marshal(r.memory)
	if err != nil || bytes.Equal(data, r.saved) {
		return
	}
	r.saved = nil
	if r.records.SaveReport(service.Report{Incidents: r.memory.lasting()}) == nil && file.Write(r.records.Memory(), data) == nil {
		r.saved = data
	}
}

func (r *reporter) raise(ctx context.Context, p problem) {
	r.update(ctx, func(now time.Time) []api.Alert { return r.memory.raise(p, now) })
}

// correct is raise for a problem whose message has promised what could not be done.
func (r *reporter) correct(ctx context.Context, p problem) {
	p.subjects = append(slices.Clone(p.subjects), "corrected")
	r.raise(ctx, p)
}

// raiseAfter raises the problem unless done is called within d. It is for work that may never return.
func (r *reporter) raiseAfter(ctx context.Context, d time.Duration, p problem) (done func()) {
	timer := time.AfterFunc(d, func() { r.raise(ctx, p) })
	return func() { timer.Stop() }
}

func (r *reporter) clear(ctx context.Context, kinds ...api.IncidentKind) {
	r.update(ctx, func(now time.Time) []api.Alert {
		for _, kind := range kinds {
			r.memory.clear(kind, now)
		}
		return nil
	})
}

func (r *reporter) endAll(ctx context.Context, outcome string) {
	r.update(ctx, func(now time.Time) []api.Alert { return r.memory.endAll(outcome, now) })
}

// noteStart tells of a reboot, or of a crash that no supervisor saw. After a command's start, the user knows of either.
func (r *reporter) noteStart(ctx context.Context, state events.State, asked bool) {
	r.update(ctx, func(now time.Time) []api.Alert {
		before := r.memory.BootID
		r.memory.BootID = proc.BootID()
		switch {
		case asked || before == "":
			r.memory.passOver(state)
		case before != r.memory.BootID:
			r.memory.passOverCrash(state)
			return r.memory.raise(rebootProblem(), now)
		}
		return nil
	})
	r.noteEvents(ctx, state)
}

// noteEvents tells of a crash or a change of mode that is new.
func (r *reporter) noteEvents(ctx context.Context, state events.State) {
	r.update(ctx, func(now time.Time) (alerts []api.Alert) {
		if crash := state.LastCrash; crash != nil && !crash.At.Equal(r.memory.CrashAt) {
			state.Crash = crash
			alerts = r.memory.raise(endProblem(state).after("it is being started again"), now)
		}
		foundAgain := r.memory.ModeChangedIn != nil && r.memory.ModeChangedIn.Equal(state.ReadAt)
		if !state.ModeChangedAt.IsZero() && !state.ModeChangedAt.Equal(r.memory.ModeChangedAt) && !foundAgain {
			r.memory.ModeChangedIn = &state.ReadAt
			once := newIncident(modeProblem(state.Mode), now)
			alerts = append(alerts, once.message(api.AlertOnce, now))
		}
		r.memory.passOver(state)
		return alerts
	})
}

// acknowledge keeps the events so far from being told.
func (r *reporter) acknowledge(ctx context.Context, state events.State) {
	r.update(ctx, func(time.Time) []api.Alert {
		r.memory.passOver(state)
		return nil
	})
}

// acknowledgeCrash is for a crash that the caller is about to raise itself.
func (r *reporter) acknowledgeCrash(state events.State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.memory.passOverCrash(state)
}

func (r *reporter) hasLastingIncident() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.memory.lasting()) > 0
}

func (m *memory) passOver(state events.State) {
	m.passOverCrash(state)
	m.ModeChangedAt = state.ModeChangedAt
}

func (m *memory) passOverCrash(state events.State) {
	if state.LastCrash != nil {
		m.CrashAt = state.LastCrash.At
	}
}

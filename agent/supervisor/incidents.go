package supervisor

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
)

const (
	// firstSettle is how long a fault must stay away before its incident ends. That grows, up to
	// longestSettle, each time that it comes back within flapWindow, so a fault that flaps is one incident.
	firstSettle   = 15 * time.Second
	longestSettle = 30 * time.Minute
	flapWindow    = time.Hour
	// firstReminder is doubled for each later one, up to longestReminder.
	firstReminder   = time.Hour
	longestReminder = 24 * time.Hour
	// maxSubjects bounds what one incident remembers.
	maxSubjects = 1000
)

// incidents decides which messages a project's faults give. It reads no clock and no file.
type incidents struct {
	Open []incident `json:"open,omitempty"`
	// Ended is the last incident of each kind that has.
	Ended map[api.IncidentKind]incident `json:"ended,omitempty"`
}

type incident struct {
	api.Incident
	// Subjects are the accounts or Issues that the user has been told of.
	Subjects []string `json:"subjects,omitempty"`
	// ClearedAt is when the fault went away, and zero while it lasts.
	ClearedAt time.Time     `json:"clearedAt,omitzero"`
	Settle    time.Duration `json:"settleNanos"`
	// Messages counts those that were sent, the last at ToldAt.
	Messages  int       `json:"messages"`
	Reminders int       `json:"reminders,omitempty"`
	ToldAt    time.Time `json:"toldAt"`
}

func newIncident(p problem, now time.Time) incident {
	opened := api.Incident{ID: strings.ToLower(rand.Text()[:12]), Kind: p.kind, OpenedAt: now.UTC(), Problem: p.text, Done: p.done, Next: p.next}
	return incident{Incident: opened, Subjects: p.subjects, Settle: firstSettle}
}

func (i *incident) message(phase api.AlertPhase, now time.Time) api.Alert {
	i.Messages++
	i.ToldAt = now.UTC()
	return api.Alert{ID: fmt.Sprintf("%s-%d", i.ID, i.Messages), At: i.ToldAt, Phase: phase, Incident: i.Incident}
}

func (t *incidents) find(kind api.IncidentKind) *incident {
	if index := slices.IndexFunc(t.Open, func(i incident) bool { return i.Kind == kind }); index >= 0 {
		return &t.Open[index]
	}
	return nil
}

// raise notes that a fault is there now. It gives a message if that is news.
func (t *incidents) raise(p problem, now time.Time) []api.Alert {
	open := t.find(p.kind)
	if open == nil {
		opened := newIncident(p, now)
		if before, found := t.Ended[p.kind]; found && now.Sub(before.ToldAt) < flapWindow {
			opened.Settle = min(4*before.Settle, longestSettle)
		}
		alert := opened.message(api.AlertOpened, now)
		t.Open = append(t.Open, opened)
		return []api.Alert{alert}
	}
	if !open.ClearedAt.IsZero() {
		open.ClearedAt, open.Settle = time.Time{}, min(2*open.Settle, longestSettle)
	}
	open.Problem, open.Done, open.Next = p.text, p.done, p.next
	news := false
	for _, subject := range p.subjects {
		if !slices.Contains(open.Subjects, subject) && len(open.Subjects) < maxSubjects {
			open.Subjects, news = append(open.Subjects, subject), true
		}
	}
	if !news {
		return nil
	}
	return []api.Alert{open.message(api.AlertReminder, now)}
}

// clear notes that a fault is not there now.
func (t *incidents) clear(kind api.IncidentKind, now time.Time) {
	if open := t.find(kind); open != nil && open.ClearedAt.IsZero() {
		open.ClearedAt = now.UTC()
	}
}

// due gives the reminders and the ends whose time has come.
func (t *incidents) due(now time.Time) (alerts []api.Alert) {
	var open []incident
	for _, i := range t.Open {
		// Abs keeps a clock that was set back from putting them off.
		switch remindAfter := min(firstReminder<<min(i.Reminders, 8), longestReminder); {
		case !i.ClearedAt.IsZero() && now.Sub(i.ClearedAt).Abs() >= i.Settle:
			lasted := max(0, i.ClearedAt.Sub(i.OpenedAt)).Round(time.Second)
			alerts = append(alerts, t.end(i, fmt.Sprintf("%s, after %s", recoveryText(i.Kind), lasted), now))
			continue
		case i.ClearedAt.IsZero() && now.Sub(i.ToldAt).Abs() >= remindAfter:
			i.Reminders++
			alerts = append(alerts, i.message(api.AlertReminder, now))
		}
		open = append(open, i)
	}
	t.Open = open
	return alerts
}

// endAll is for a project that is no longer meant to run.
func (t *incidents) endAll(outcome string, now time.Time) (alerts []api.Alert) {
	for _, i := range t.Open {
		alerts = append(alerts, t.end(i, outcome, now))
	}
	t.Open = nil
	return alerts
}

func (t *incidents) end(i incident, outcome string, now time.Time) api.Alert {
	alert := i.message(api.AlertEnded, now)
	alert.Outcome = outcome
	if t.Ended == nil {
		t.Ended = map[api.IncidentKind]incident{}
	}
	t.Ended[i.Kind] = i
	return alert
}

// lasting lists the incidents whose fault is there now.
func (t *incidents) lasting() []api.Incident {
	list := []api.Incident{}
	for _, i := range t.Open {
		if i.ClearedAt.IsZero() {
			list = append(list, i.Incident)
		}
	}
	return list
}

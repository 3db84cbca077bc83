package fleet

import (
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe/health"
)

// Concern is something about a project's guard that the user should read, with what to type.
type Concern struct {
	Text string
	Tone health.Tone
	Next []fault.Action
}

// Incidents are the open ones, oldest first.
func (s Standing) Incidents() (concerns []Concern) {
	for _, incident := range s.Guard.Incidents {
		concerns = append(concerns, Concern{health.IncidentText(incident, time.Local), health.IncidentTone(incident), incident.Next})
	}
	return concerns
}

// GuardLine says whether the project is guarded and who would be told.
func (s Standing) GuardLine() Concern {
	return Concern{s.Guard.String(), s.Guard.TextTone(), s.Guard.Remedy()}
}

// Concerns are for a list of projects, which has only a word for the guard: each incident,
// the GuardLine if that is a warning, and a fault of the backups that no supervisor has reported.
func (s Standing) Concerns() []Concern {
	concerns := s.Incidents()
	for i := range concerns {
		concerns[i].Text = "incident: " + concerns[i].Text
	}
	if s.Guard.IsLacking() {
		concerns = append(concerns, s.GuardLine())
	}
	isOfBackup := func(incident api.Incident) bool { return incident.Kind == api.IncidentBackup }
	if problem := s.Backup.Problem(); problem != "" && !slices.ContainsFunc(s.Guard.Incidents, isOfBackup) {
		concerns = append(concerns, Concern{problem, s.Backup.Tone(), s.Backup.Remedy()})
	}
	return concerns
}

// GuardActions are the commands of all the Concerns.
func (s Standing) GuardActions() (next []fault.Action) {
	for _, concern := range s.Concerns() {
		next = append(next, concern.Next...)
	}
	return next
}

// MayNotTrade reports whether a project that is running needs attention before it can be trusted to trade.
func (s Standing) MayNotTrade() bool {
	return s.State == health.Running && (!s.Trading.IsFine() || s.Guard.Outage() != nil)
}

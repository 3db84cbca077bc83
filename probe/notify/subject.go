package notify

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"alicectl/probe/health"
)

// burst is how many posts of one kind about a subject may go at once: enough for a stop and a start, which are two changes each.
const burst = 5

// subject is what a Notifier knows of one machine or project, and decides which of its changes are posted, and when.
type subject struct {
	// known is how it last stood, and outOfSight says that its machine has not answered since.
	known      health.Condition
	outOfSight bool
	// troubled says that a trouble has been reported, and its end has not.
	troubled bool

	allowances map[string]*rate.Limiter
	held       *notification
	// latest is the id of the newest change that is to be posted.
	latest string
}

func newSubject() *subject { return &subject{allowances: map[string]*rate.Limiter{}} }

// isNews notes a change, and reports whether to post it. How things stood at first is no news. Nor is it
// that nothing is known of the projects of a machine that does not answer, or that they are as before when it is back.
func (s *subject) isNews(change health.Change, machine *subject) bool {
	machineIsSilent := machine.known.State != "" && !machine.known.State.Answers()
	if change.Project != "" && change.State == health.Unknown && machineIsSilent {
		s.outOfSight = true
		return false
	}
	isAsBefore := s.outOfSight && change.Condition == s.known && !isTrouble(change)
	s.known, s.outOfSight = change.Condition, false
	return change.Kind != health.KindInitial && !isAsBefore
}

// allowanceFor names the rate limit of a change. Each kind of trouble has its own, which neither planned work nor other trouble can use up.
func (s *subject) allowanceFor(change health.Change) string {
	var previous health.Condition
	if change.Previous != nil {
		previous = *change.Previous
	}
	switch {
	case isTrouble(change):
		s.troubled = true
		// A Runtime that is starting or stopping can look unwell for a moment.
		return fmt.Sprint(change.Condition, isPlanned(previous.State))
	case isPlanned(change.State) || change.Held:
		return "planned"
	case s.troubled:
		s.troubled = false
		return "recovered"
	case change.Kind == health.KindRestarted:
		return "restarted"
	case change.State == previous.State && change.Mode != previous.Mode:
		return "mode"
	default:
		return "planned"
	}
}

func (s *subject) allows(allowance string, quiet time.Duration) bool {
	if s.allowances[allowance] == nil {
		s.allowances[allowance] = rate.NewLimiter(rate.Every(quiet), burst)
	}
	return s.allowances[allowance].Allow()
}

// isPlanned reports whether a state is one that somebody asks for, or on the way to one.
func isPlanned(state health.State) bool {
	return slices.Contains([]health.State{
		health.Stopping, health.Stopped, health.Starting, health.Restarting, health.Retired, health.Disabled, health.Removed,
	}, state)
}

func isTrouble(change health.Change) bool {
	if change.State == health.Running {
		return change.Health != health.Healthy
	}
	return !change.Held && !isPlanned(change.State) && !change.State.Answers()
}

package fleet

import (
	"cmp"
	"fmt"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/health"
)

// StaleAfter is the age at which a reading no longer says anything of the present.
const StaleAfter = 10 * time.Second

// Facts are all that is known of a project. Machine.Facts and tunnel.Attachment.Facts gather them.
type Facts struct {
	// Project is what its agent said at ReadAt.
	Project api.ProjectStatus
	ReadAt  time.Time
	Health  health.Level
	// MachineName is for messages. MachineState is that of the latest attempt to reach the machine.
	MachineName  string
	MachineState health.State
	// CheckFailure is why the project failed a check from this computer, whatever its agent says.
	CheckFailure *fault.Error
	// UnderWay is the op.Description.State of an operation that this program is running on the project, or "".
	UnderWay health.State
	// Outdated says that the project may have been changed since ReadAt.
	Outdated bool
	// Clash is known only from a reading of the whole fleet.
	Clash origin.Clash
}

// Standing is how a project stands. Surfaces draw it, and add no rule of their own.
type Standing struct {
	// State is the project now. People read State.Word(), in the colour of Tone().
	State health.State
	// LastState is what the latest reading said, however old that is.
	LastState health.State
	// Health is Healthy only if the Runtime passes its checks, Trading is fine, and no open incident affects trading.
	Health health.Level
	// Trading, Guard and Backup are unknown while the reading is Stale.
	Trading Trading
	Guard   health.Guard
	Backup  health.Backup
	// Components are Alice, UTA and the Connector.
	Components []Component
	// HasRuntime says that the latest reading found a Runtime, however unwell.
	HasRuntime bool
	// Age is the time since the latest reading, or 0 if there is none.
	Age time.Duration
	// Stale says that the latest reading must not be shown as the present. The fields from Fault to Web are then empty.
	Stale bool
	// Fault is the error to show with its advice, or nil.
	Fault *fault.Error
	// Detail is one line about what is wrong: the Fault's message, or else the Runtime's own, or else its trading's.
	Detail string
	// Warning is a doubt that is no Fault, or nil.
	Warning *fault.Error
	// Version is that of the project's release, which a stopped project has too.
	Version string
	// Provider, Uptime and Web are text, and empty for a Runtime that is not there.
	Provider, Uptime, Web string

	// hasRelease says that the project has run OpenAlice, however old the reading is.
	hasRelease bool
	// refusals has an entry for each Action, which is "" if that is allowed.
	refusals map[Action]string
}

// StandingOf works out how a project stands at a given time.
func StandingOf(facts Facts, now time.Time) Standing {
	s := Standing{LastState: StateOf(facts.Project), Health: facts.Health, Trading: unknownTrading(), Age: age(facts.ReadAt, now)}
	machine := machineStateAt(facts.MachineState, facts.ReadAt, now)
	s.Stale = !machine.Answers() || facts.Outdated
	switch {
	case facts.UnderWay != "":
		s.State = facts.UnderWay
	case !machine.Answers():
		s.State = health.Unknown
	case facts.Outdated:
		s.State = health.Checking
	case facts.CheckFailure != nil && s.LastState == health.Running:
		s.State = health.Unhealthy
	default:
		s.State = s.LastState
	}
	if s.Health == health.Healthy && s.State != health.Running {
		s.Health = health.Unchecked
	}
	if !s.Stale {
		s.addReading(facts)
	}
	s.Health = s.Limit(s.Health)
	s.Components = componentsOf(facts.Project.Status, s)
	s.HasRuntime = facts.Project.Status.Class != "" && facts.Project.Status.Class != api.ClassAbsent
	s.hasRelease = facts.Project.Status.Release != nil
	s.refusals = refusals(facts, s.State, machine)
	return s
}

// Limit is the project's health if its Runtime's checks add up to level.
func (s Standing) Limit(level health.Level) health.Level {
	return s.Guard.Limit(s.Trading.Limit(level))
}

// addReading fills in the fields that only a current reading can.
func (s *Standing) addReading(facts Facts) {
	status := facts.Project.Status
	s.Fault = cmp.Or(facts.Project.Error, facts.Project.Fault, facts.CheckFailure)
	s.Trading, s.Guard = tradingOf(status, facts.Clash), health.GuardOf(status)
	s.Backup = health.BackupOf(status)
	if s.LastState == health.Running && s.State != health.Running && s.Trading.IsFine() {
		s.Trading = unknownTrading() // it has failed a check since, or is being changed
	}
	if facts.Clash.Certain {
		s.Fault = cmp.Or(s.Fault, facts.Clash.Problem)
	} else {
		s.Warning = facts.Clash.Problem
	}
	s.Detail = cmp.Or(status.Detail, s.Trading.Problem())
	if status.Crash != nil {
		s.Detail = "crashed " + status.Crash.Text(time.Local)
	}
	if s.Fault != nil {
		s.Detail = s.Fault.Message
	}
	s.Version = versionOf(status)
	if status.Class == api.ClassAbsent {
		return
	}
	s.Provider = string(status.Provider.Kind)
	s.Web = status.Endpoints.Web
	if status.UptimeSeconds != nil {
		s.Uptime = DurationText(time.Duration(*status.UptimeSeconds)*time.Second + s.Age)
	}
}

// Tone is the colour of State. A running project is good only if its trading is fine, and it has no open incident.
func (s Standing) Tone() health.Tone {
	switch {
	case s.State != health.Running:
		return s.State.Tone()
	case s.Guard.Outage() != nil:
		return health.ToneBad
	case !s.Trading.IsFine():
		return s.Trading.Tone()
	case s.Warning != nil, len(s.Guard.Incidents) > 0:
		return health.ToneWarn
	default:
		return health.ToneGood
	}
}

// IsStopped reports whether the latest reading found no Runtime.
func (s Standing) IsStopped() bool {
	return s.LastState == health.Stopped || s.LastState == health.Crashed || s.LastState == health.Retired
}

// StandingNow is the standing of a project whose machine has just answered.
func StandingNow(project api.ProjectStatus) Standing {
	return StandingOf(Facts{Project: project, MachineState: health.Online}, time.Time{})
}

// StandingIn is StandingNow for one project of a reading of the fleet.
func StandingIn(reading origin.Reading, project api.ProjectStatus) Standing {
	return StandingOf(Facts{Project: project, MachineState: health.Online, Clash: reading.Clashes[project.Project.Key]}, time.Time{})
}

// StateOf is one reading of a project in one word. A class that we do not know is not passed on.
func StateOf(project api.ProjectStatus) health.State {
	if project.Error != nil || project.Fault != nil {
		return health.Error
	}
	switch state := health.State(project.Status.Class); state {
	case health.Stopped:
		if project.Retired {
			return health.Retired
		}
		if project.Status.Crash != nil {
			return health.Crashed
		}
		return state
	case health.Starting, health.Running, health.Stopping, health.Unhealthy, health.Incompatible, health.OwnedElsewhere:
		return state
	default:
		return health.Unknown
	}
}

// RuntimeState is StateOf for a Runtime alone, whatever else is known of its project.
func RuntimeState(status api.Status) health.State {
	return StateOf(api.ProjectStatus{StatusResult: api.StatusResult{Status: status}})
}

func machineStateAt(state health.State, readAt, now time.Time) health.State {
	if state.Answers() && age(readAt, now) > StaleAfter {
		return health.Silent
	}
	return state
}

// age goes by the wall clock, since the monotonic one stands still while a laptop sleeps.
func age(since, now time.Time) time.Duration {
	if since.IsZero() {
		return 0
	}
	return max(0, now.Round(0).Sub(since))
}

// DurationText is an uptime or an age as people read it.
func DurationText(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= day:
		return fmt.Sprintf("%dd %dh", d/day, d%day/time.Hour)
	case d >= time.Hour:
		return fmt.Sprintf("%dh %dm", d/time.Hour, d%time.Hour/time.Minute)
	case d >= time.Minute:
		return fmt.Sprintf("%dm", d/time.Minute)
	default:
		return fmt.Sprintf("%ds", d/time.Second)
	}
}

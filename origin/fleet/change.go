package fleet

import (
	"alicectl/agent/api"
	"alicectl/probe/health"
)

// changesBetween lists the machine's own change first, since it explains the others.
func changesBetween(before, after Machine) []health.Change {
	var changes []health.Change
	kind := health.KindChanged
	if before.ReadAt.IsZero() {
		kind = health.KindInitial
	}
	// It is no news that this computer is there.
	if state := after.State(); state != before.State() && (kind != health.KindInitial || state != health.Local) {
		change := health.Change{Kind: kind, Condition: health.Condition{State: state}}
		if kind != health.KindInitial {
			change.Previous = &health.Condition{State: before.State()}
		}
		if after.Issue != nil && state != health.Disabled {
			change.Detail = after.Issue.Message
		}
		changes = append(changes, change)
	}
	for _, project := range after.Projects {
		change, changed := health.Change{Kind: kind, Condition: after.condition(project)}, true
		if earlier, known := before.project(project.Project.Key); known {
			change, changed = health.Compare(before.observation(earlier), after.observation(project))
		}
		if changed && after.Shows(project) {
			change.Project, change.Held = project.Project.Key, project.Status.Surface() == api.SurfaceWork
			standing := StandingOf(after.Facts(project), after.ReadAt)
			change.Detail = standing.Detail
			if outage := standing.Guard.Outage(); outage != nil && change.Detail == "" {
				change.Detail = "an incident is open: " + outage.Problem
			}
			changes = append(changes, change)
		}
	}
	for _, project := range before.Projects {
		if _, stays := after.project(project.Project.Key); !stays && before.Shows(project) {
			change := removal(before.condition(project))
			change.Project = project.Project.Key
			changes = append(changes, change)
		}
	}
	for i := range changes {
		changes[i].Machine = after.Machine.Key
		changes[i] = changes[i].Stamped(after.ReadAt)
	}
	return changes
}

func removal(previous health.Condition) health.Change {
	return health.Change{Kind: health.KindChanged, Condition: health.Condition{State: health.Removed}, Previous: &previous}
}

// condition is one of the machine's projects at the time of the reading.
func (m Machine) condition(project Project) health.Condition {
	standing := StandingOf(m.Facts(project), m.ReadAt)
	trading := standing.Trading
	return health.Condition{
		State: project.State, Health: standing.Limit(project.checks()),
		Mode: trading.Mode, Trading: trading.State, Clash: trading.Clash, AtRisk: trading.AtRisk, Standby: trading.Standby,
	}
}

func (m Machine) observation(project Project) health.Observation {
	return health.Observation{Condition: m.condition(project), Status: project.Status}
}

package fleet

import "alicectl/probe/health"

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
		change, changed := health.Change{Kind: kind, Condition: project.condition()}, true
		if earlier, known := before.project(project.Project.Key); known {
			change, changed = health.Compare(earlier.observation(), project.observation())
		}
		if changed && after.Shows(project) {
			change.Project = project.Project.Key
			change.Detail = StandingOf(after.Facts(project), after.ReadAt).Detail
			changes = append(changes, change)
		}
	}
	for _, project := range before.Projects {
		if _, stays := after.project(project.Project.Key); !stays && before.Shows(project) {
			change := removal(project.condition())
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

func (p Project) condition() health.Condition {
	return health.Condition{State: p.State, Health: p.Health()}
}

func (p Project) observation() health.Observation {
	return health.Observation{Condition: p.condition(), Status: p.Status}
}

package origin

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Verb is a lifecycle command.
type Verb string

// The verbs.
const (
	VerbUp      Verb = "up"
	VerbDown    Verb = "down"
	VerbRestart Verb = "restart"
	// VerbStatus changes nothing, and has no Rollout.
	VerbStatus Verb = "status"
)

// StepState is how far one target of a Rollout has come.
type StepState string

// The states of a Step.
const (
	StepPlanned StepState = "planned"
	StepRunning StepState = "running"
	StepDone    StepState = "done"
	StepFailed  StepState = "failed"
	// StepSkipped had nothing to do. StepHeld had, and was not tried.
	StepSkipped StepState = "skipped"
	StepHeld    StepState = "not-attempted"
)

// Step is one target of a Rollout. A machine that did not answer is a failed step with no project.
type Step struct {
	Target Target
	State  StepState
	// Note says why the step is skipped or held, or how it ended.
	Note        string
	OperationID string
	Status      *api.Status
	Error       *fault.Error
	Notices     []api.Event
	// Hidden is set for a project that IsHidden. Its step is always skipped.
	Hidden bool
}

// Rollout is one change to every project of some machines.
type Rollout struct {
	Verb  Verb
	Steps []Step
	// Start is for up and restart, and Stop for down.
	Start api.StartParams
	Stop  api.StopParams
	// Batch is how many projects restart together.
	Batch int
}

// Count is the number of steps in a state.
func (r *Rollout) Count(state StepState) int {
	count := 0
	for _, step := range r.Steps {
		if step.State == state {
			count++
		}
	}
	return count
}

// Plan fills in the steps from a survey, with at most one planned for each home. It changes nothing.
func (r *Rollout) Plan(readings []Reading) {
	planned := map[string]Target{} // by the id of the home
	for _, reading := range readings {
		whole := Target{Machine: reading.Machine}
		switch {
		case !reading.Machine.Enabled:
			r.Steps = append(r.Steps, Step{Target: whole, State: StepSkipped, Note: "the machine is disabled"})
		case reading.Issue != nil:
			r.Steps = append(r.Steps, Step{Target: whole, State: StepFailed, Error: reading.Issue})
		case reading.SameAs != nil:
			r.Steps = append(r.Steps, Step{Target: whole, State: StepSkipped, Note: "same machine as " + reading.SameAs.Selector()})
		default:
			for _, project := range reading.Inventory.Projects {
				r.Steps = append(r.Steps, r.planProject(reading, project, planned))
			}
		}
	}
}

func (r *Rollout) planProject(reading Reading, project api.ProjectStatus, planned map[string]Target) Step {
	target := reading.Target(project)
	if project.Error != nil {
		return Step{Target: target, State: StepFailed, Error: project.Error}
	}
	step := Step{
		Target: target, State: StepSkipped, Status: &project.Status, Note: r.reasonToSkip(project),
		Hidden: IsHidden(project.Project, len(reading.Inventory.Projects)),
	}
	if step.Note != "" {
		return step
	}
	id := project.Project.HomeID
	if earlier, found := planned[id]; found && id != "" {
		step.Note = "same home as " + earlier.Machine.Selector() + "/" + earlier.Selection.Project
		return step
	}
	planned[id] = target
	step.State = StepPlanned
	return step
}

func (r *Rollout) reasonToSkip(project api.ProjectStatus) string {
	status := project.Status
	switch {
	case r.Verb == VerbUp && status.Class == api.ClassRunning:
		return "already running"
	case r.Verb == VerbDown && status.Class == api.ClassAbsent:
		return "not running"
	case r.Verb == VerbDown:
		return ""
	case project.Retired:
		return "retired"
	case r.Verb == VerbUp && status.Class == api.ClassAbsent && !project.Project.Launched:
		return "never started here"
	case r.Verb == VerbUp:
		return ""
	case status.Class != api.ClassRunning:
		return "not running (" + string(status.Class) + ")"
	case status.Surface() != api.SurfaceCLI:
		return "owned by " + status.Surface()
	case status.Owner.Mode == api.ModeForeground:
		return "running in the foreground"
	default:
		return ""
	}
}

// Apply takes the planned steps: all at once for up and down, and for restart
// a batch at a time, each ready before the next, until one fails. progress sees
// the rollout after each change of state, one call at a time.
func (o *Origin) Apply(ctx context.Context, r *Rollout, op Operation, progress func(*Rollout)) {
	var planned []int
	for i, step := range r.Steps {
		if step.State == StepPlanned {
			planned = append(planned, i)
		}
	}
	size := max(len(planned), 1)
	if r.Verb == VerbRestart {
		size = max(r.Batch, 1)
	}
	var mu sync.Mutex
	update := func(i int, edit func(*Step)) {
		mu.Lock()
		defer mu.Unlock()
		edit(&r.Steps[i])
		progress(r)
	}
	var held string
	for batch := range slices.Chunk(planned, size) {
		if held == "" && ctx.Err() != nil {
			held = "interrupted"
		}
		var workers errgroup.Group
		workers.SetLimit(fleetWorkers)
		for _, i := range batch {
			if held != "" {
				update(i, func(step *Step) { step.State, step.Note = StepHeld, held })
				continue
			}
			workers.Go(func() error { return o.take(ctx, r, r.Steps[i].Target, op, func(edit func(*Step)) { update(i, edit) }) })
		}
		if workers.Wait() != nil {
			held = "an earlier restart failed"
		}
	}
}

// take takes one step, under an operation id that the same command would give it again.
func (o *Origin) take(ctx context.Context, r *Rollout, target Target, op Operation, update func(func(*Step))) error {
	op.ID = fmt.Sprintf("%s/%s/%s", op.ID, target.Machine.Key, target.Selection.Project)
	update(func(step *Step) { step.State, step.OperationID = StepRunning, op.ID })
	status, note, err := o.perform(ctx, r, target, op, func(event api.Event) {
		update(func(step *Step) {
			switch event.Kind {
			case api.EventStage:
				step.Note = event.Text
			case api.EventNotice:
				step.Notices = append(step.Notices, event)
			}
		})
	})
	update(func(step *Step) {
		if step.State, step.Note, step.Status = StepDone, note, &status; err != nil {
			step.State, step.Note, step.Status, step.Error = StepFailed, "", nil, fault.AsError(err)
		}
	})
	return err
}

func (o *Origin) perform(ctx context.Context, r *Rollout, target Target, op Operation, watch api.Watcher) (api.Status, string, error) {
	switch r.Verb {
	case VerbUp:
		started, err := o.Up(ctx, target, r.Start, op, watch)
		return started.Status, string(started.Outcome), err
	case VerbDown:
		stopped, err := o.Down(ctx, target, r.Stop, op, watch)
		return stopped.Status, stopped.Outcome(), err
	default:
		params := r.Start
		params.OnlyIfActive = true
		restarted, err := o.Restart(ctx, target, params, op, watch)
		return restarted.Runtime.Status, restarted.Outcome(), err
	}
}

package op

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

// mostAtOnce bounds the steps that run together.
const mostAtOnce = 128

// FleetOperation is an operation that can be rolled out.
type FleetOperation[R any] interface {
	Operation[R]
	// SkipReason says why a rollout leaves a project alone, or is "".
	SkipReason(project api.ProjectStatus) string
}

// StepState is how far one target of a Rollout has come.
type StepState string

// The states of a Step.
const (
	StepPlanned StepState = "planned"
	StepRunning StepState = "running"
	StepDone    StepState = "done"
	StepFailed  StepState = "failed"
	// StepSkipped had nothing to do.
	StepSkipped      StepState = "skipped"
	StepNotAttempted StepState = "not-attempted"
)

// Step is one target of a Rollout. A machine that did not answer is a failed step with no project.
type Step struct {
	Target origin.Target
	State  StepState
	// Note says why the step is skipped or not attempted, or how it ended.
	Note        string
	OperationID string
	Status      *api.Status
	Error       *fault.Error
	Notices     []api.Event
	// File is as in a Result.
	File string
	// Hidden is set for a project that origin.IsHidden. Its step is always skipped.
	Hidden bool
	// First has the step run alone, before the batches.
	First bool
}

// Rollout is one operation on every project of some machines.
type Rollout struct {
	Operation Any
	Steps     []Step
	// Batch is how many steps run together; a failure then ends the rollout after its batch. With 0, all run at once.
	Batch int
	// AtOnce, unless it is 0, bounds the steps of a batch that run together. A failure does not keep the others from running.
	AtOnce int
	// Idle applies to each step.
	Idle api.Idle
}

// PlanRollout lists the steps for the machines that were read, with at most one planned for each home. It changes nothing.
func PlanRollout[R any](operation FleetOperation[R], readings []origin.Reading) *Rollout {
	var steps []Step
	planned := map[string]origin.Target{} // by the id of the home
	for _, reading := range readings {
		machine := origin.Target{Machine: reading.Machine}
		switch {
		case !reading.Machine.Enabled:
			steps = append(steps, Step{Target: machine, State: StepSkipped, Note: "the machine is disabled"})
		case reading.Issue != nil:
			steps = append(steps, Step{Target: machine, State: StepFailed, Error: reading.Issue})
		case reading.SameAs != nil:
			steps = append(steps, Step{Target: machine, State: StepSkipped, Note: "same machine as " + reading.SameAs.Selector()})
		default:
			for _, project := range reading.Inventory.Projects {
				steps = append(steps, planStep(operation, reading, project, planned))
			}
		}
	}
	return &Rollout{Operation: AsAny(operation), Steps: steps}
}

func planStep[R any](
	operation FleetOperation[R], reading origin.Reading, project api.ProjectStatus, planned map[string]origin.Target,
) Step {
	target := reading.Target(project)
	if project.Error != nil {
		return Step{Target: target, State: StepFailed, Error: project.Error}
	}
	step := Step{
		Target: target, State: StepSkipped, Status: &project.Status, Note: operation.SkipReason(project),
		Hidden: origin.IsHidden(project.Project, len(reading.Inventory.Projects)),
	}
	if step.Note != "" {
		return step
	}
	id := project.Project.HomeID
	if earlier, found := planned[id]; found && id != "" {
		step.Note = "same home as " + targetName(earlier)
		return step
	}
	planned[id] = target
	step.State = StepPlanned
	return step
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

// RollOut runs the planned steps. progress is called after each change to a step, one call at a time.
func (runner Runner) RollOut(ctx context.Context, r *Rollout, id origin.OperationID, progress func()) {
	var planned []*Step
	for i := range r.Steps {
		if r.Steps[i].State == StepPlanned {
			planned = append(planned, &r.Steps[i])
		}
	}
	var mu sync.Mutex
	update := func(edit func()) {
		mu.Lock()
		defer mu.Unlock()
		edit()
		progress()
	}
	if confirm := runner.Confirm; confirm != nil {
		// One question is asked at a time, and no progress is drawn over it.
		runner.Confirm = func(ctx context.Context, question string) (bool, error) {
			mu.Lock()
			defer mu.Unlock()
			return confirm(ctx, question)
		}
	}
	var halted string
	for _, batch := range r.batches(planned) {
		if halted == "" && ctx.Err() != nil {
			halted = "interrupted"
		}
		var workers errgroup.Group
		workers.SetLimit(cmp.Or(r.AtOnce, mostAtOnce))
		for _, step := range batch {
			if halted != "" {
				update(func() { step.State, step.Note = StepNotAttempted, halted })
				continue
			}
			workers.Go(func() error { return runner.runStep(ctx, r.Operation, step, Request{ID: id, Idle: r.Idle}, update) })
		}
		if workers.Wait() != nil {
			halted = "an earlier " + r.Operation.Describe().Command + " failed"
		}
	}
}

func (r *Rollout) batches(planned []*Step) (batches [][]*Step) {
	if first := slices.IndexFunc(planned, func(step *Step) bool { return step.First }); first >= 0 {
		batches = append(batches, []*Step{planned[first]})
		planned = slices.Delete(planned, first, first+1)
	}
	return slices.AppendSeq(batches, slices.Chunk(planned, cmp.Or(r.Batch, len(planned), 1)))
}

// runStep gives the step an id that the same command would give it again.
func (runner Runner) runStep(ctx context.Context, operation Any, step *Step, request Request, update func(edit func())) error {
	request.Target, request.inRollout = step.Target, true
	request.ID = request.ID.Step(step.Target.Machine.Key).Step(step.Target.Selection.Project)
	update(func() { step.State, step.OperationID = StepRunning, request.ID.String() })
	request.Watch = func(event api.Event) {
		update(func() {
			switch event.Kind {
			case api.EventStage:
				step.Note = event.Text
			case api.EventNotice:
				step.Notices = append(step.Notices, event)
			}
		})
	}
	result, err := Run(ctx, runner, operation, request)
	update(func() {
		step.OperationID, step.File = result.ID.String(), result.File
		if err != nil {
			step.State, step.Note, step.Status, step.Error = StepFailed, "", nil, fault.AsError(err)
		} else {
			step.State, step.Note, step.Status = StepDone, result.Outcome, result.Status
		}
	})
	return err
}

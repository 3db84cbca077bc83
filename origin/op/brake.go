package op

import (
	"context"
	"slices"
	"sync"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/health"
)

// Brake lowers every project to a mode, on the machine that selector names or, for "", on all. It returns the finished steps.
//
// Unlike a rollout it has no plan. It reads no status, which could be slow or wrong, and each machine's projects are lowered
// as soon as that machine has listed them. A machine that is disabled or does not answer is a failed step, since it may trade.
// So are the other machines if they cannot be listed, which does not spare this one.
// progress is called after each change to a step, one call at a time.
func (runner Runner) Brake(
	ctx context.Context, mode api.TradingMode, selector string, id origin.OperationID, progress func(*Rollout),
) (*Rollout, error) {
	machines, err := runner.Origin.Fleet(ctx, selector)
	if err != nil && selector != "" {
		return nil, err
	}
	operation := AsAny(SetMode{Mode: mode, OnlyLower: true})
	machines = origin.Urgent(machines)
	byMachine := make([][]Step, len(machines))
	for i, machine := range machines {
		byMachine[i] = []Step{{Target: origin.Target{Machine: machine}, State: StepRunning, Note: "connecting"}}
	}
	if err != nil {
		failure := fault.Wrap(err, "the other machines could not be listed, and may still trade")
		byMachine = append(byMachine, []Step{{Target: origin.Target{Machine: origin.Local()}, State: StepFailed, Error: failure}})
	}
	soFar := func() *Rollout { return &Rollout{Operation: operation, Steps: slices.Concat(byMachine...)} }
	var mu sync.Mutex
	update := func(edit func()) {
		mu.Lock()
		defer mu.Unlock()
		edit()
		progress(soFar())
	}
	homes := map[string]origin.Target{}
	var workers sync.WaitGroup
	runner.Origin.ListFleet(ctx, machines, func(i int, projects []api.Project, err error) {
		if err != nil && origin.ConnectionAfter(err) == health.Online {
			// The agent answered, so its configuration may be broken. The homes that it has started are known without that.
			projects, _ = origin.Ask(ctx, runner.Origin, machines[i], api.MethodLaunchedHomes, api.None{}, 0, nil) // the machine fails in any case
		}
		update(func() {
			byMachine[i] = brakeSteps(machines[i], projects, err, homes)
			for j := range byMachine[i] {
				if step := &byMachine[i][j]; step.State == StepPlanned {
					step.State = StepRunning
					workers.Go(func() { _ = runner.runStep(ctx, operation, step, Request{ID: id}, update) }) // the step keeps the error
				}
			}
		})
	})
	workers.Wait()
	return soFar(), nil
}

// brakeSteps lists one machine's steps. homes holds, by id, the homes that already have a step under another name.
func brakeSteps(machine origin.Machine, projects []api.Project, listErr error, homes map[string]origin.Target) []Step {
	var steps []Step
	if listErr != nil {
		failure := fault.Wrap(listErr, "its projects could not be listed, and may still trade")
		steps = append(steps, Step{Target: origin.Target{Machine: machine}, State: StepFailed, Error: failure})
	}
	for _, project := range projects {
		step := Step{Target: origin.Target{Machine: machine, Selection: project.Selection()}, State: StepSkipped}
		earlier, repeated := homes[project.HomeID]
		switch {
		case project.Unused:
			step.Note, step.Hidden = "never used", origin.IsHidden(project, len(projects))
		case repeated && project.HomeID != "":
			step.Note = "same home as " + targetName(earlier)
		default:
			step.State = StepPlanned
			homes[project.HomeID] = step.Target
		}
		steps = append(steps, step)
	}
	return steps
}

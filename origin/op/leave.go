package op

import (
	"context"
	"fmt"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

// PurgeProject deletes a stopped project's home, service and records.
type PurgeProject struct {
	// Reviewed is the plan that the user has seen, and Typed the name that the user gave in answer.
	Reviewed *api.PurgePlan
	Typed    string
}

// Describe implements Operation.
func (PurgeProject) Describe() Description {
	return Description{Command: "project remove --purge", Verb: "Delete", Doing: "Deleting", Warning: "This cannot be undone."}
}

// Plan implements Operation. Its question is answered by Typed, and not by yes.
func (PurgeProject) Plan(ctx context.Context, o *origin.Origin, r Request) (Plan, error) {
	plan, err := o.PlanPurge(ctx, r.Target, r.Watch)
	return Plan{Question: fmt.Sprintf("This cannot be undone. Type %s to delete it", targetName(r.Target)), Purge: &plan}, err
}

// Run implements Operation.
func (p PurgeProject) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.PurgePlan], error) {
	if p.Reviewed == nil || (p.Typed != targetName(r.Target) && p.Typed != r.Target.Selection.Project) {
		return Result[api.PurgePlan]{}, fault.Errorf(fault.CodeUsage, "nothing was deleted: %.80q is not the name of %s", p.Typed, targetName(r.Target))
	}
	purged, err := o.Purge(ctx, r.Target, *p.Reviewed, r.ID, r.Watch)
	return Result[api.PurgePlan]{Value: purged, Outcome: "deleted"}, err
}

// RemoveMachine forgets the target's machine.
type RemoveMachine struct {
	// Clean first removes our agents, services and records from it.
	Clean bool
}

// RemovedMachine is a machine as it was registered. Cleaned is nil unless it was cleaned.
type RemovedMachine struct {
	Machine origin.Machine
	Cleaned *api.CleanPlan
}

// Describe implements Operation.
func (RemoveMachine) Describe() Description {
	return Description{Command: "machine remove", Verb: "Remove", Doing: "Removing"}
}

// Plan implements Operation. Without Clean, a machine that cannot be reached is no error.
func (m RemoveMachine) Plan(ctx context.Context, o *origin.Origin, r Request) (Plan, error) {
	machine := r.Target.Machine
	if m.Clean {
		plan, err := o.PlanClean(ctx, machine, r.Watch)
		return Plan{Question: fmt.Sprintf("Clean and remove machine %s (%s)?", machine.Label, machine.Target), Clean: &plan}, err
	}
	r.Watch.Stage("asking what runs on %s", machine.Name())
	reading := o.LastLook(ctx, machine)
	return Plan{Question: fmt.Sprintf("Remove machine %s (%s)?", machine.Label, machine.Target), Reading: &reading}, ctx.Err()
}

// Run implements Operation.
func (m RemoveMachine) Run(ctx context.Context, o *origin.Origin, r Request) (result Result[RemovedMachine], err error) {
	if m.Clean {
		cleaned, err := o.Clean(ctx, r.Target.Machine, r.Watch)
		if err != nil {
			return result, err
		}
		result.Value.Cleaned = &cleaned
	}
	result.Outcome = "removed"
	result.Value.Machine, err = o.RemoveMachine(ctx, r.Target.Machine, r.Watch)
	return result, err
}

package tunnel

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
)

// This file holds what only the workbench still uses. Package op replaces it.

// Action is something that the user asks for.
type Action = fleet.Action

// The actions.
const (
	ActionStart          = fleet.ActionStart
	ActionStop           = fleet.ActionStop
	ActionRestart        = fleet.ActionRestart
	ActionCreate  Action = "create"
)

// Change asks for a project to be started, stopped, restarted or created.
type Change struct {
	Action    Action
	Target    origin.Target
	Operation origin.Operation
	Overrides api.Overrides
	Home      string
}

// Control runs the operation that a Change names.
func (c *Controller) Control(ctx context.Context, change Change, watch api.Watcher) (outcome string, err error) {
	operation, found := op.For(change.Action, change.Overrides)
	if change.Action == ActionCreate {
		params := api.CreateParams{Key: change.Target.Selection.Project, Home: change.Home, RequireEmpty: true}
		operation = op.AsAny(op.CreateProject{Params: params})
	} else if !found {
		return "", fault.Errorf(fault.CodeUsage, "there is no action %.40q", change.Action)
	}
	request := op.Request{Target: change.Target, ID: change.Operation, Watch: watch}
	result, err := op.Run(ctx, op.Runner{Origin: c.machines.(OriginMachines).Origin, Observer: c}, operation, request)
	return result.Outcome, err
}

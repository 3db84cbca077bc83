package tunnel

import (
	"context"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

// Action is something that the user asks a Controller for.
type Action string

// The actions. All but the first two are for Control.
const (
	ActionConnect   Action = "connect"
	ActionReconnect Action = "reconnect"
	ActionStart     Action = "start"
	ActionStop      Action = "stop"
	ActionRestart   Action = "restart"
	ActionCreate    Action = "create"
)

// Change asks for a project to be started, stopped, restarted or created.
type Change struct {
	Action    Action
	Target    origin.Target
	Operation origin.Operation
	// Overrides are for a start or a restart.
	Overrides api.Overrides
	// Home is for a new project: a new or empty directory, or "" for the usual one.
	Home string
}

// Control makes a change, and sums up what came of it. It selects nothing. The
// selected target keeps its address through a restart, and is deselected by a stop.
func (c *Controller) Control(ctx context.Context, change Change, watch api.Watcher) (outcome string, err error) {
	if !slices.Contains([]Action{ActionStart, ActionStop, ActionRestart, ActionCreate}, change.Action) {
		return "", fault.Errorf(fault.CodeUsage, "the action is start, stop, restart or create, and not %.40q", change.Action)
	}
	if change.Home != "" && change.Action != ActionCreate {
		return "", fault.Errorf(fault.CodeUsage, "a home goes only with create")
	}
	watch, finish := c.begin(change.Action, change.Target, watch)
	defer finish()
	forward, _ := c.Forward()
	if forward == nil || forward.target.Pair() != change.Target.Pair() {
		return c.apply(ctx, change, watch)
	}

	if change.Action == ActionRestart {
		forward.restarts.Add(1)
		defer forward.restarts.Add(-1)
	}
	outcome, err = c.apply(ctx, change, watch)
	// The caller hears the result only when the State agrees with it.
	_ = forward.renew(ctx, checkRequest{stopped: err == nil && change.Action == ActionStop})
	if forward.life.Err() != nil {
		c.deselectGone(forward)
	}
	return outcome, err
}

func (c *Controller) apply(ctx context.Context, change Change, watch api.Watcher) (string, error) {
	target, op, start := change.Target, change.Operation, api.StartParams{Overrides: change.Overrides}
	switch change.Action {
	case ActionStart:
		started, err := c.origin.Up(ctx, target, start, op, watch)
		return string(started.Outcome), err
	case ActionRestart:
		restarted, err := c.origin.Restart(ctx, target, start, op, watch)
		return restarted.Outcome(), err
	case ActionStop:
		stopped, err := c.origin.Down(ctx, target, api.StopParams{}, op, watch)
		return stopped.Outcome(), err
	default:
		_, err := c.origin.CreateProject(ctx, target.Machine, api.CreateParams{Key: target.Selection.Project, Home: change.Home, RequireEmpty: true}, op, watch)
		return "created", err
	}
}

// begin publishes Work. It returns a watcher that follows its stages and passes everything on to next, and the way to end it.
func (c *Controller) begin(action Action, target origin.Target, next api.Watcher) (watch api.Watcher, finish func()) {
	number := c.begun.Add(1)
	c.state.Update(func(s *State) { s.Work = &Work{Action: action, Target: target, number: number} })
	replace := func(work *Work) {
		c.state.Update(func(s *State) {
			if s.Work != nil && s.Work.number == number {
				s.Work = work
			}
		})
	}
	watch = func(event api.Event) {
		if event.Kind == api.EventStage {
			replace(&Work{Action: action, Target: target, Stage: event.Text, number: number})
		}
		next.Send(event)
	}
	return watch, func() { replace(nil) }
}

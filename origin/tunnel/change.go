package tunnel

import (
	"context"
	"slices"
	"time"

	"alicectl/agent/api"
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
		return "", api.Errorf(api.CodeUsage, "the action is start, stop, restart or create, and not %.40q", change.Action)
	}
	if change.Home != "" && change.Action != ActionCreate {
		return "", api.Errorf(api.CodeUsage, "a home goes only with create")
	}
	watch, land := c.takeOff(change.Action, change.Target, watch)
	defer func() { land(err) }()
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
	_ = forward.renew(ctx, renewal{stopped: err == nil && change.Action == ActionStop})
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

// takeOff begins a Flight. It returns a watcher that records its stages and passes everything on to next, and the way to end it.
func (c *Controller) takeOff(action Action, target origin.Target, next api.Watcher) (watch api.Watcher, land func(error)) {
	number := 1
	c.state.Update(func(s *State) {
		if s.Flight != nil {
			number += s.Flight.Number
		}
		s.Flight = &Flight{Number: number, Action: action, Target: target, Began: time.Now()}
	})
	endStage := func(then func(flight *Flight, now time.Time)) {
		c.state.Update(func(s *State) {
			if s.Flight.Number != number || !s.Flight.Ended.IsZero() {
				return
			}
			flight, now := *s.Flight, time.Now()
			if flight.Stages = slices.Clone(flight.Stages); len(flight.Stages) > 0 {
				flight.Stages[len(flight.Stages)-1].Ended = now
			}
			then(&flight, now)
			s.Flight = &flight
		})
	}
	watch = func(event api.Event) {
		if event.Kind == api.EventStage {
			endStage(func(flight *Flight, now time.Time) {
				flight.Stages = keepLast(flight.Stages, Stage{Text: event.Text, Began: now}, keptStages)
			})
		}
		next.Send(event)
	}
	return watch, func(err error) {
		endStage(func(flight *Flight, now time.Time) {
			if flight.Ended = now; err != nil {
				flight.Error = api.AsError(err)
			}
		})
	}
}

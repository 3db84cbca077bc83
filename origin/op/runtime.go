package op

import (
	"cmp"
	"context"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/probe/health"
)

const forceWarning = "If it does not stop when asked, its processes are killed, perhaps in the middle of an order."

// Start starts a project's Runtime unless it is running.
type Start struct {
	noQuestion
	Params api.StartParams
}

// Describe implements Operation.
func (s Start) Describe() Description {
	if s.Params.Takeover {
		return Description{
			Command: "up", Verb: "Take over", Doing: "Taking over", State: health.Starting, Forceful: true,
			Warning: "Whatever holds its home is killed, even a desktop app or a development server, and the project is then started.",
		}
	}
	return Description{Command: "up", Verb: "Start", Doing: "Starting", State: health.Starting}
}

// SkipReason implements FleetOperation.
func (Start) SkipReason(project api.ProjectStatus) string {
	return fleet.SkipReason(fleet.ActionStart, project)
}

// Run implements Operation.
func (s Start) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.Started], error) {
	started, err := sendStart(ctx, o, r, api.MethodUp, s.Params)
	return Result[api.Started]{Value: started, Outcome: string(started.Outcome), Status: &started.Status}, err
}

func sendStart[R any](
	ctx context.Context, o *origin.Origin, r Request, method api.Method[api.StartParams, R], params api.StartParams,
) (result R, err error) {
	if err := o.CompleteStart(&params, r.Target); err != nil {
		return result, err
	}
	return origin.Change(ctx, o, r.Target.Machine, method, params, origin.StartLimit(params), r.ID, r.Watch)
}

// Stop stops a project's Runtime.
type Stop struct {
	noQuestion
	Params api.StopParams
}

// Describe implements Operation.
func (s Stop) Describe() Description {
	description := Description{
		Command: "down", Verb: "Stop", Doing: "Stopping", State: health.Stopping,
		Warning: "Its agents, schedules and trading stop until it is started again.",
	}
	if s.Params.Force {
		description.Verb, description.Forceful = "Force stop", true
		description.Warning = forceWarning + " " + description.Warning
	}
	return description
}

// SkipReason implements FleetOperation.
func (Stop) SkipReason(project api.ProjectStatus) string {
	return fleet.SkipReason(fleet.ActionStop, project)
}

// Run implements Operation.
func (s Stop) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.Stopped], error) {
	s.Params.Selection = r.Target.Selection
	limit := 2 * cmp.Or(s.Params.Wait, api.DefaultStopWait) // the wait for the lock, and then the stop
	if s.Params.Planned != nil {
		limit += s.Params.Planned.Limit()
	}
	stopped, err := origin.Change(ctx, o, r.Target.Machine, api.MethodDown, s.Params, limit, r.ID, r.Watch)
	return Result[api.Stopped]{Value: stopped, Outcome: stopped.Outcome(), Status: &stopped.Status}, err
}

// Restart stops a project's Runtime and starts it again.
type Restart struct {
	noQuestion
	Params api.StartParams
}

// Describe implements Operation.
func (s Restart) Describe() Description {
	description := Description{
		Command: "restart", Verb: "Restart", Doing: "Restarting", State: health.Restarting,
		Warning: "Its agents and its trading are interrupted while it restarts.",
	}
	if s.Params.Force || s.Params.Takeover {
		description.Verb, description.Forceful = "Force restart", true
		description.Warning = forceWarning + " It is then started again."
	}
	return description
}

// SkipReason implements FleetOperation.
func (Restart) SkipReason(project api.ProjectStatus) string {
	return fleet.SkipReason(fleet.ActionRestart, project)
}

// Run implements Operation.
func (s Restart) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.Restarted], error) {
	s.Params.OnlyIfActive = r.inRollout // a project that was stopped since the rollout was planned stays stopped
	s.Params.Idle = r.Idle
	restarted, err := sendStart(ctx, o, r, api.MethodRestart, s.Params)
	return Result[api.Restarted]{Value: restarted, Outcome: restarted.Outcome(), Status: &restarted.Runtime.Status}, err
}

// RunForeground runs a project's Runtime until it exits or the context ends.
type RunForeground struct {
	noQuestion
	Params api.StartParams
}

// Describe implements Operation.
func (RunForeground) Describe() Description {
	return Description{Command: "run", Verb: "Run", Doing: "Running"}
}

// Run implements Operation.
func (f RunForeground) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.Ran], error) {
	ran, err := o.Run(ctx, r.Target, f.Params, r.Watch)
	return Result[api.Ran]{Value: ran, Outcome: "ended"}, err
}

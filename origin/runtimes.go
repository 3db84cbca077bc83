package origin

import (
	"cmp"
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Status says what the target's Runtime is doing.
func (o *Origin) Status(ctx context.Context, target Target, wait time.Duration, watch api.Watcher) (api.StatusResult, error) {
	return Ask(ctx, o, target.Machine, api.MethodStatus, api.StatusParams{Selection: target.Selection, Wait: wait}, wait, watch)
}

// Up starts the target's Runtime unless it is running.
func (o *Origin) Up(ctx context.Context, target Target, params api.StartParams, op Operation, watch api.Watcher) (api.Started, error) {
	if err := o.resolvePaths(&params, target); err != nil {
		return api.Started{}, err
	}
	return change(ctx, o, target.Machine, api.MethodUp, params, startLimit(params), op, watch)
}

// Restart stops the target's Runtime and starts it again.
func (o *Origin) Restart(ctx context.Context, target Target, params api.StartParams, op Operation, watch api.Watcher) (api.Restarted, error) {
	if err := o.resolvePaths(&params, target); err != nil {
		return api.Restarted{}, err
	}
	return change(ctx, o, target.Machine, api.MethodRestart, params, startLimit(params), op, watch)
}

// Down stops the target's Runtime.
func (o *Origin) Down(ctx context.Context, target Target, params api.StopParams, op Operation, watch api.Watcher) (api.Stopped, error) {
	params.Selection = target.Selection
	return change(ctx, o, target.Machine, api.MethodDown, params, 2*cmp.Or(params.Wait, api.DefaultStopWait), op, watch)
}

// Run runs the target's Runtime until it exits or ctx ends, and returns when it has stopped.
func (o *Origin) Run(ctx context.Context, target Target, params api.StartParams, watch api.Watcher) (api.Ran, error) {
	if err := o.resolvePaths(&params, target); err != nil {
		return api.Ran{}, err
	}
	agent, err := o.linkTo(ctx, target.Machine, watch)
	if err == nil {
		err = agent.Ready(ctx)
	}
	if err != nil {
		return api.Ran{}, err
	}
	ran, err := api.Call(context.WithoutCancel(ctx), agent, api.MethodRun, params, api.CallOptions{Watch: watch, HangUp: ctx.Done()})
	if fault.CodeOf(err) == fault.CodeLinkLost {
		err = fault.AsError(err).WithHint("a foreground Runtime stops when its agent finds the link gone").Try(fault.OnProject("status"))
	}
	return ran, err
}

// resolvePaths completes params for the target's machine.
func (o *Origin) resolvePaths(params *api.StartParams, target Target) (err error) {
	params.Selection = target.Selection
	if params.Overrides.AppDir, err = o.Path(target.Machine, params.Overrides.AppDir); err != nil {
		return err
	}
	params.Log, err = o.Path(target.Machine, params.Log)
	return err
}

// startLimit adds up what a start may wait for: its turn, other starts, a build, and readiness.
func startLimit(params api.StartParams) time.Duration {
	return 4*cmp.Or(params.Wait, api.DefaultStartWait) + api.PrepareLimit
}

// History lists the changes that a machine's agents have made.
func (o *Origin) History(ctx context.Context, machine Machine, params api.HistoryParams, watch api.Watcher) ([]api.HistoryEntry, error) {
	return Ask(ctx, o, machine, api.MethodHistory, params, 0, watch)
}

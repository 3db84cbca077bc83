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
	params := api.StatusParams{Selection: target.Selection, Wait: wait}
	result, err := Ask(ctx, o, target.Machine, api.MethodStatus, params, wait, watch)
	if err == nil {
		o.rememberStatus(target.Machine, result.Status)
	}
	return result, err
}

// Run runs the target's Runtime until it exits or ctx ends, and returns when it has stopped.
func (o *Origin) Run(ctx context.Context, target Target, params api.StartParams, watch api.Watcher) (api.Ran, error) {
	if err := o.CompleteStart(&params, target); err != nil {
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
		err = fault.AsError(err).
			WithHint("the Runtime ran in the foreground, so it stops now that the link is lost").Try(fault.OnProject("status"))
	}
	return ran, err
}

// CompleteStart adds the target's selection to params, and resolves their paths for its machine.
func (o *Origin) CompleteStart(params *api.StartParams, target Target) (err error) {
	params.Selection = target.Selection
	if params.Overrides.AppDir, err = o.Path(target.Machine, params.Overrides.AppDir); err != nil {
		return err
	}
	params.Log, err = o.Path(target.Machine, params.Log)
	return err
}

// StartLimit adds up what a start may wait for: an idle project, the lock, other starts, a build, readiness, and UTA.
func StartLimit(params api.StartParams) time.Duration {
	return params.Idle.Limit() + 4*cmp.Or(params.Wait, api.DefaultStartWait) + api.PrepareLimit + api.UTAWait
}

// History lists the changes that a machine's agents have made.
func (o *Origin) History(ctx context.Context, machine Machine, params api.HistoryParams, watch api.Watcher) ([]api.HistoryEntry, error) {
	return Ask(ctx, o, machine, api.MethodHistory, params, 0, watch)
}

package agent

import (
	"context"
	"fmt"

	"alicectl/agent/api"
	"alicectl/agent/lifecycle"
)

func (a *Agent) serveRuntimes() {
	api.Handle(&a.server, api.MethodStatus, a.status)
	api.Handle(&a.server, api.MethodRun, starting(a, (*lifecycle.Runtime).Run))
	api.Handle(&a.server, api.MethodDryRun, starting(a, (*lifecycle.Runtime).DryRun))
	handleChange(a, api.MethodUp, starting(a, (*lifecycle.Runtime).Up),
		func(ctx context.Context, p api.StartParams) api.Subject {
			return a.subject(ctx, p.Selection, historyAction("up", p))
		},
		func(started api.Started) string { return string(started.Outcome) })
	handleChange(a, api.MethodRestart, starting(a, (*lifecycle.Runtime).Restart),
		func(ctx context.Context, p api.StartParams) api.Subject {
			return a.subject(ctx, p.Selection, historyAction("restart", p))
		},
		api.Restarted.Outcome)
	handleChange(a, api.MethodDown, a.down,
		func(ctx context.Context, p api.StopParams) api.Subject {
			return a.subject(ctx, p.Selection, historyAction("down", api.StartParams{Force: p.Force}))
		},
		api.Stopped.Outcome)
	handleChange(a, api.MethodSetMode, a.setMode,
		func(ctx context.Context, p api.ModeParams) api.Subject {
			mode, _ := api.ParseTradingMode(string(p.Mode))
			return a.subject(ctx, p.Selection, "mode "+string(mode))
		},
		func(set api.ModeSet) string { return fmt.Sprintf("%s (was %s)", set.Outcome, set.Previous) })
}

// historyAction is a command as the history lists it, with the flags that let it signal processes.
func historyAction(command string, params api.StartParams) string {
	if params.Force {
		command += " --force"
	}
	if params.Takeover {
		command += " --takeover"
	}
	return command
}

func (a *Agent) status(ctx context.Context, params api.StatusParams, watch api.Watcher) (api.StatusResult, error) {
	runtime, err := a.runtime(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return api.StatusResult{}, err
	}
	return runtime.Status(ctx, params.Wait)
}

func (a *Agent) down(ctx context.Context, params api.StopParams, watch api.Watcher) (api.Stopped, error) {
	runtime, err := a.runtime(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return api.Stopped{}, err
	}
	return noticingLastSupervisor(ctx, a, runtime, watch, func() (api.Stopped, error) { return runtime.Down(ctx, params) })
}

func (a *Agent) setMode(ctx context.Context, params api.ModeParams, watch api.Watcher) (api.ModeSet, error) {
	runtime, err := a.runtime(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return api.ModeSet{}, err
	}
	set, err := runtime.SetMode(ctx, params)
	set.Home = runtime.Desired().Launch.Home.Value
	return set, err
}

// starting serves one of the ways to start a Runtime.
func starting[Result any](a *Agent, start func(*lifecycle.Runtime, context.Context, api.StartParams) (Result, error)) api.Handler[api.StartParams, Result] {
	return func(ctx context.Context, params api.StartParams, watch api.Watcher) (result Result, err error) {
		if params.Log != "" {
			if params.Log, err = a.registry.Path(params.Log); err != nil {
				return result, err
			}
		}
		runtime, err := a.runtime(ctx, params.Selection, params.Overrides, watch)
		if err != nil {
			return result, err
		}
		return start(runtime, ctx, params)
	}
}

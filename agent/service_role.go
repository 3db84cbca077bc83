package agent

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"runtime"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/lifecycle"
	"alicectl/agent/logs"
	"alicectl/agent/service"
)

// superviseRuntime is the process that a service runs. Its exit status tells the manager whether to run it again.
func superviseRuntime(ctx context.Context, options Options, output io.Writer) int {
	say := func(text string) { fmt.Fprintln(output, api.Printable(logs.Redact(text))) }
	a, selection, err := serviceAgent(options)
	if err == nil {
		err = a.machine.Supervise(ctx, selection.Home, func() (*lifecycle.Runtime, error) {
			return a.serviceRuntime(ctx, selection, func(event api.Event) { say(event.Text) })
		})
	}
	switch {
	case err == nil:
		say("the project was stopped with down, and stays down until alicectl up")
		return service.ExitDown
	case ctx.Err() != nil:
		say("stopped by a signal")
		return service.ExitTerminated
	}
	say("error: " + err.Error())
	if hint := fault.AsError(err).Hint; hint != "" {
		say("hint: " + hint)
	}
	switch {
	case !lifecycle.IsConfigurationError(err):
		return service.ExitRetry
	case runtime.GOOS == api.Darwin:
		return service.ExitDown // launchd exempts no other status from a restart
	default:
		return service.ExitConfig
	}
}

// serviceAgent is the agent of a process with a service's environment, and the project which that names.
func serviceAgent(options Options) (*Agent, api.Selection, error) {
	selection := api.Selection{Project: options.Environ.Get(service.EnvProject), Home: options.Environ.Get(service.EnvHome), Exact: true}
	if !filepath.IsAbs(selection.Home) {
		return nil, selection, fault.Errorf(fault.CodeUsage, "a service must set %s to an absolute path", service.EnvHome).Try(fault.OnProject("service", "print"))
	}
	// Left in place, the home would also be taken for the default project's.
	options.Environ = options.Environ.Without(service.EnvHome, service.EnvProject)
	a, err := New(options)
	return a, selection, err
}

// serviceRuntime refuses a home that has lost its project. It would run without that
// project's settings, and perhaps beside a copy that trades on the same accounts.
func (a *Agent) serviceRuntime(ctx context.Context, selection api.Selection, watch api.Watcher) (*lifecycle.Runtime, error) {
	launch, err := a.registry.Resolve(ctx, selection, api.Overrides{})
	switch {
	case err != nil:
		return nil, err
	case launch.Broken != nil:
		return nil, fault.Errorf(fault.CodeConfig, "a service starts nothing without the configuration: %w", launch.Broken)
	case selection.Project != "" && !launch.Registered:
		return nil, fault.Errorf(fault.CodeConfig, "%s is no longer the home of project %s", selection.Home, selection.Project).
			WithHint("this service belongs to that home, and is removed by naming it").Try(fault.OnMachine("service", "uninstall", "--home", selection.Home))
	}
	return a.machine.Runtime(ctx, launch, watch), nil
}

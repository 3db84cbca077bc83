package agent

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/gateway"
	"alicectl/agent/home"
	"alicectl/probe/health"
)

func (a *Agent) execManifest(ctx context.Context, scope api.GatewayScope, watch api.Watcher) (api.Manifest, error) {
	client, err := a.gateway(ctx, scope, watch)
	if err != nil {
		return api.Manifest{}, err
	}
	return client.Manifest(ctx)
}

func (a *Agent) execInvoke(ctx context.Context, params api.InvokeParams, _ api.Watcher) (api.Invoked, error) {
	client, err := a.gateway(ctx, params.GatewayScope, nil) // its notices came with the manifest
	if err != nil {
		return api.Invoked{}, err
	}
	output, err := client.Invoke(ctx, params.Invocation)
	return api.Invoked{Output: output}, err
}

func (a *Agent) gateway(ctx context.Context, scope api.GatewayScope, watch api.Watcher) (gateway.Client, error) {
	chooser, environ := a, a.machine.Environ
	if scope.Explicit {
		environ = environ.Without("OPENALICE_HOME", "OPENALICE_PROJECT", "OPENALICE_INSTANCE")
		var err error
		if chooser, err = New(Options{Environ: environ}); err != nil {
			return gateway.Client{}, err
		}
	}
	launch, err := chooser.resolve(ctx, scope.Selection, api.Overrides{}, watch)
	if err != nil {
		return gateway.Client{}, err
	}
	runtime := chooser.machine.Runtime(ctx, launch, watch)
	if _, err := runtime.Home(); err != nil {
		return gateway.Client{}, err
	}
	client, err := gateway.Open(home.At(launch.Home.Value, environ.Get), launch.ID, scope)
	if fault.CodeOf(err) == api.CodeNoEndpoint {
		return client, explainNoEndpoint(err, runtime.Observe(ctx, 0).Status)
	}
	client.Secrets = runtime.Secrets()
	return client, err
}

// explainNoEndpoint says what the Runtime is doing, which the missing or stale file alone does not tell.
func explainNoEndpoint(err error, status api.Status) error {
	switch {
	case status.Class == api.ClassAbsent:
		return fault.Wrap(err, "the project is not running").Try(fault.OnProject("up"))
	case status.Class != api.ClassRunning:
		return fault.Wrap(err, "the Runtime is %s, and takes no commands now", health.State(status.Class).Word())
	case status.Provider.Kind == api.ProviderCommand:
		return fault.Wrap(err, "the project is running its command setting, which offers no CLIs").
			WithHint("no command was run; shell runs any program in the project's home")
	default:
		return fault.Wrap(err, "the project is running version %s, and has published no gateway", status.ProductVersion).
			WithHint("no command was run; OpenAlice 0.89 has no exec, and a later one publishes its gateway again when it restarts")
	}
}

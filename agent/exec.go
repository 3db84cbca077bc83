package agent

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/gateway"
	"alicectl/agent/home"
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
	client.Secrets = runtime.Secrets()
	return client, err
}

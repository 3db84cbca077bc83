package agent

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/gateway"
	"alicectl/agent/home"
	"alicectl/registry"
)

func (a *Agent) execManifest(ctx context.Context, scope api.GatewayScope, _ api.Watcher) (api.Manifest, error) {
	client, err := a.gateway(ctx, scope)
	if err != nil {
		return api.Manifest{}, err
	}
	return client.Manifest(ctx)
}

func (a *Agent) execInvoke(ctx context.Context, params api.InvokeParams, _ api.Watcher) (api.Invoked, error) {
	client, err := a.gateway(ctx, params.GatewayScope)
	if err != nil {
		return api.Invoked{}, err
	}
	output, err := client.Invoke(ctx, params.Invocation)
	return api.Invoked{Output: output}, err
}

func (a *Agent) gateway(ctx context.Context, scope api.GatewayScope) (gateway.Client, error) {
	projects, environ := a.registry, a.machine.Environ
	if scope.Explicit {
		var err error
		environ = environ.Without("OPENALICE_HOME", "OPENALICE_PROJECT", "OPENALICE_INSTANCE")
		if projects, err = registry.Open(environ.Get); err != nil {
			return gateway.Client{}, err
		}
	}
	launch, err := projects.Resolve(ctx, scope.Selection, api.Overrides{})
	if err == nil {
		err = launch.CheckHome()
	}
	if err != nil {
		return gateway.Client{}, err
	}
	return gateway.Open(home.At(launch.Home.Value, environ.Get), launch.ID, scope)
}

package agent

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/gateway"
	"alicectl/agent/home"
)

func (a *Agent) builtinKey(ctx context.Context, selection api.Selection, _ api.Watcher) (api.BuiltinKey, error) {
	launch, err := a.resolve(ctx, selection, api.Overrides{}, nil)
	if err != nil {
		return api.BuiltinKey{}, err
	}
	return api.BuiltinKey{Key: gateway.Key(home.At(launch.Home.Value, a.machine.Environ.Get))}, nil
}

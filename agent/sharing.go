package agent

import (
	"context"
	"fmt"

	"alicectl/agent/api"
	"alicectl/agent/doctor"
	"alicectl/agent/provider"
)

func (a *Agent) serveSharing() {
	api.Handle(&a.server, api.MethodCheckSharing, func(ctx context.Context, _ api.None, _ api.Watcher) (api.Sharing, error) {
		return a.checkSharing(ctx), ctx.Err()
	})
	handleChange(a, api.MethodDowngradeConfig, a.downgradeConfig,
		func(context.Context, api.DowngradeParams) api.Subject { return api.Subject{Action: "config downgrade"} },
		func(result api.Downgraded) string { return fmt.Sprintf("schema %d", result.To) })
}

// downgradeConfig checks the services before schema 1, which moves the env settings, the trading mode among them, out of config.json.
func (a *Agent) downgradeConfig(ctx context.Context, params api.DowngradeParams, _ api.Watcher) (api.Downgraded, error) {
	if params.Schema == 1 {
		runtimes, err := a.machine.Runtimes(ctx)
		if err != nil {
			return api.Downgraded{}, err
		}
		for _, runtime := range runtimes {
			if err := runtime.CheckServiceReadsSchema1(); err != nil {
				return api.Downgraded{}, err
			}
		}
	}
	return a.registry.Downgrade(ctx, params.Schema)
}

func (a *Agent) checkSharing(ctx context.Context) api.Sharing {
	var evidence doctor.SharingEvidence
	evidence.Config, evidence.ConfigErr = a.registry.Sharing(ctx)
	evidence.InstalledVersion, evidence.InstalledErr = provider.InstalledVersion(ctx, a.machine.Environ, a.machine.UserHome)
	return doctor.ExamineSharing(evidence)
}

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
	handleChange(a, api.MethodDowngradeConfig,
		func(ctx context.Context, params api.DowngradeParams, _ api.Watcher) (api.Downgraded, error) {
			return a.registry.Downgrade(ctx, params.Schema)
		},
		func(context.Context, api.DowngradeParams) api.Subject { return api.Subject{Action: "config downgrade"} },
		func(result api.Downgraded) string { return fmt.Sprintf("schema %d", result.To) })
}

func (a *Agent) checkSharing(ctx context.Context) api.Sharing {
	var evidence doctor.SharingEvidence
	evidence.Config, evidence.ConfigErr = a.registry.Sharing(ctx)
	evidence.InstalledVersion, evidence.InstalledErr = provider.InstalledVersion(ctx, a.machine.Environ, a.machine.UserHome)
	return doctor.ExamineSharing(evidence)
}

package agent

import (
	"context"
	"fmt"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/gateway"
	"alicectl/agent/home"
)

// serveHome serves what reaches inside a home: its running CLIs, and its AI vault.
func (a *Agent) serveHome() {
	api.Handle(&a.server, api.MethodExecManifest, a.execManifest)
	api.Handle(&a.server, api.MethodExecInvoke, a.execInvoke)
	api.Handle(&a.server, api.MethodBuiltinKey, a.builtinKey)
	api.Handle(&a.server, api.MethodReadVault, a.readVault)
	handleChange(a, api.MethodMergeVault, a.mergeVault,
		func(ctx context.Context, p api.MergeVaultParams) api.Subject {
			return a.subject(ctx, p.Selection, "project copy-ai-creds --from "+p.From)
		},
		func(merged api.VaultMerged) string {
			return fmt.Sprintf("%d added, %d skipped", len(merged.Added), len(merged.Skipped))
		})
}

func (a *Agent) readVault(ctx context.Context, selection api.Selection, watch api.Watcher) (api.Vault, error) {
	runtime, err := a.runtime(ctx, selection, api.Overrides{}, watch)
	if err != nil {
		return api.Vault{}, err
	}
	source, err := runtime.Home()
	if err != nil {
		return api.Vault{}, err
	}
	credentials, err := source.Credentials()
	return api.Vault{Home: source.Dir, Credentials: credentials}, err
}

func (a *Agent) mergeVault(ctx context.Context, params api.MergeVaultParams, watch api.Watcher) (merged api.VaultMerged, err error) {
	runtime, err := a.runtime(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return merged, err
	}
	if destination, _ := runtime.Home(); destination.Is(params.FromHome) {
		return merged, fault.Errorf(fault.CodeUsage, "the source and the destination are one home, %s", destination.Dir)
	}
	err = runtime.WhileStopped(ctx, "it could overwrite what is added to its AI vault", func(destination home.Home) (err error) {
		merged, err = destination.MergeCredentials(params.Credentials)
		return err
	})
	return merged, err
}

func (a *Agent) builtinKey(ctx context.Context, selection api.Selection, _ api.Watcher) (api.BuiltinKey, error) {
	launch, err := a.resolve(ctx, selection, api.Overrides{}, nil)
	if err != nil {
		return api.BuiltinKey{}, err
	}
	return api.BuiltinKey{Key: gateway.Key(home.At(launch.Home.Value, a.machine.Environ.Get))}, nil
}

package agent

import (
	"context"

	"alicectl/agent/admintoken"
	"alicectl/agent/api"
	"alicectl/agent/shell"
)

func (a *Agent) serveShell() {
	api.HandleSession(&a.server, api.MethodShell, a.openShell)
	api.Handle(&a.server, api.MethodAdminToken, func(ctx context.Context, selection api.Selection, watch api.Watcher) (api.AdminToken, error) {
		store, err := a.adminToken(ctx, selection, watch)
		if err != nil {
			return api.AdminToken{}, err
		}
		token, err := store.Find(ctx)
		return api.AdminToken{Token: token}, err
	})
	handleChange(a, api.MethodReplaceAdminToken,
		func(ctx context.Context, selection api.Selection, watch api.Watcher) (api.None, error) {
			store, err := a.adminToken(ctx, selection, watch)
			if err != nil {
				return api.None{}, err
			}
			return api.None{}, store.Replace()
		},
		func(ctx context.Context, selection api.Selection) api.Subject {
			return a.subject(ctx, selection, "token --new")
		},
		func(api.None) string { return "replaced" })
}

func (a *Agent) openShell(ctx context.Context, params api.ShellParams, watch api.Watcher) (api.Session, error) {
	runtime, err := a.runtime(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return nil, err
	}
	dir, environ, err := runtime.ShellSetting(params.Workspace)
	if err != nil {
		return nil, err
	}
	command, err := shell.Start(ctx, params, dir, environ)
	if err != nil {
		return nil, err
	}
	return command.Serve, nil
}

func (a *Agent) adminToken(ctx context.Context, selection api.Selection, watch api.Watcher) (admintoken.Store, error) {
	runtime, err := a.runtime(ctx, selection, api.Overrides{}, watch)
	if err != nil {
		return admintoken.Store{}, err
	}
	return runtime.AdminToken()
}

package agent

import (
	"context"

	"alicectl/agent/admintoken"
	"alicectl/agent/api"
	"alicectl/agent/api/fault"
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
	handleChange(a, api.MethodReplaceAdminToken, a.replaceAdminToken,
		func(ctx context.Context, selection api.Selection) api.Subject {
			return a.subject(ctx, selection, "token --new")
		},
		func(api.None) string { return "replaced" })
}

// replaceAdminToken also ends the logins, since whoever has had the old token may have one.
func (a *Agent) replaceAdminToken(ctx context.Context, selection api.Selection, watch api.Watcher) (none api.None, err error) {
	store, err := a.adminToken(ctx, selection, watch)
	if err != nil {
		return none, err
	}
	runtime, err := a.runtime(ctx, selection, api.Overrides{}, nil)
	if err != nil {
		return none, err
	}
	if err := store.Replace(); err != nil {
		return none, err
	}
	if err := runtime.EndLogins(context.WithoutCancel(ctx)); err != nil {
		return none, fault.Wrap(err, "the token is replaced, but browsers that signed in with the old one are still signed in").
			Try(fault.OnProject("token", "--new"))
	}
	return none, nil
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

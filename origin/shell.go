package origin

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/shellwire"
)

// OpenShell starts a command in the target. The connection outlives ctx, and closing it hangs up.
func (o *Origin) OpenShell(ctx context.Context, target Target, params api.ShellParams, watch api.Watcher) (*shellwire.Conn, error) {
	params.Selection = target.Selection
	request, err := api.NewRequest(api.MethodShell, params)
	if err != nil {
		return nil, err
	}
	agent, err := o.linkTo(ctx, target.Machine, watch)
	if err != nil {
		return nil, err
	}
	stream, err := agent.OpenWatched(ctx, request, watch)
	if err != nil {
		return nil, err
	}
	return shellwire.New(stream, params), nil
}

// AdminToken is the token that signs in to the target's Web UI. Only a command that asks for it by name may call this.
func (o *Origin) AdminToken(ctx context.Context, target Target, watch api.Watcher) (string, error) {
	found, err := Ask(ctx, o, target.Machine, api.MethodAdminToken, target.Selection, 0, watch)
	return found.Token, err
}

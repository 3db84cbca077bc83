package origin

import (
	"cmp"
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// invokeLimit bounds one command of a project's CLI.
const invokeLimit = time.Hour

// Gateway is one CLI of a running project.
type Gateway struct {
	Manifest api.Manifest

	origin  *Origin
	machine Machine
	scope   api.GatewayScope
}

// OpenGateway fetches the commands of the CLI with that name, from the target that the selectors resolved to.
func (o *Origin) OpenGateway(ctx context.Context, target Target, selectors Selectors, cli string, watch api.Watcher) (Gateway, error) {
	scope := api.GatewayScope{Selection: target.Selection, CLI: cli}
	if target.Machine.IsLocal() {
		scope.Explicit = selectors.Project != "" || selectors.Home != ""
	}
	// A command typed in a Workspace's terminal is attributed to that Workspace, unless it selects a project.
	if target.Machine.IsLocal() && selectors == (Selectors{}) {
		scope.Attribution = api.Attribution{
			Workspace: o.Getenv("AQ_WS_ID"), Run: o.Getenv("AQ_RUN_ID"), Session: o.Getenv("AQ_SESSION_ID"),
		}
	}
	manifest, err := Ask(ctx, o, target.Machine, api.MethodExecManifest, scope, 0, watch)
	for _, warning := range manifest.Warnings {
		watch.Notice(fault.Advice{}, "%s", warning)
	}
	return Gateway{Manifest: manifest, origin: o, machine: target.Machine, scope: scope}, err
}

// Invoke runs a command and returns its output. Unlike a change it is never
// sent again: the gateway keeps no journal, and the command may be a trade.
func (g Gateway) Invoke(ctx context.Context, invocation api.Invocation, watch api.Watcher) ([]byte, error) {
	if len(invocation.Args) > api.MaxExecInput {
		return nil, fault.Errorf(api.CodeTooLarge, "the command's input is over the limit of %d MiB", api.MaxExecInput>>20)
	}
	if _, err := g.origin.linkTo(ctx, g.machine, watch); err != nil || ctx.Err() != nil {
		return nil, cmp.Or(err, ctx.Err())
	}
	invoked, err := call(ctx, g.origin, g.machine, api.MethodExecInvoke,
		api.InvokeParams{GatewayScope: g.scope, Invocation: invocation}, invokeLimit, api.CallOptions{Watch: watch})
	switch fault.CodeOf(err) {
	case fault.CodeLinkLost, fault.CodeCancelled, fault.CodeTimedOut, fault.CodeInvalidResponse:
		return nil, api.ErrUnanswered(fault.AsError(err))
	default:
		return invoked.Output, err
	}
}

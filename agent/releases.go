package agent

import (
	"context"
	"io"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/transfer"
)

func (a *Agent) serveReleases() {
	api.Handle(&a.server, api.MethodListReleases, a.listReleases)
	api.Handle(&a.server, api.MethodReceiveRelease, a.receiveRelease)
	handleChange(a, api.MethodActivateRelease, a.activateRelease, func(_ context.Context, params api.ActivateParams) api.Subject {
		return api.Subject{Action: "activate " + params.Name}
	}, activationOutcome)
	handleChange(a, api.MethodPruneReleases, a.pruneReleases, func(context.Context, api.PruneReleasesParams) api.Subject {
		return api.Subject{Action: "prune releases"}
	}, pruningOutcome)
}

func (a *Agent) listReleases(ctx context.Context, params api.ListReleasesParams, watch api.Watcher) (api.Installation, error) {
	return a.machine.Releases(ctx, watch).List(ctx, params.Verify)
}

// receiveRelease ends with its link while the archive is on its way, as a transfer does. The next attempt resumes it.
func (a *Agent) receiveRelease(ctx context.Context, params api.ReceiveReleaseParams, watch api.Watcher) (api.ReceivedRelease, error) {
	connect := func(use func(io.ReadWriter) error) error {
		return transfer.Piped(ctx, watch, func(pipe *api.Striped) error { return use(pipe) })
	}
	var received api.ReceivedRelease
	err := a.recorded(ctx, params.Operation, api.Subject{Action: "install " + params.Archive.Version}, watch, func() (_ string, err error) {
		received.Outcome, err = a.machine.Releases(ctx, watch).Receive(ctx, params, connect)
		return string(received.Outcome), err
	})
	return received, err
}

func (a *Agent) activateRelease(ctx context.Context, params api.ActivateParams, watch api.Watcher) (api.Activated, error) {
	return a.machine.Releases(ctx, watch).Activate(ctx, params)
}

func activationOutcome(result api.Activated) string {
	if result.Moved {
		return "made current"
	}
	return "cli/current not moved"
}

func (a *Agent) pruneReleases(ctx context.Context, params api.PruneReleasesParams, watch api.Watcher) ([]string, error) {
	return a.machine.Releases(ctx, watch).Prune(ctx, params.Keep)
}

func pruningOutcome(removed []string) string {
	if len(removed) == 0 {
		return "none removed"
	}
	return "removed " + strings.Join(removed, ", ")
}

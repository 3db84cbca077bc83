package link

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"path"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/transport"
)

// optionalStepTimeout bounds the steps that a link can do without, such as removing old agents.
const optionalStepTimeout = 5 * time.Second

// MissingAgent is the cause of a CodeAgentMissing error; errors.As finds it.
type MissingAgent struct {
	Platform Platform
	// Directory is where an agent would be put.
	Directory string
	// HaveBuild says that this origin could upload one.
	HaveBuild bool
}

func (m *MissingAgent) Error() string {
	return fmt.Sprintf("the machine (%s) has no agent in %s", m.Platform, transport.Excerpt(m.Directory))
}

// establish returns the launch whose agent has answered: the first, or one that follows an upload.
func (r *remote) establish(ctx context.Context, first *launch) (*launch, error) {
	err := r.greeting(ctx, first)
	if fault.CodeOf(err) != fault.CodeAgentStart {
		return first, err
	}
	found := first.report
	agent, noBuild := r.Builds.find(found.platform)
	switch {
	case found.outcome == outcomeMissing && r.NoUpload:
		missing := fault.Errorf(fault.CodeAgentMissing, "%w",
			&MissingAgent{Platform: found.platform, Directory: found.path, HaveBuild: noBuild == nil})
		if noBuild != nil {
			return nil, missing.WithHint("%s", fault.AsError(noBuild).Hint)
		}
		return nil, missing.WithHint("to upload one, run `alicectl version` with --machine, or add the machine if it is not registered")
	case found.outcome == outcomeMissing && noBuild != nil:
		return nil, noBuild
	case found.outcome == outcomeMissing:
		return r.install(ctx, agent, found.platform, found.path)
	case found.outcome == outcomeStarting && !r.NoUpload && noBuild == nil && limitHint(first.process.Stderr()) == "":
		// The file is there and did not run: a crash may have emptied it, or it was just pruned.
		return r.install(ctx, agent, found.platform, path.Dir(found.path))
	default:
		return nil, first.explain(ctx)
	}
}

func (r *remote) install(ctx context.Context, agent build, platform Platform, dir string) (*launch, error) {
	r.Watch.Stage("uploading the agent for %s (%.1f MB)", platform, float64(agent.content.Size())/1e6)
	upload := api.UploadFilePrefix + rand.Text()
	if err := r.conn.Upload(ctx, dir+"/"+upload, agent.content); err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if fault.CodeOf(err) != fault.CodeLinkLost { // over a frozen link this would only delay the error
			r.discard(ctx, upload)
		}
		failure := fault.Errorf(fault.CodeAgentInstall, "the agent could not be uploaded to %s: %w", transport.Excerpt(dir), err)
		if code := fault.CodeOf(err); code == fault.CodeLinkLost || code == fault.CodeTimedOut {
			return nil, failure.WithHint("nothing was changed; check the network and try again")
		}
		return nil, failure.WithHint("%s", writeHint(err.Error()))
	}
	installed, err := r.launch(ctx, installScript(upload, agent, platform))
	if err != nil {
		return nil, err
	}
	if err := r.greeting(ctx, installed); err != nil {
		defer installed.client.Close()
		if fault.CodeOf(err) == fault.CodeAgentStart {
			return nil, installed.explain(ctx)
		}
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, optionalStepTimeout)
	defer cancel()
	_, _ = api.Call(ctx, installed.client, api.MethodPruneAgents, api.None{}, api.CallOptions{}) // the next upload tries again
	return installed, nil
}

// discard frees the space of a failed upload. If it cannot, pruning will.
func (r *remote) discard(ctx context.Context, upload string) {
	ctx, cancel := context.WithTimeout(ctx, optionalStepTimeout)
	defer cancel()
	process, err := r.conn.Exec(ctx, discardScript(upload))
	if err != nil {
		return
	}
	defer process.Close()
	defer context.AfterFunc(ctx, func() { process.Close() })()
	_, _ = io.Copy(io.Discard, process)
}

package doctor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/provider"
	"alicectl/agent/release"
)

// tools checks Node and git on the PATH that the Runtime would get.
func (p Project) tools(ctx context.Context) (engine, git api.Check) {
	kind := p.kind()
	needsNode := !kind.IsOurs() && kind != api.ProviderBun
	environ := provider.WithSettingPath(p.Environ, p.Launch.Path.Value)
	var node provider.Node
	var nodeErr error
	findNode := func() {
		if needsNode {
			node, nodeErr = provider.FindNode(ctx, p.Launch.Node, cmp.Or(p.Next.Node, p.Last.Node), environ)
		}
	}
	// Ask the login shell only if something is missing: its directories come last, and its start-up files may write to disk.
	findNode()
	if nodeErr != nil || len(environ.Programs("git")) == 0 {
		environ = provider.WithRuntimePath(environ, "", p.LoginPath())
		findNode()
	}

	switch {
	case kind == api.ProviderBun:
		engine = api.Pass.Check("runtime.engine", "the release has its engine built in, and needs no Node")
	case !needsNode:
		engine = api.Pass.Check("runtime.node", "provider %s needs no Node", kind)
	case nodeErr != nil:
		engine = api.Fail.Because("runtime.node", nodeErr)
	default:
		engine = api.Pass.Check("runtime.node", "Node %.40s is at %s", node.Version, node.Path)
	}

	const id = "runtime.git"
	if found := environ.Programs("git"); len(found) > 0 {
		return engine, api.Pass.Check(id, "git is at %s", found[0])
	}
	verdict := api.Warn
	if kind == api.ProviderBun {
		verdict = api.Fail
	}
	return engine, verdict.Check(id, "git is not on the PATH that the Runtime would get, and Workspaces need it").
		WithAdvice("install it, or name its directory", fault.OnProject("config", "set", "path", "DIRECTORY"))
}

func (p Project) provider() api.Check {
	const id = "runtime.provider"
	running := p.Status.Provider
	switch {
	case p.absent():
		return api.Pass.Check(id, "no provider runs")
	case running.Kind == api.ProviderUnknown:
		return api.Warn.Check(id, "no provider is reported, since no Guardian answers")
	case running.Kind != api.ProviderSource && running.ContentIdentity == "":
		return api.Warn.Check(id, "provider %s reports no content identity, so an upgrade cannot be noticed", running.Kind)
	case running.Kind != api.ProviderSource:
		return api.Pass.Check(id, "provider %s, with content %s", running.Kind, running.ContentIdentity)
	case running.Root == "":
		return api.Fail.Check(id, "provider source does not say which checkout it runs")
	}
	manifest, err := provider.ReadManifest(running.Root)
	switch missing := provider.MissingFiles(running.Root); {
	case err != nil:
		return api.Fail.Check(id, "the checkout that runs cannot be read: %v", err)
	case len(missing) > 0 && p.Status.Surface() == api.SurfaceCLI:
		return api.Fail.Check(id, "the checkout in %s now lacks %s", running.Root, strings.Join(missing, ", ")).
			WithAdvice("build it again before the next start")
	case manifest.Version != p.Status.ProductVersion:
		return api.Warn.Check(id, "version %s runs, and the checkout in %s is now %.64s",
			p.Status.ProductVersion, running.Root, manifest.Version).
			WithAdvice("", fault.OnProject("restart"))
	default:
		return api.Pass.Check(id, "provider source, version %s, from %s", p.Status.ProductVersion, running.Root)
	}
}

func (p Project) nextStart() api.Check {
	const id = "runtime.next-start"
	next := p.Next
	switch {
	case p.Desired.Retired():
		return api.Pass.Check(id, "the project is retired, and will not be started")
	case p.NextErr != nil:
		return api.Fail.Because(id, p.NextErr)
	case next.Kind == api.ProviderBuiltin && p.Launch.Provider.Value == "" && p.Home.OpenAliceMark() == "":
		return api.Pass.Check(id, "a fresh start would use provider builtin, since no OpenAlice is installed").
			WithAdvice("the built-in Runtime does not trade", fault.OnMachine("install"))
	case next.Kind.IsOurs():
		return api.Pass.Check(id, "a fresh start would use provider %s", next.Kind)
	case next.Kind != api.ProviderBun && p.Launch.Prepare.Value == "":
		if err := provider.CheckBuilt(next.AppDir); err != nil {
			return api.Fail.Because(id, err)
		}
	}
	return api.Pass.Check(id, "a fresh start would use provider %s, from %s", next.Kind, next.AppDir)
}

func (p Project) activation() api.Check {
	const id = "runtime.activation"
	switch pending := p.Status.PendingActivation; {
	case p.ActivationErr != nil:
		return api.Unverified.Because(id, p.ActivationErr)
	case pending != nil && pending.RestartRequired:
		return api.Warn.Check(id, "version %s waits for a restart", pending.ProductVersion).WithDetail(pending.Reason).
			WithAdvice("", fault.OnProject("restart"))
	case pending != nil:
		return api.Pass.Check(id, "version %s becomes active at the next start", pending.ProductVersion)
	case !p.absent() && !p.Answered():
		return api.Unverified.Check(id, "no Guardian says which release runs")
	default:
		return api.Pass.Check(id, "no installed release is waiting")
	}
}

func (p Project) updates() api.Check {
	const id = "update.metadata"
	installed := p.Next.Release
	switch {
	case !p.Launch.UpdateChecks.Value:
		return api.Pass.Check(id, "update checks are off")
	case installed.Dir == "":
		return api.Pass.Check(id, "this project does not run an installed release, so no update notice applies")
	case installed.Method != release.MethodDirect:
		return api.Pass.Check(id, "updates come through the package manager")
	}
	const how = "doctor asks no server"
	ask := fault.OnProject("update", "--check")
	switch check, err := installed.LastUpdateCheck(); {
	case errors.Is(err, fs.ErrNotExist): // only OpenAlice's own CLI writes it
		return api.Pass.Check(id, "no update notice is cached").WithAdvice(how, ask)
	case err != nil:
		return api.Warn.Check(id, "there is no usable record of an update check").WithDetail(err.Error()).WithAdvice(how, ask)
	case check.OffersMoreThan(installed.Version):
		return api.Warn.Check(id, "OpenAlice %.64s was available at %.40s", check.Result.LatestVersion, check.CheckedAt).WithAdvice(how, ask)
	case check.Result.Status == "available", check.Result.Status == "current", check.Result.Status == "unsupported":
		return api.Pass.Check(id, "no update was on offer at %.40s", check.CheckedAt)
	default:
		return api.Warn.Check(id, "the record of the last update check is incomplete").WithAdvice(how, ask)
	}
}

package provider

import (
	"context"
	"path/filepath"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/guardian"
	"alicectl/agent/proc"
	"alicectl/agent/release"
)

// Plan is a command that starts a Guardian, checked as far as it can be without running it.
type Plan struct {
	Choice
	Argv    []string
	Dir     string
	Environ proc.Environ
}

// Prepare checks that choice can be started, builds it if the project says how, and returns its command.
func Prepare(ctx context.Context, r Request, choice Choice, preparation Preparation, watch api.Watcher) (Plan, error) {
	plan := Plan{Choice: choice, Dir: choice.AppDir, Environ: r.Environ.Without(launcherVariables()...)}
	if choice.Kind != api.ProviderBuiltin {
		plan.Environ = r.withRuntimePath(plan.Environ)
		plan.set(envPathSetting, r.Launch.Path.Value)
	}
	if preparation.Rebuild && choice.Kind != api.ProviderSource && choice.Kind != api.ProviderBundle {
		watch.Notice(fault.Advice{}, "--rebuild does nothing for provider %s", choice.Kind)
	}
	var err error
	switch {
	case choice.Kind.IsOurs():
		plan.useOurGuardian(r)
	case choice.Kind == api.ProviderBun:
		err = plan.useRelease()
	default:
		err = plan.useCheckout(ctx, r, preparation, watch)
	}
	plan.describeProject(r)
	return plan, err
}

func (p *Plan) set(name, value string) {
	if value != "" {
		p.Environ = p.Environ.With(name, value)
	}
}

func (p *Plan) useOurGuardian(r Request) {
	p.Argv, p.Dir = []string{r.Executable, api.RoleFlag, guardian.Role}, r.Home.Dir
	if p.Kind == api.ProviderCommand {
		p.set(guardian.EnvCommand, r.Launch.Command.Value)
		p.set(guardian.EnvHealthPath, r.Launch.HealthPath.Value)
	}
}

func (p *Plan) useCheckout(ctx context.Context, r Request, preparation Preparation, watch api.Watcher) error {
	node, err := FindNode(ctx, r.Launch.Node, p.Node, p.Environ)
	if err != nil {
		return err
	}
	p.Node, p.Argv = node.Path, []string{node.Path, guardianScript}
	if onPath := p.Environ.Programs("node"); len(onPath) == 0 || onPath[0] != node.Path {
		// OpenAlice's own tools, and the prepare setting, run whichever node comes first.
		p.set("PATH", joinPaths(r.Launch.Path.Value, filepath.Dir(node.Path), p.Environ.Get("PATH")))
	}
	if err := preparation.ensureBuilt(ctx, p.AppDir, r.Launch.Prepare.Value, p.Environ, watch); err != nil {
		return err
	}
	p.set("OPENALICE_NODE_BINARY", node.Path)
	if pi := release.BundledPi(p.AppDir); pi != "" && p.Kind == api.ProviderBundle { // as the installer's launcher would
		p.set("OPENALICE_MANAGED_PI_PATH", pi)
		p.set("OPENALICE_MANAGED_PI_NODE_PATH", node.Path)
	}
	if p.Environ.Get("OPENALICE_MANAGED_PI_PATH") != "" {
		p.set("PI_CODING_AGENT_DIR", filepath.Join(r.Home.Dir, "runtime", "pi"))
		p.set("PI_CODING_AGENT_SESSION_DIR", filepath.Join(r.Home.Dir, "runtime", "pi", "sessions"))
	}
	return nil
}

func (p *Plan) useRelease() error {
	for _, tool := range release.Tools() {
		if len(p.Environ.Programs(tool)) == 0 {
			return fault.Errorf(fault.CodeNoRuntime, "OpenAlice needs %s, which is neither on PATH nor on the login shell's", tool).
				WithHint("install it, or name its directory").Try(fault.OnProject("config", "set", "path", "DIRECTORY"))
		}
	}
	executable := p.Release.Executable
	p.Argv = []string{executable, "--internal-role", "guardian"}
	p.Environ = p.Environ.Without("OPENALICE_MANAGED_PI_PATH", "OPENALICE_MANAGED_PI_NODE_PATH", "OPENALICE_MANAGED_SHELL_PATH", "LOCAL_GIT_DIRECTORY")
	p.set("OPENALICE_NODE_BINARY", executable)
	p.set("OPENALICE_RUNTIME_EXECUTABLE", executable)
	p.set("OPENALICE_SYSTEM_GIT_PATH", p.Environ.Programs("git")[0])
	p.set("OPENALICE_INSTALL_SOURCE", p.Release.Provenance)
	if p.Release.Method == release.MethodDirect {
		// The installer's launcher exports these, and OpenAlice updates itself by them.
		p.set("OPENALICE_INSTALL_ROOT", p.Release.Root)
		p.set("OPENALICE_RELEASE_DIR", p.Release.Dir)
		p.set("OPENALICE_CONTENT_IDENTITY", p.Identity)
		p.set("OPENALICE_INSTALL_METHOD", p.Release.Method)
	}
	return nil
}

func (p *Plan) describeProject(r Request) {
	p.set("OPENALICE_HOME", r.Home.Dir)
	p.set("OPENALICE_APP_HOME", p.AppDir)
	p.set("OPENALICE_BIND_HOST", "127.0.0.1")
	p.set("OPENALICE_WEB_TRANSPORT", "http")
	p.set("OPENALICE_LAUNCHER", api.SurfaceCLI)
	p.set("OPENALICE_RUNTIME_PROVIDER", string(p.Kind))
	p.set("OPENALICE_RUNTIME_CONTENT_IDENTITY", p.Identity)
	p.set("OPENALICE_PROJECT_ID", r.Launch.ID)
	p.set("OPENALICE_PROJECT_KEY", r.Launch.Key.Value)
	p.set("OPENALICE_PROJECT_NAME", r.Launch.DisplayName)
	p.set("OPENALICE_PROJECT_APP_ROOT", p.AppDir)
	if !r.Launch.UpdateChecks.Value {
		p.set("OPENALICE_NO_UPDATE_CHECK", "1")
	}
}

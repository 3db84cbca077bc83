package doctor

import (
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/release"
)

// agentPrograms are the commands of the AI agents that OpenAlice 0.94.0 can run in a Workspace.
func agentPrograms() []string {
	return []string{"claude", "codex", "cursor-agent", "agy", "grok", "omp", "opencode", "pi"}
}

// agents lists the agent CLIs that the Runtime finds or, if it is not running, would find.
func (p Project) agents() api.Check {
	const id = "runtime.agents"
	if kind := p.kind(); !kind.IsOpenAlice() {
		return api.Pass.Check(id, "no agent CLI is needed, since the project does not run OpenAlice")
	}
	found := findAgents(p.runtimeEnviron())
	if len(found) > 0 {
		return api.Pass.Check(id, "the Runtime finds these agent CLIs: %s", strings.Join(found, ", "))
	}
	return api.Warn.Check(id, "the Runtime finds no agent CLI, so no Workspace or scheduled Issue can run an agent").
		WithDetail("it looks for "+strings.Join(agentPrograms(), ", ")).
		WithAdvice("install one on the project's machine and log in with it, or name its directory",
			fault.OnProject("config", "set", "path", "DIRECTORY"))
}

// runtimeEnviron is the environment of the running Guardian, or else that of a Runtime started now.
func (p Project) runtimeEnviron() proc.Environ {
	if p.Answered() && p.Status.Owner != nil {
		guardian, _ := proc.Find(p.Status.Owner.PID)
		if environ := guardian.Environ(); environ.Get("PATH") != "" {
			return environ
		}
	}
	environ := provider.WithRuntimePath(p.Environ, p.Launch.Path.Value, p.LoginPath())
	if p.Next.Kind == api.ProviderBundle {
		environ = environ.With("OPENALICE_MANAGED_PI_PATH", release.BundledPi(p.Next.AppDir))
	}
	return environ
}

// findAgents searches where OpenAlice does: its own variable, PATH, and the usual directories of package managers.
func findAgents(environ proc.Environ) (found []string) {
	dirs := []string{environ.Get("OPENALICE_EXTRA_AGENT_PATH"), environ.Get("PATH"), environ.Get("PNPM_HOME")}
	for _, dir := range provider.UserProgramDirs() {
		dirs = append(dirs, filepath.Join(environ.Get("HOME"), dir))
	}
	system := []string{"/opt/homebrew/bin", "/opt/homebrew/sbin", "/usr/local/bin", "/usr/local/sbin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"}
	search := environ.With("PATH", strings.Join(slices.Concat(dirs, system), ":"))
	for _, name := range agentPrograms() {
		paths := search.Programs(name)
		if managed := environ.Get("OPENALICE_MANAGED_PI_PATH"); name == "pi" && managed != "" {
			paths = []string{managed}
		}
		if len(paths) > 0 {
			found = append(found, name+" ("+paths[0]+")")
		}
	}
	return found
}

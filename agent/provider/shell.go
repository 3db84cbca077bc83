package provider

import (
	"cmp"
	"os"
	"path/filepath"

	"alicectl/agent/api"
	"alicectl/agent/proc"
)

// envShell holds the project's key in the environment of alicectl shell. It tells a prompt where it is, and
// tells Environ that the settings in that environment are one project's, and perhaps out of date.
const envShell = "ALICECTL_SHELL"

// Shell is what a shell in a project learns from its Runtime. All of it may be missing.
type Shell struct {
	// Guardian is the environment of the running Guardian.
	Guardian proc.Environ
	// ServicePath is the PATH of the project's service.
	ServicePath string
	// ToolURL and ToolSocket reach the running project's gateway.
	ToolURL, ToolSocket string
}

// Environ is what an AI agent of the project would get. It lacks the marks by which a process is known as the Runtime's own.
func (s Shell) Environ(r Request) proc.Environ {
	shell := Plan{Environ: r.Environ.Without(launcherVariables()...)}
	shell.set(envShell, r.Launch.Key.Value)
	shell.set("PATH", s.path(r))
	shell.set("OPENALICE_HOME", r.Home.Dir)
	shell.set("OPENALICE_PROJECT_ID", r.Launch.ID)
	shell.set("OPENALICE_TOOL_URL", s.ToolURL)
	shell.set("OPENALICE_TOOL_SOCKET", s.ToolSocket)
	for _, name := range []string{"AQ_LAUNCHER_ROOT", "OPENALICE_RUNTIME_EXECUTABLE", "PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"} {
		shell.set(name, s.Guardian.Get(name))
	}
	return shell.Environ
}

// path is the Runtime's PATH, between the directories that OpenAlice adds for a Workspace.
func (s Shell) path(r Request) string {
	var first, last []string
	if appDir := s.Guardian.Get("OPENALICE_APP_HOME"); appDir != "" {
		first = existing(appDir, "src/workspaces/cli/bin")
	}
	// Any Guardian but that of the built-in Runtime has the login shell's PATH, which is slow to ask for.
	if kind := s.Guardian.Get("OPENALICE_RUNTIME_PROVIDER"); kind == "" || kind == string(api.ProviderBuiltin) {
		last = append(last, r.LoginPath())
	}
	if node := cmp.Or(r.Launch.Node.Value, r.Last.Node); filepath.IsAbs(node) {
		last = append(last, filepath.Dir(node))
	}
	last = append(last, existing(r.UserHome, UserProgramDirs()...)...)
	last = append(last, existing("/", "opt/homebrew/bin", "usr/local/bin")...)
	return joinPaths(joinPaths(first...), r.Environ.Get("OPENALICE_EXTRA_AGENT_PATH"), r.Launch.Path.Value,
		s.Guardian.Get("PATH"), s.ServicePath, r.Environ.Get("PATH"), joinPaths(last...))
}

// UserProgramDirs are where OpenAlice looks for an agent CLI in the user's home directory.
func UserProgramDirs() []string {
	return []string{".local/bin", ".bun/bin", ".npm-global/bin", ".grok/bin", ".cursor/bin", "Library/pnpm", ".yarn/bin", ".cargo/bin", ".volta/bin"}
}

// existing is those of the directories under root that are there.
func existing(root string, names ...string) (dirs []string) {
	for _, name := range names {
		dir := filepath.Join(root, name)
		if _, err := os.Stat(dir); err == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

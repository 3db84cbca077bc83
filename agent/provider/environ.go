package provider

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/guardian"
	"alicectl/agent/home"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/registry"
)

// envFromSettings lists, in a Runtime's environment, the names that came from env settings.
const envFromSettings = "ALICECTL_RUNTIME_SETTINGS"

// envPathSetting holds the path setting, which PATH alone does not tell from the rest.
const envPathSetting = "ALICECTL_PATH_SETTING"

// launcherVariables are decided afresh for each launch, and never inherited.
func launcherVariables() []string {
	return []string{
		"OPENALICE_HOME", "OPENALICE_APP_HOME", "OPENALICE_BIND_HOST", "OPENALICE_WEB_TRANSPORT", "OPENALICE_WEB_PORT",
		"OPENALICE_LAUNCHER", "OPENALICE_SERVER_MODE", "OPENALICE_SERVER_LOG", "OPENALICE_NODE_BINARY",
		"OPENALICE_RUNTIME_PROVIDER", "OPENALICE_RUNTIME_CONTENT_IDENTITY", "OPENALICE_RUNTIME_EXECUTABLE",
		"OPENALICE_PROJECT_ID", "OPENALICE_PROJECT_KEY", "OPENALICE_PROJECT_NAME", "OPENALICE_PROJECT_APP_ROOT",
		"OPENALICE_TAKEOVER", "OPENALICE_DISABLE_AUTH", "OPENALICE_NO_UPDATE_CHECK",
		"OPENALICE_GUARDIAN_PID", "OPENALICE_GUARDIAN_STARTED_AT", "OPENALICE_SYSTEM_GIT_PATH",
		"OPENALICE_INSTALL_SOURCE", "OPENALICE_RELEASE_DIR", "OPENALICE_CONTENT_IDENTITY", "OPENALICE_INSTALL_METHOD",
		"OPENALICE_PENDING_ACTIVATION_VERSION", "AQ_WS_ID", "AQ_RUN_ID", "AQ_SESSION_ID",
		guardian.EnvCommand, guardian.EnvHealthPath, envPathSetting,
	}
}

// Environ is what a project's Runtime inherits: ours, and the project's env settings.
func Environ(ours proc.Environ, launch registry.Launch) proc.Environ {
	ours = WithoutImposedMode(ports.WithoutExported(ours))
	if ours.Get(envShell) != "" {
		ours = withoutGuardians(ours).Without(strings.Fields(ours.Get(envFromSettings))...).
			Without(envShell, "PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
		if !home.SameDir(ours.Get("OPENALICE_HOME"), launch.Home.Value) {
			ours = ours.Without("AQ_LAUNCHER_ROOT")
		}
	}
	if ours.Get("OPENALICE_GUARDIAN_PID") != "" {
		ours = withoutGuardians(ours) // we are in a terminal of some Runtime
		if !home.SameDir(ours.Get("OPENALICE_HOME"), launch.Home.Value) {
			ours = ours.Without("AQ_LAUNCHER_ROOT").Without(strings.Fields(ours.Get(envFromSettings))...)
		}
	}
	names := slices.Sorted(maps.Keys(launch.Env))
	for _, name := range names {
		ours = ours.With(name, launch.Env[name].Value)
	}
	if len(names) == 0 {
		return ours.Without(envFromSettings)
	}
	return ours.With(envFromSettings, strings.Join(names, " "))
}

// withoutGuardians removes what a Guardian worked out for the children of one run.
func withoutGuardians(environ proc.Environ) proc.Environ {
	if environ.Get("AQ_LAUNCHER_ROOT") == filepath.Join(environ.Get("OPENALICE_HOME"), "workspaces") {
		environ = environ.Without("AQ_LAUNCHER_ROOT")
	}
	return environ.Without("OPENALICE_MCP_PORT", "OPENALICE_UTA_PORT", "OPENALICE_CONNECTOR_PORT", "OPENALICE_UTA_URL",
		"OPENALICE_CONNECTOR_URL", "OPENALICE_TOOL_BASE_URL", "OPENALICE_TOOL_URL", "OPENALICE_TOOL_SOCKET", "OPENALICE_MCP_URL")
}

// CarryOver adds OpenAlice's variables that a running Guardian got from the
// shell that started it, and that next lacks. Without this, a restart from
// another shell could turn a read-only Runtime into one that trades.
func CarryOver(running, next proc.Environ) (proc.Environ, []string) {
	decided := slices.Concat(launcherVariables(), strings.Fields(running.Get(envFromSettings)), []string{
		// These chose a project or a release for the CLI. The Runtime does not read them.
		"OPENALICE_PROJECT", "OPENALICE_INSTANCE", "OPENALICE_SUPERVISOR_HOME", "OPENALICE_INSTALL_ROOT",
		"OPENALICE_MANAGED_RUNTIME_PATH", "OPENALICE_MANAGED_RUNTIME_CONTENT_IDENTITY",
		"OPENALICE_DOWNLOAD_BASE_URL", "OPENALICE_RELEASE_ASSET_BASE_URL",
	})
	if running.Get("OPENALICE_GUARDIAN_PID") != "" {
		running = withoutGuardians(running) // only a child is left to tell
	}
	var carried []string
	for _, entry := range ports.WithoutExported(WithoutImposedMode(running)).Without(decided...) {
		name, value, _ := strings.Cut(entry, "=")
		if (strings.HasPrefix(name, "OPENALICE_") || strings.HasPrefix(name, "AQ_")) && value != "" && next.Get(name) == "" {
			next, carried = next.With(name, value), append(carried, name)
		}
	}
	return next, carried
}

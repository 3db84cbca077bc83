package provider

import (
	"maps"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/guardian"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/registry"
)

// PendingSettings lists the keys of the saved settings that a Guardian with the environment running does not have.
// next is what a Runtime started now would inherit. It reads the process itself, so it is right whichever CLI started that.
func PendingSettings(launch registry.Launch, running, next proc.Environ) []string {
	if running.Get("OPENALICE_LAUNCHER") != api.SurfaceCLI || launch.Broken != nil {
		return nil
	}
	kind := api.ProviderKind(running.Get("OPENALICE_RUNTIME_PROVIDER"))
	name := running.Get("OPENALICE_PROJECT_NAME")
	checksUpdates := running.Get("OPENALICE_NO_UPDATE_CHECK") != "1"
	var keys []string
	for _, setting := range []struct {
		key     string
		pending bool
	}{
		{"appDir", appDirPending(launch, running)},
		{"updateChecks", isSaved(launch.UpdateChecks.Source) && launch.UpdateChecks.Value != checksUpdates},
		{"displayName", launch.Registered && name != "" && name != launch.DisplayName},
		{"provider", isSaved(launch.Provider.Source) && launch.Provider.Value != kind},
		{"command", (kind == api.ProviderCommand || wantsCommand(launch)) && launch.Command.Value != running.Get(guardian.EnvCommand)},
		{"healthPath", kind == api.ProviderCommand && launch.HealthPath.Value != running.Get(guardian.EnvHealthPath)},
		{"node", runsCheckout(kind) && isSaved(launch.Node.Source) && launch.Node.Value != running.Get("OPENALICE_NODE_BINARY")},
		{"path", kind != api.ProviderBuiltin && pathPending(launch.Path.Value, running)},
	} {
		if setting.pending {
			keys = append(keys, setting.key)
		}
	}
	return append(keys, pendingVariables(launch, running, next)...)
}

func isSaved(source api.Source) bool {
	return source.Layer == api.LayerProject || source.Layer == api.LayerMachine
}

func runsCheckout(kind api.ProviderKind) bool {
	return kind == api.ProviderSource || kind == api.ProviderBundle
}

// wantsCommand reports whether the project's own settings make Choose pick its command.
func wantsCommand(launch registry.Launch) bool {
	if launch.Provider.Value != "" {
		return launch.Provider.Value == api.ProviderCommand
	}
	return launch.Command.Layer == api.LayerProject && (launch.AppDir.Value == "" || launch.AppDir.Layer != api.LayerProject)
}

func appDirPending(launch registry.Launch, running proc.Environ) bool {
	ignored := wantsCommand(launch) || (launch.Provider.Value != "" && !runsCheckout(launch.Provider.Value))
	if ignored || !isSaved(launch.AppDir.Source) || launch.AppDir.Value == "" {
		return false
	}
	root, err := findCheckout(launch.AppDir.Value)
	return err != nil || !home.SameDir(root, running.Get("OPENALICE_APP_HOME"))
}

func pathPending(setting string, running proc.Environ) bool {
	if had := running.Get(envPathSetting); had != "" || setting == "" {
		return had != setting
	}
	return !strings.HasPrefix(running.Get("PATH")+":", joinPaths(setting)+":")
}

// pendingVariables are the env settings that were set, changed or removed since the launch.
func pendingVariables(launch registry.Launch, running, next proc.Environ) (keys []string) {
	names := slices.AppendSeq(strings.Fields(running.Get(envFromSettings)), maps.Keys(launch.Env))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if running.Get(name) != next.Get(name) && !slices.Contains(launcherVariables(), name) {
			keys = append(keys, "env."+name)
		}
	}
	return keys
}

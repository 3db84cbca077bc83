package agent

import (
	"os"
	"path/filepath"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
)

// checkPathSetting refuses a path that the next start could not use. That start may be a service's, at night, with nobody to tell.
// A value that is no path at all is left for the registry to refuse.
func (a *Agent) checkPathSetting(change api.SettingChange, watch api.Watcher) error {
	if change.Value == nil || *change.Value == "" {
		return nil
	}
	path, _ := a.registry.Path(*change.Value)
	switch {
	case change.Key == "path":
		a.warnOfMissingDirs(*change.Value, watch)
	case path == "":
	case change.Key == "appDir":
		if err := provider.CheckCheckout(path); err != nil {
			return fault.Errorf(fault.CodeUsage, "appDir was not changed: %w", err).
				WithContentHint("name an OpenAlice checkout on the project's machine")
		}
	case change.Key == "node" && !proc.IsProgram(path):
		return fault.Errorf(fault.CodeUsage, "node was not changed: there is no program %s", path).
			WithHint("name the node program itself, on the project's machine")
	}
	return nil
}

// warnOfMissingDirs only warns, since a missing directory on PATH fails nothing.
func (a *Agent) warnOfMissingDirs(list string, watch api.Watcher) {
	for _, dir := range filepath.SplitList(list) {
		if path, err := a.registry.Path(dir); err == nil {
			if _, err := os.Stat(path); os.IsNotExist(err) {
				watch.Notice(fault.Advice{}, "the directory %s does not exist", path)
			}
		}
	}
}

package transfer

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry"
	"alicectl/registry/file"
)

const (
	envPrefix = "env."
	// maxSettings is far more than a project has.
	maxSettings = 1000
)

// savedSetting is one that config.json has for a project, or else for its whole machine.
type savedSetting struct {
	api.SettingValue
	ofProject bool
}

func savedSettings(launch registry.Launch) (saved []savedSetting) {
	add := func(key string, setting registry.Value[string]) {
		isSet := setting.Value != "" || strings.HasPrefix(key, envPrefix)
		if isSet && (setting.Layer == api.LayerProject || setting.Layer == api.LayerMachine) {
			saved = append(saved, savedSetting{api.SettingValue{Key: key, Value: setting.Value}, setting.Layer == api.LayerProject})
		}
	}
	text := func(value string, from api.Source) registry.Value[string] {
		return registry.Value[string]{Value: value, Source: from}
	}
	add("port", text(strconv.Itoa(launch.Port.Value), launch.Port.Source))
	add("appDir", launch.AppDir)
	add("updateChecks", text(strconv.FormatBool(launch.UpdateChecks.Value), launch.UpdateChecks.Source))
	add("provider", text(string(launch.Provider.Value), launch.Provider.Source))
	add("command", launch.Command)
	add("healthPath", launch.HealthPath)
	add("prepare", launch.Prepare)
	add("node", launch.Node)
	add("path", launch.Path)
	add("backupExclude", launch.BackupExclude)
	for _, name := range slices.Sorted(maps.Keys(launch.Env)) {
		add(envPrefix+name, launch.Env[name])
	}
	return saved
}

// TakeSettings gives the source those of the project's own settings that mean the same on another machine.
func (s *Source) TakeSettings(launch registry.Launch) {
	for _, setting := range savedSettings(launch) {
		switch isVariable := strings.HasPrefix(setting.Key, envPrefix); {
		case !setting.ofProject || (isVariable && s.Packing.WithoutCredentials):
		case s.travels(setting.SettingValue):
			s.Settings = append(s.Settings, setting.SettingValue)
			s.EnvLeftBehind = slices.DeleteFunc(s.EnvLeftBehind, func(left string) bool { return envPrefix+left == setting.Key })
		case !isVariable: // a variable is in EnvLeftBehind
			s.SettingsLeftBehind = append(s.SettingsLeftBehind, setting.Key)
		}
	}
}

// travels is settingTravels, and false too for a variable that names a file of this machine outside the home.
func (s *Source) travels(setting api.SettingValue) bool {
	_, inHome := within(setting.Value, s.Home.Dir)
	isPathHere := strings.HasPrefix(setting.Key, envPrefix) && path.IsAbs(setting.Value) && !inHome && file.MayExist(setting.Value)
	return !isPathHere && settingTravels(setting.Key, setting.Value)
}

// settingTravels is false for the mode and the time zone, which are in the Inheritance.
func settingTravels(key, value string) bool {
	if name, isVariable := strings.CutPrefix(key, envPrefix); isVariable {
		isPort := strings.HasPrefix(name, "OPENALICE_") && strings.HasSuffix(name, "_PORT")
		return !isPort && !api.IsModeVariable(name) && !named(name, "TZ AQ_LAUNCHER_ROOT OPENALICE_GLOBAL_DIR")
	}
	if key == "provider" {
		return value != string(api.ProviderSource) && value != string(api.ProviderBundle) // these need appDir
	}
	return named(key, "updateChecks command healthPath prepare backupExclude")
}

// runnableSetting reports whether a setting can make its machine run a program, as any variable can.
func runnableSetting(setting api.SettingValue) (found api.Runnable, runs bool) {
	found = api.Runnable{Kind: api.ProjectSetting, Name: setting.Key}
	if named(setting.Key, "command prepare") {
		found.Value = shown(setting.Value)
		return found, true
	}
	return found, strings.HasPrefix(setting.Key, envPrefix)
}

// takeSettings sorts the source's settings into those that the new project gets, and those that are switched off.
func (s *stage) takeSettings(given []api.SettingValue) error {
	if len(given) > maxSettings {
		return refused("it has over %d settings", maxSettings)
	}
	s.settings, s.settingsOff = nil, nil
	for _, setting := range given {
		if !settingTravels(setting.Key, setting.Value) {
			return refused("%.64q is no setting that a transfer carries", setting.Key)
		}
		found, runs := runnableSetting(setting)
		setting = s.moved(setting)
		if runs && !s.trusts(found) {
			s.settingsOff = append(s.settingsOff, setting)
		} else {
			s.settings = append(s.settings, setting)
		}
	}
	if !slices.ContainsFunc(s.settings, func(setting api.SettingValue) bool { return setting.Key == "command" }) {
		s.settings = slices.DeleteFunc(s.settings, func(setting api.SettingValue) bool {
			return setting == api.SettingValue{Key: "provider", Value: string(api.ProviderCommand)}
		})
	}
	if err := s.Registry.CheckSettings(s.settings); err != nil {
		return fault.Wrap(err, "a setting of the source cannot be used here")
	}
	return nil
}

// moved leads a path in the old home into the new one.
func (s *stage) moved(setting api.SettingValue) api.SettingValue {
	if rest, inHome := within(setting.Value, s.Source.Home); inHome && path.IsAbs(s.Source.Home) {
		setting.Value = path.Join(s.receipt.DestinationHome, rest)
	}
	return setting
}

// checkStart fails if the project must be able to start in that home, and could not.
func (r Receiver) checkStart(ctx context.Context, dir string, settings []api.SettingValue) error {
	if r.Move.Needs == nil {
		return nil
	}
	err := r.Runtimes.CheckStart(ctx, api.Selection{Home: dir}, *r.Move.Needs, settings)
	if err == nil || ctx.Err() != nil {
		return err
	}
	cause := fault.AsError(err)
	hint := "to move it all the same, stop the source with down, and leave out --start"
	if cause.Hint != "" {
		hint = fmt.Sprintf("%s; %s", cause.Hint, hint)
	}
	return fault.Errorf(api.CodeDestStart, "the destination could not start the project: %s", cause.Message).WithHint("%s", hint)
}

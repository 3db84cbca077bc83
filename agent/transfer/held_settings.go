package transfer

import (
	"archive/tar"
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry"
)

// settingsMember is beside the home in a backup whose Contents have HeldSettings. The values are kept out of the Contents, which users are shown.
const settingsMember = "alicectl-settings.json"

// heldSetting is a setting in a backup.
type heldSetting struct {
	api.SettingValue
	// OfMachine marks one of the machine's defaults, or one that means something else on another machine.
	OfMachine bool `json:"ofMachine,omitempty"`
}

// HoldSettings gives the source of a backup all the settings that config.json has for the project.
func (s *Source) HoldSettings(launch registry.Launch) {
	for _, setting := range savedSettings(launch) {
		name, isVariable := strings.CutPrefix(setting.Key, envPrefix)
		switch {
		case isVariable && (name == "TZ" || api.IsModeVariable(name)): // these are in the Inheritance
		case s.Packing.WithoutCredentials && isVariable: // it is in EnvLeftBehind
		case s.Packing.WithoutCredentials:
			s.SettingsLeftBehind = append(s.SettingsLeftBehind, setting.Key)
		default:
			s.held = append(s.held, heldSetting{setting.SettingValue, !setting.ofProject || !s.travels(setting.SettingValue)})
			s.EnvLeftBehind = slices.DeleteFunc(s.EnvLeftBehind, func(left string) bool { return envPrefix+left == setting.Key })
		}
	}
}

func keysOf(held []heldSetting) (keys []string) {
	for _, setting := range held {
		keys = append(keys, setting.Key)
	}
	return keys
}

func encodeSettings(held []heldSetting) (*bytes.Buffer, error) {
	var line bytes.Buffer
	err := writeLine(&line, held)
	return &line, err
}

// readSettings reads the member that follows the manifest, if the backup has one.
func (a *archiveReader) readSettings() error {
	if len(a.HeldSettings) == 0 {
		return nil
	}
	if err := a.expect(&tar.Header{Typeflag: tar.TypeReg, Name: settingsMember, Size: -1}); err != nil {
		return err
	}
	if err := newLineReader(a.archive).read(&a.held); err != nil {
		return err
	}
	if !slices.Equal(keysOf(a.held), a.HeldSettings) {
		return refused("%s does not have the settings that its manifest names", settingsMember)
	}
	return nil
}

// restoreSettings sorts a backup's settings into those that the new project gets, and those that are switched off.
// One that cannot be used here is switched off too, so that no setting fails a restore. One that this machine's defaults give anyway needs neither.
func (s *stage) restoreSettings(held []heldSetting, defaults registry.Launch) {
	present := slices.DeleteFunc(savedSettings(defaults), func(one savedSetting) bool { return one.ofProject })
	for _, setting := range held {
		switch moved := s.moved(setting.SettingValue); {
		case !setting.OfMachine && isRestored(moved) && s.Registry.CheckSettings([]api.SettingValue{moved}) == nil:
			s.settings = append(s.settings, moved)
		case !hasSetting(present, moved):
			s.settingsOff = append(s.settingsOff, moved)
		}
	}
}

func hasSetting(all []savedSetting, wanted api.SettingValue) bool {
	return slices.ContainsFunc(all, func(one savedSetting) bool { return one.SettingValue == wanted })
}

// isRestored is false for a setting that chooses what runs, or that could lead the copy to its original.
// It goes by known names, and so guards against accidents: a backup's hooks and Broker Packs are trusted as they are.
func isRestored(setting api.SettingValue) bool {
	const (
		loaders  = `(LD|DYLD|BUN|GIT|NPM_CONFIG|PYTHON|PERL|RUBY|LUA)_.*|PYTHON(HOME|STARTUP|USERBASE)|PERL5?(LIB|OPT)|RUBY(LIB|OPT)|(BASH_)?ENV|ZDOTDIR`
		programs = `.*(PATH|ASKPASS|SHELL|EDITOR|PAGER)|VISUAL|BROWSER|.*_(OPTIONS|OPTS|COMMAND|CMD|BIN|BINARY|EXECUTABLE)`
		places   = `HOME|XDG_.*|AQ_.*|OPENALICE_(BROKER_PACK_.*|.*_(URL|SOCKET|HOME|DIR|ROOT|FILE))`
		harmless = `GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)`
	)
	name, isVariable := strings.CutPrefix(setting.Key, envPrefix)
	is := func(pattern string) bool { return regexp.MustCompile(`(?i)^(` + pattern + `)$`).MatchString(name) }
	switch {
	case !settingTravels(setting.Key, setting.Value):
		return false
	case isVariable:
		return is(harmless) || !is(loaders+"|"+programs+"|"+places)
	default:
		return !named(setting.Key, "command prepare") && setting != api.SettingValue{Key: "provider", Value: string(api.ProviderCommand)}
	}
}

// changedSettings are those of a backup that the project does not have now.
func changedSettings(held []heldSetting, now registry.Launch) (changed []api.SettingValue) {
	present := savedSettings(now)
	for _, setting := range held {
		if !hasSetting(present, setting.SettingValue) {
			changed = append(changed, setting.SettingValue)
		}
	}
	return changed
}

// keepSettingsOff saves the settings that a restore does not apply, and lists them without their values.
func (s *stage) keepSettingsOff() error {
	name, err := s.writeSettingsOff()
	for _, setting := range s.settingsOff {
		s.switchedOff = append(s.switchedOff, api.Runnable{Kind: api.ProjectSetting, Path: name, Name: setting.Key})
	}
	return err
}

// announceSettingsOff follows a restore that has succeeded.
func (s *stage) announceSettingsOff(what string) {
	if len(s.switchedOff) == 0 {
		return
	}
	var keys []string
	for _, off := range s.switchedOff {
		keys = append(keys, off.Name)
	}
	saved := filepath.Join(s.receipt.DestinationHome, s.switchedOff[0].Path)
	s.Watch.Notice(fault.Advice{Hint: "their values are in " + saved + "; set those that the project needs with config set"},
		"%s: %s", what, strings.Join(keys, ", "))
}

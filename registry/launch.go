package registry

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Value is a launch value, and where it came from.
type Value[T any] struct {
	Value T
	api.Source
}

// Launch is all that decides how one home's Runtime is found and started.
// A text that nothing sets is "", from api.LayerDefault.
type Launch struct {
	Key             Value[string]
	ID, DisplayName string
	// Registered says that Key is in the listing and that Home is its home there.
	Registered bool
	Home       Value[string]
	// HomeStored says that config.json names Home, even if a flag or variable did too.
	HomeStored bool
	// Port is automatic if it is from api.LayerDefault, and then the first to try.
	Port   Value[int]
	AppDir Value[string]
	// ManagedIdentity is set when AppDir is the Runtime that an installer manages.
	ManagedIdentity string
	UpdateChecks    Value[bool]
	Provider        Value[api.ProviderKind]

	Command, HealthPath, Prepare, Node Value[string]
	// Path is directories, split by colons, for the front of the Runtime's PATH.
	Path Value[string]
	// Env is variables for the Runtime, by name. Their values must never be shown.
	Env map[string]Value[string]
	// BackupExclude is patterns, split by colons, of paths that a backup leaves out.
	BackupExclude Value[string]
	// Retired says that the project must not be started.
	Retired Value[bool]
	// Broken is why config.json played no part, when an explicit home let us go on without it.
	Broken error
}

// CheckHome fails if config.json names a home that is gone or cannot be used.
// Such a home is never made again: its disk may only be unmounted.
func (l Launch) CheckHome() error {
	if !l.HomeStored {
		return nil
	}
	switch err := checkUsable(l.Home.Value); {
	case errors.Is(err, fs.ErrNotExist):
		return fault.Errorf(fault.CodeHomeMissing, "the home of project %q is missing: %s", l.Key.Value, l.Home.Value).
			WithHint("mount or restore it, or tell the project where it has moved").
			Try(fault.OnProject("config", "set", keyHome, "PATH"))
	case err != nil:
		failure := fault.Errorf(fault.CodeHomeUnavailable, "the home of project %q cannot be used: %s: %w", l.Key.Value, l.Home.Value, err)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
			return failure.WithHint("it must be a directory that this user can read and write")
		}
		return failure
	}
	return nil
}

func newLaunch(s subject, settings layer) Launch {
	launch := Launch{
		Key:           s.key,
		DisplayName:   settings[keyDisplayName].Value,
		Registered:    s.registered,
		Home:          settings[keyHome],
		HomeStored:    s.homeStored,
		Port:          convert(settings[keyPort], asInteger),
		AppDir:        settings[keyAppDir],
		UpdateChecks:  convert(settings[keyUpdateChecks], asBoolean),
		Provider:      convert(settings[keyProvider], func(text string) api.ProviderKind { return api.ProviderKind(text) }),
		Command:       settings[keyCommand],
		HealthPath:    settings[keyHealthPath],
		Prepare:       settings[keyPrepare],
		Node:          settings[keyNode],
		Path:          settings[keyPath],
		BackupExclude: settings[keyBackupExclude],
		Env:           map[string]Value[string]{},
		Retired:       convert(settings[keyRetired], asBoolean),
		Broken:        s.broken,
	}
	if launch.Home.Value != "" {
		launch.ID = ProjectID(launch.Home.Value)
	}
	for key, value := range settings {
		if name, isEnv := strings.CutPrefix(key, envPrefix); isEnv {
			launch.Env[name] = value
		}
	}
	return launch
}

func convert[T any](text Value[string], as func(string) T) Value[T] {
	return Value[T]{Value: as(text.Value), Source: text.Source}
}

package registry

import (
	"maps"
	"path/filepath"
	"strconv"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

const (
	firstAutomaticPort = 47331
	defaultHealthPath  = "/api/auth/status"

	managedPathVariable     = "OPENALICE_MANAGED_RUNTIME_PATH"
	managedIdentityVariable = "OPENALICE_MANAGED_RUNTIME_CONTENT_IDENTITY"
	managedIdentityLength   = 16
)

// layer holds the settings that one source gives, by key, as text that has passed their rules.
type layer map[string]Value[string]

func (l layer) put(key, text string, from api.Layer, origin string) {
	l[key] = sourced(text, from, origin)
}

func sourced(text string, from api.Layer, origin string) Value[string] {
	return Value[string]{Value: text, Source: api.Source{Layer: from, Origin: origin}}
}

// merge stacks layers. The later wins.
func merge(layers ...layer) layer {
	merged := layer{}
	for _, l := range layers {
		maps.Copy(merged, l)
	}
	return merged
}

func asBoolean(checked string) bool { return checked == "true" }

func asInteger(checked string) int {
	value, _ := strconv.Atoi(checked)
	return value
}

func (r *Registry) builtInLayer() layer {
	l := layer{}
	for _, s := range r.settings() {
		l.put(s.key, "", api.LayerDefault, "")
	}
	l.put(keyHome, filepath.Join(r.userHome, ".openalice"), api.LayerDefault, "")
	l.put(keyPort, strconv.Itoa(firstAutomaticPort), api.LayerDefault, "")
	l.put(keyUpdateChecks, "true", api.LayerDefault, "")
	l.put(keyHealthPath, defaultHealthPath, api.LayerDefault, "")
	l.put(keyRetired, "false", api.LayerDefault, "")
	return l
}

// inForce merges all the layers in order of precedence. stored is the one from config.json.
func (r *Registry) inForce(stored layer, flags api.Overrides) (layer, error) {
	installed, err := r.pathLayer(keyAppDir, managedPathVariable, api.LayerInstalled)
	if err != nil {
		return nil, err
	}
	environment, err := r.environmentLayer()
	if err != nil {
		return nil, err
	}
	flagged, err := r.flagLayer(flags)
	if err != nil {
		return nil, err
	}
	return merge(r.builtInLayer(), installed, stored, environment, flagged), nil
}

func (r *Registry) pathLayer(key, variable string, from api.Layer) (layer, error) {
	l := layer{}
	path, err := r.pathVariable(variable)
	if path != "" {
		l.put(key, path, from, variable)
	}
	return l, err
}

// environmentLayer leaves out OPENALICE_HOME, which selects as well as sets: see givenHome.
func (r *Registry) environmentLayer() (layer, error) {
	const portVariable, noUpdatesVariable = "OPENALICE_WEB_PORT", "OPENALICE_NO_UPDATE_CHECK"
	l, err := r.pathLayer(keyAppDir, "OPENALICE_APP_HOME", api.LayerEnvironment)
	if err != nil {
		return nil, err
	}
	// In a Workspace's terminal these two are what the Guardian told Alice, and not the user's choice.
	inRuntime := r.variable("OPENALICE_GUARDIAN_PID") != ""
	if inRuntime {
		delete(l, keyAppDir)
	}
	if text := r.variable(portVariable); text != "" && !inRuntime {
		port, err := portNumber(text)
		if err != nil {
			return nil, fault.Errorf(fault.CodePort, "%s %w, not %q", portVariable, err, text)
		}
		l.put(keyPort, port, api.LayerEnvironment, portVariable)
	}
	switch text := r.variable(noUpdatesVariable); text {
	case "":
	case "1", "true":
		l.put(keyUpdateChecks, "false", api.LayerEnvironment, noUpdatesVariable)
	case "0", "false":
		l.put(keyUpdateChecks, "true", api.LayerEnvironment, noUpdatesVariable)
	default:
		return nil, fault.Errorf(fault.CodeBoolean, "%s must be 1, true, 0 or false, not %q", noUpdatesVariable, text)
	}
	return l, nil
}

func (r *Registry) flagLayer(flags api.Overrides) (layer, error) {
	l := layer{}
	for _, flag := range []struct {
		given           bool
		name, key, text string
		check           rule
	}{
		{flags.Port != 0, "--port", keyPort, strconv.Itoa(flags.Port), portNumber},
		{flags.AppDir != "", "--app-dir", keyAppDir, flags.AppDir, r.absolutePath},
		{flags.Provider != "", "--provider", keyProvider, string(flags.Provider), providerName},
		{flags.UpdateChecks != nil && *flags.UpdateChecks, "--update-check", keyUpdateChecks, "true", trueOrFalse},
		{flags.UpdateChecks != nil && !*flags.UpdateChecks, "--no-update-check", keyUpdateChecks, "false", trueOrFalse},
	} {
		if !flag.given {
			continue
		}
		text, err := flag.check(flag.text)
		if err != nil {
			return nil, fault.Errorf(fault.CodeUsage, "%s %w, not %q", flag.name, err, flag.text)
		}
		l.put(flag.key, text, api.LayerFlag, flag.name)
	}
	return l, nil
}

// managedIdentity is the installed Runtime's content identity, if that is the Runtime in appDir.
func (r *Registry) managedIdentity(appDir string) (string, error) {
	managed, err := r.pathVariable(managedPathVariable)
	if err != nil || managed == "" || managed != appDir {
		return "", err
	}
	identity := r.variable(managedIdentityVariable)
	if !isHex(identity, managedIdentityLength) {
		return "", fault.Errorf(fault.CodeRuntimeIdentity, "%s must be %d lower-case hex digits when %s is used",
			managedIdentityVariable, managedIdentityLength, managedPathVariable)
	}
	return identity, nil
}

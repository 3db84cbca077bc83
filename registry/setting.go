package registry

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"alicectl/agent/api/fault"
	"alicectl/registry/jsontree"
)

// The keys of the settings.
const (
	keyHome          = "home"
	keyPort          = "port"
	keyAppDir        = "appDir"
	keyUpdateChecks  = "updateChecks"
	keyDisplayName   = "displayName"
	keyProvider      = "provider"
	keyCommand       = "command"
	keyHealthPath    = "healthPath"
	keyPrepare       = "prepare"
	keyNode          = "node"
	keyPath          = "path"
	keyRetired       = "retired"
	keyBackupExclude = "backupExclude"
	envPrefix        = "env."
)

// ourSection holds the settings that OpenAlice does not know, and so preserves.
const ourSection = "alicectl"

type jsonType int

const (
	jsonString jsonType = iota
	jsonStringOrNull
	jsonPort
	jsonBoolean
)

// setting describes one key: how it is checked, and how and where it is stored.
type setting struct {
	key        string
	check      rule
	stored     jsonType
	ours       bool // lives in ourSection
	perProject bool // has no place in the machine's defaults
}

// settings lists every setting but env.NAME, in the order in which they are shown.
func (r *Registry) settings() []setting {
	return []setting{
		{key: keyHome, check: r.absolutePath},
		{key: keyPort, check: portNumber, stored: jsonPort},
		{key: keyAppDir, check: r.absolutePath, stored: jsonStringOrNull},
		{key: keyUpdateChecks, check: trueOrFalse, stored: jsonBoolean},
		{key: keyDisplayName, check: displayName, perProject: true},
		{key: keyProvider, check: providerName, ours: true},
		{key: keyCommand, check: commandLine, ours: true},
		{key: keyHealthPath, check: urlPath, ours: true},
		{key: keyPrepare, check: commandLine, ours: true},
		{key: keyNode, check: r.absolutePath, ours: true},
		{key: keyPath, check: r.searchPath, ours: true},
		{key: keyBackupExclude, check: excludePatterns, ours: true},
		{key: keyRetired, check: trueOrFalse, stored: jsonBoolean, ours: true, perProject: true},
	}
}

// SettingKeys lists the keys that ChangeSetting takes. The last is the pattern env.NAME.
func SettingKeys() []string {
	var keys []string
	for _, s := range new(Registry).settings() {
		keys = append(keys, s.key)
	}
	return append(keys, envPrefix+"NAME")
}

func envSetting(name string) setting {
	return setting{key: envPrefix + name, check: processText, ours: true}
}

func (r *Registry) findSetting(key string) (setting, error) {
	// What follows an = is a misplaced value, perhaps a secret, and must not be quoted.
	if name, _, joined := strings.Cut(key, "="); joined {
		return setting{}, fault.Errorf(fault.CodeUsage, "the key %q is followed by =", name).
			WithHint("give the key and the value as two arguments")
	}
	if name, isEnv := strings.CutPrefix(key, envPrefix); isEnv {
		if err := checkEnvName(name); err != nil {
			return setting{}, fault.Errorf(fault.CodeUsage, "env %w", err)
		}
		return envSetting(name), nil
	}
	settings := r.settings()
	if i := slices.IndexFunc(settings, func(s setting) bool { return s.key == key }); i >= 0 {
		return settings[i], nil
	}
	unknown := fault.Errorf(fault.CodeUsage, "unknown setting %q", key).WithHint("the settings are %s", strings.Join(SettingKeys(), ", "))
	return setting{}, didYouMean(unknown, key, SettingKeys())
}

// location is the path to the setting from defaults, or from a project's entry.
func (s setting) location() []string {
	path := strings.Split(s.key, ".")
	if s.ours {
		return slices.Insert(path, 0, ourSection)
	}
	return path
}

// read gives the text of a stored value. Null, which cancels lower layers, reads as "".
func (s setting) read(f field) string {
	switch {
	case s.stored == jsonPort:
		return strconv.Itoa(f.port())
	case s.stored == jsonBoolean:
		return strconv.FormatBool(f.boolean())
	case s.stored == jsonStringOrNull && f.isNull():
		return ""
	default:
		return f.text(s.check)
	}
}

// write stores text that has passed the setting's check.
func (s setting) write(section *jsontree.Node, text string) {
	value := jsontree.String(text)
	switch s.stored {
	case jsonPort:
		value = jsontree.Int(asInteger(text))
	case jsonBoolean:
		value = jsontree.Bool(asBoolean(text))
	}
	location := s.location()
	last := len(location) - 1
	section.Object(location[:last]...).Set(location[last], value)
}

// checkEnvName refuses what is no variable's name, and the variables with which
// a launch fixes a Runtime's home, identity and exposure.
func checkEnvName(name string) error {
	if name == "" || madeOf(name[:1], digits) || !madeOf(name, upperCase+lowerCase+digits+"_") {
		return errors.New("takes names of letters, digits and _ that do not begin with a digit")
	}
	var instead string
	switch name {
	case "OPENALICE_HOME":
		instead = keyHome
	case "OPENALICE_WEB_PORT":
		instead = keyPort
	case "OPENALICE_APP_HOME", "OPENALICE_PROJECT_APP_ROOT":
		instead = keyAppDir
	case "OPENALICE_NO_UPDATE_CHECK":
		instead = keyUpdateChecks
	case "OPENALICE_PROJECT_NAME":
		instead = keyDisplayName
	case "OPENALICE_RUNTIME_PROVIDER":
		instead = keyProvider
	case "OPENALICE_NODE_BINARY":
		instead = keyNode
	case "PATH":
		instead = keyPath
	case "OPENALICE_BIND_HOST", "OPENALICE_WEB_TRANSPORT", "OPENALICE_DISABLE_AUTH":
		return fmt.Errorf("cannot hold %s: a Runtime always listens on loopback, with authentication on", name)
	case "OPENALICE_LAUNCHER", "OPENALICE_TAKEOVER", "OPENALICE_SERVER_MODE", "OPENALICE_SERVER_LOG",
		"OPENALICE_PROJECT", "OPENALICE_INSTANCE", "OPENALICE_PROJECT_ID", "OPENALICE_PROJECT_KEY",
		"OPENALICE_RUNTIME_CONTENT_IDENTITY", "OPENALICE_RUNTIME_EXECUTABLE", "OPENALICE_MACHINE_ID":
		return fmt.Errorf("cannot hold %s: alicectl decides it at each launch", name)
	default:
		return nil
	}
	return fmt.Errorf("cannot hold %s: use the setting %q", name, instead)
}

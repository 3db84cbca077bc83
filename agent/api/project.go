package api

import "strings"

// The machine and the project that exist without being registered.
const (
	LocalMachine   = "local"
	DefaultProject = "default"
)

// Methods about a machine's projects and their settings.
const (
	MethodProjects      Method[None, []Project]               = "project.list"
	MethodCreateProject Method[CreateParams, Project]         = "project.create"
	MethodRemoveProject Method[RemoveParams, Project]         = "project.remove"
	MethodShowSettings  Method[SettingsScope, Settings]       = "config.show"
	MethodChangeSetting Method[SettingChange, SettingChanged] = "config.change"
)

// MethodLaunchedHomes lists the homes that have been started on a machine and still exist. It needs no config.json.
const MethodLaunchedHomes Method[None, []Project] = "project.launched"

// Pair names a project by its machine's key and its own.
type Pair struct {
	Machine string `json:"machine"`
	Project string `json:"project"`
}

func (p Pair) String() string { return p.Machine + "/" + p.Project }

// Selection is how the user named a project on one machine. Paths are the
// machine's own: absolute, or beginning with ~.
type Selection struct {
	// Project and Home are the values of --project and --home.
	Project string `json:"project,omitempty"`
	Home    string `json:"home,omitempty"`
	// Implied says that Project is the Default's, or the fallback, and no flag.
	Implied bool `json:"implied,omitempty"`
	// Exact says that the selection was made elsewhere, so the agent's own
	// environment may neither choose the project nor outrank a stored home.
	Exact bool `json:"exact,omitempty"`
}

// Overrides are launch values given as flags.
type Overrides struct {
	Port         int          `json:"port,omitempty"`
	AppDir       string       `json:"appDir,omitempty"`
	Provider     ProviderKind `json:"provider,omitempty"`
	UpdateChecks *bool        `json:"updateChecks,omitempty"`
}

// ProviderKind says what runs behind a Guardian.
type ProviderKind string

// The providers that can be started. A status may also report "docker", "electron" or "remote".
const (
	ProviderSource  ProviderKind = "source"
	ProviderBundle  ProviderKind = "bundle"
	ProviderBun     ProviderKind = "bun"
	ProviderCommand ProviderKind = "command"
	ProviderBuiltin ProviderKind = "builtin"
	ProviderUnknown ProviderKind = "unknown"
)

// IsOpenAlice reports whether the provider starts OpenAlice's own Guardian.
func (k ProviderKind) IsOpenAlice() bool {
	return k == ProviderSource || k == ProviderBundle || k == ProviderBun
}

// IsOurs reports whether the provider starts our Guardian.
func (k ProviderKind) IsOurs() bool { return k == ProviderCommand || k == ProviderBuiltin }

// Product is what a home was made for.
type Product string

// The products. Nano never trades.
const (
	ProductTrader Product = "trader"
	ProductNano   Product = "nano"
)

// Project is a registered project. Its port is the one in config.json, and not the one in use.
type Project struct {
	ID            string  `json:"id"`
	Key           string  `json:"key"`
	DisplayName   string  `json:"displayName"`
	Home          string  `json:"home"`
	Port          int     `json:"port"`
	PortAutomatic bool    `json:"portAutomatic"`
	Product       Product `json:"product"`
	// Available says that the home exists.
	Available bool `json:"available"`
	// Launched says that this machine's agent has started or stopped its Runtime.
	Launched bool `json:"launched"`
	// HasRun says, in a listing, that OpenAlice has run in the home, whoever started it.
	HasRun bool `json:"hasRun,omitempty"`
	// Unused marks the default project, which every machine has, while nothing has ever run or been stored in it.
	Unused bool `json:"unused,omitempty"`
	// Role is set in a listing for a standby or a retired project.
	Role RoleName `json:"role,omitempty"`
	// HomeID is the same for one directory of one Host, however it is reached. It is empty if the home is missing.
	HomeID string `json:"homeId,omitempty"`
}

// Selection selects exactly the project that was listed, whatever the environment says.
func (p Project) Selection() Selection { return Selection{Project: p.Key, Home: p.Home, Exact: true} }

// CreateParams describes a project to register. An empty Home is
// ~/.openalice-KEY, and an empty Product is trader.
type CreateParams struct {
	Key          string  `json:"key"`
	Home         string  `json:"home,omitempty"`
	Product      Product `json:"product,omitempty"`
	RequireEmpty bool    `json:"requireEmpty,omitempty"`
}

// RemoveParams names a project to unregister. Its home stays.
type RemoveParams struct {
	Key string `json:"key"`
}

// Layer is where a launch value came from. Later layers in this list win.
type Layer string

// The layers, by OpenAlice's names.
const (
	LayerDefault     Layer = "default"
	LayerDerived     Layer = "derived"
	LayerInstalled   Layer = "installed-runtime"
	LayerMachine     Layer = "machine-config"
	LayerProject     Layer = "project-config"
	LayerEnvironment Layer = "environment"
	LayerFlag        Layer = "cli-flag"
)

// Source is the provenance of one value.
type Source struct {
	Layer Layer `json:"source"`
	// Origin is the flag, the variable, or the field and its file, in words
	// that fit after "set by".
	Origin string `json:"origin,omitempty"`
}

// SettingsScope chooses the settings of one project, or the machine's defaults.
type SettingsScope struct {
	Selection Selection `json:"selection"`
	Overrides Overrides `json:"overrides"`
	Defaults  bool      `json:"defaults,omitempty"`
}

// SettingChange sets one setting, or removes it if Value is nil.
type SettingChange struct {
	SettingsScope
	Key   string  `json:"key"`
	Value *string `json:"value"`
}

// SettingChanged says where a setting was changed. It has no value, which could be a secret.
type SettingChanged struct {
	File string `json:"file"`
	// Project is empty for the machine's defaults.
	Project string `json:"project,omitempty"`
	Key     string `json:"key"`
	// PendingIn lists the running projects that get the change only when they restart.
	PendingIn []string `json:"pendingIn,omitempty"`
}

// Settings are the values in force in one scope.
type Settings struct {
	File string `json:"file"`
	// Project is empty for the machine's defaults.
	Project string    `json:"project,omitempty"`
	Values  []Setting `json:"settings"`
}

// Setting is one value in force, as text. That of a secret is never sent.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	Source
	// Pending says that the running Runtime gets this value only when it restarts.
	Pending bool `json:"pending,omitempty"`
}

// IsSecret is true of every env.NAME setting but those that set the trading mode.
func (s Setting) IsSecret() bool {
	name, isVariable := strings.CutPrefix(s.Key, "env.")
	return isVariable && !IsModeVariable(name)
}

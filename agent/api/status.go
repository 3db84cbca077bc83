package api

import (
	"net/url"
	"slices"
	"strconv"
)

// Class is the one word that says what a Runtime is doing.
type Class string

// The classes, by OpenAlice's names.
const (
	ClassAbsent         Class = "absent"
	ClassStarting       Class = "starting"
	ClassRunning        Class = "running"
	ClassStopping       Class = "stopping"
	ClassUnhealthy      Class = "unhealthy"
	ClassIncompatible   Class = "incompatible"
	ClassOwnedElsewhere Class = "owned_elsewhere"
)

// States of a component.
const (
	ComponentStarting = "starting"
	ComponentReady    = "ready"
	ComponentOffline  = "offline"
	ComponentDisabled = "disabled"
	ComponentStopping = "stopping"
)

// SurfaceCLI is the surface of a Runtime that either CLI started, as opposed
// to a development server or the desktop app.
const SurfaceCLI = "cli-server"

// SurfaceWork is the surface of our own work on a stopped home, such as a backup.
const SurfaceWork = "alicectl"

// Modes of a Runtime.
const (
	ModeDetached   = "detached"
	ModeForeground = "foreground"
)

// Unknown stands for a word or a version that was not reported.
const Unknown = "unknown"

// Status is OpenAlice's normalized status. A Guardian sends the same shape without Class.
type Status struct {
	Protocol          int                         `json:"protocol"`
	Control           Control                     `json:"control"`
	Class             Class                       `json:"class,omitempty"`
	ProductVersion    string                      `json:"productVersion"`
	RuntimeVersion    string                      `json:"runtimeVersion"`
	State             string                      `json:"state"`
	Home              string                      `json:"home"`
	AliceProject      Identity                    `json:"aliceProject"`
	Owner             *Owner                      `json:"owner"`
	Endpoints         Endpoints                   `json:"endpoints"`
	Provider          Provider                    `json:"provider"`
	PendingActivation *PendingActivation          `json:"pendingActivation"`
	UptimeSeconds     *int64                      `json:"uptimeSeconds"`
	Components        Components[string]          `json:"components"`
	ComponentDetail   Components[ComponentDetail] `json:"componentDetail"`
	Capabilities      []string                    `json:"capabilities"`
	Detail            string                      `json:"detail,omitempty"`
	// Trading is ours. No Guardian sends it.
	Trading *Trading `json:"trading,omitempty"`
	// Crash is ours too. It is set for an absent Runtime whose last run ended without being asked to.
	Crash *RunEnd `json:"crash,omitempty"`
	// PendingSettings is ours too: the keys of the settings that the running Runtime does not have yet.
	PendingSettings []string `json:"pendingSettings,omitempty"`
	// Guard is ours too.
	Guard *Guard `json:"guard,omitempty"`
	// Backup is ours too.
	Backup *BackupStatus `json:"backup,omitempty"`
	// Release is ours too. It is nil for a project that has not run OpenAlice.
	Release *ProjectRelease `json:"release,omitempty"`
}

// Control describes a Guardian's control socket.
type Control struct {
	APIVersion          int      `json:"apiVersion"`
	MinClientAPIVersion int      `json:"minClientApiVersion"`
	Capabilities        []string `json:"capabilities"`
}

// Identity names an AliceProject.
type Identity struct {
	ID          string  `json:"id"`
	Key         string  `json:"key"`
	DisplayName string  `json:"displayName"`
	Home        string  `json:"home"`
	AppRoot     *string `json:"appRoot"`
}

// Owner is the process that holds a home.
type Owner struct {
	Surface    string  `json:"surface"`
	PID        int     `json:"pid"`
	InstanceID string  `json:"instanceId,omitempty"`
	StartedAt  *string `json:"startedAt"`
	LaunchRoot string  `json:"launchRoot,omitempty"`
	Mode       string  `json:"mode,omitempty"`
}

// Endpoints are a Runtime's public addresses, on its machine's loopback.
type Endpoints struct {
	Web string `json:"web,omitempty"`
}

// WebPort is the port of the Web endpoint, or 0 unless that is plain HTTP on 127.0.0.1.
func (e Endpoints) WebPort() int {
	parsed, err := url.Parse(e.Web)
	if err != nil || parsed.Scheme != "http" || parsed.Hostname() != "127.0.0.1" || parsed.User != nil {
		return 0
	}
	if parsed.Port() == "" {
		return 80
	}
	port, err := strconv.ParseUint(parsed.Port(), 10, 16)
	if err != nil {
		return 0
	}
	return int(port)
}

// LoopbackURL is the address of a Web endpoint on port.
func LoopbackURL(port int) string { return "http://127.0.0.1:" + strconv.Itoa(port) }

// Provider says what a Runtime was started from.
type Provider struct {
	Kind            ProviderKind `json:"kind"`
	Root            string       `json:"root,omitempty"`
	ContentIdentity string       `json:"contentIdentity,omitempty"`
}

// PendingActivation is an installed release that is not the one running.
type PendingActivation struct {
	ProductVersion  string `json:"productVersion"`
	RestartRequired bool   `json:"restartRequired"`
	Reason          string `json:"reason,omitempty"`
}

// Components holds one value for each component that a Guardian reports.
type Components[T any] struct {
	Alice     T `json:"alice,omitzero"`
	UTA       T `json:"uta,omitzero"`
	Connector T `json:"connector,omitzero"`
}

// ComponentDetail is the state of one of a Guardian's children.
type ComponentDetail struct {
	State    string `json:"state"`
	PID      int    `json:"pid,omitempty"`
	Required *bool  `json:"required,omitempty"`
	Detail   string `json:"detail,omitempty"`
}

// Surface is the owner's surface, or "" without an owner.
func (s Status) Surface() string {
	if s.Owner == nil {
		return ""
	}
	return s.Owner.Surface
}

// Can reports whether the owner advertises an optional control method.
func (s Status) Can(method string) bool { return slices.Contains(s.Capabilities, method) }

package api

import (
	"time"

	"alicectl/agent/api/fault"
)

// Methods about a project's Runtime.
const (
	MethodStatus  Method[StatusParams, StatusResult] = "runtime.status"
	MethodUp      Method[StartParams, Started]       = "runtime.up"
	MethodDown    Method[StopParams, Stopped]        = "runtime.down"
	MethodRestart Method[StartParams, Restarted]     = "runtime.restart"
	// MethodDryRun says what MethodUp would do, and changes nothing.
	MethodDryRun Method[StartParams, DryRun] = "runtime.rehearse"
	// MethodRun lasts as long as the Runtime does, and ends it when the origin hangs up.
	MethodRun Method[StartParams, Ran] = "runtime.run"
)

// How long each method waits unless it is told otherwise, and the most that it may be told.
const (
	DefaultStatusWait = 2 * time.Second
	DefaultStartWait  = 120 * time.Second
	DefaultStopWait   = 15 * time.Second
	MaxWait           = 600 * time.Second
)

// StatusParams asks what a project's Runtime is doing.
type StatusParams struct {
	Selection Selection     `json:"selection"`
	Wait      time.Duration `json:"waitNanos,omitempty"`
}

// StatusResult is a status with what might be done about it.
type StatusResult struct {
	Status Status       `json:"status"`
	Advice fault.Advice `json:"advice,omitzero"`
	// Service is nil unless one of ours is installed.
	Service *Supervision `json:"service,omitempty"`
	// Fault is why the Runtime is unsafe to trade with, whatever its class.
	Fault *fault.Error `json:"fault,omitempty"`
}

// StartParams asks for a project's Runtime to be started.
type StartParams struct {
	Selection Selection     `json:"selection"`
	Overrides Overrides     `json:"overrides"`
	Wait      time.Duration `json:"waitNanos,omitempty"`
	Log       string        `json:"log,omitempty"`
	Rebuild   bool          `json:"rebuild,omitempty"`
	// SkipPrepare fails instead of running the prepare setting.
	SkipPrepare bool `json:"skipPrepare,omitempty"`
	// Takeover ends whatever holds the home and is not a healthy Runtime of either CLI.
	Takeover bool `json:"takeover,omitempty"`
	// Force lets a restart end a Runtime that does not stop when asked.
	Force bool `json:"force,omitempty"`
	// OnlyIfActive makes a restart fail rather than start a Runtime that someone has stopped since it was planned.
	OnlyIfActive bool `json:"onlyIfActive,omitempty"`
	// Idle is for a restart.
	Idle Idle `json:"idle,omitzero"`
}

// Outcome says whether a start had anything to do.
type Outcome string

// The outcomes of a start.
const (
	OutcomeStarted        Outcome = "started"
	OutcomeAlreadyRunning Outcome = "already-running"
)

// Started describes a Runtime that is ready.
type Started struct {
	Outcome  Outcome `json:"outcome"`
	Mode     string  `json:"mode"`
	AppDir   *string `json:"appDir"`
	HomeRoot string  `json:"homeRoot"`
	LogPath  *string `json:"logPath"`
	Status   Status  `json:"status"`
}

// DryRun is what a start would do, in words, or why it would fail.
type DryRun struct {
	Status  Status       `json:"status"`
	Actions []string     `json:"actions"`
	Blocker *fault.Error `json:"blocker,omitempty"`
}

// StopParams asks for a project's Runtime to be stopped.
type StopParams struct {
	Selection Selection     `json:"selection"`
	Wait      time.Duration `json:"waitNanos,omitempty"`
	// Force ends a Runtime that does not answer, or does not stop in time.
	Force bool `json:"force,omitempty"`
	// Planned is set for a stop that is a step of something else, such as a transfer. A plain down never waits.
	Planned *Idle `json:"planned,omitempty"`
}

// Stopped is the status after a stop. Stopped is false if nothing was running.
type Stopped struct {
	Stopped bool   `json:"stopped"`
	Status  Status `json:"status"`
}

// Outcome sums the stop up.
func (s Stopped) Outcome() string {
	if s.Stopped {
		return "stopped"
	}
	return "not running"
}

// Restarted is a start, and whether a Runtime was stopped for it.
type Restarted struct {
	Stopped bool    `json:"stopped"`
	Runtime Started `json:"runtime"`
}

// Outcome sums the restart up.
func (r Restarted) Outcome() string {
	if r.Stopped {
		return "restarted"
	}
	return string(r.Runtime.Outcome)
}

// Ran says how a foreground Runtime ended.
type Ran struct {
	// ExitStatus is the Guardian's, or 0 if the origin hung up or it was already running.
	ExitStatus int `json:"exitStatus"`
}

// PrepareLimit bounds the prepare setting, which --wait does not cover.
const PrepareLimit = 30 * time.Minute

// UTAWait is how long UTA is given to start. OpenAlice's Guardian allows it 15 s, after 8 s for the old one to exit.
const UTAWait = 30 * time.Second

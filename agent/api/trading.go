package api

import (
	"slices"
	"strings"
	"time"
)

// MethodSetMode sets OpenAlice's trading mode, and returns once the Runtime, if there is one, confirms it.
const MethodSetMode Method[ModeParams, ModeSet] = "trading.mode"

// ModeVariable outranks the mode in OpenAlice's own file.
const ModeVariable = "OPENALICE_TRADING_MODE"

// LiteVariables force lite, unless ModeVariable is set.
func LiteVariables() []string { return []string{"OPENALICE_LITE_MODE", "OPENALICE_UTA_DISABLED"} }

// IsModeVariable reports whether a variable sets the mode. The value of such a variable is no secret.
func IsModeVariable(name string) bool {
	return name == ModeVariable || slices.Contains(LiteVariables(), name)
}

// TradingMode is how much OpenAlice may do at a broker.
type TradingMode string

// The modes, from the lowest to the highest, and the one for a mode that cannot be read.
const (
	// TradingLite does not connect to a broker.
	TradingLite TradingMode = "lite"
	// TradingReadonly reads accounts, and refuses to place, change or cancel an order.
	TradingReadonly TradingMode = "readonly"
	TradingPro      TradingMode = "pro"
	TradingUnknown  TradingMode = Unknown
)

// TradingModes lists the modes from the lowest to the highest.
func TradingModes() []TradingMode { return []TradingMode{TradingLite, TradingReadonly, TradingPro} }

// ParseTradingMode reads a mode as OpenAlice reads ModeVariable.
func ParseTradingMode(text string) (TradingMode, bool) {
	mode := TradingMode(strings.ToLower(strings.TrimSpace(text)))
	if !slices.Contains(TradingModes(), mode) {
		return "", false
	}
	return mode, true
}

// Above reports whether m allows more than other. A mode that is not known may be the highest, and counts as that.
func (m TradingMode) Above(other TradingMode) bool { return m.rank() > other.rank() }

func (m TradingMode) rank() int {
	if rank := slices.Index(TradingModes(), m); rank >= 0 {
		return rank
	}
	return len(TradingModes()) - 1
}

// ModeSource says what decides the mode.
type ModeSource string

// The sources, by OpenAlice's names but for the last.
const (
	ModeFromVariable ModeSource = "env"
	ModeFromFile     ModeSource = "config"
	// ModeAutomatic is pro for a home with an account, and lite for one with none.
	ModeAutomatic ModeSource = "auto"
	// ModeFromProduct is for a Runtime that cannot trade at all, such as the built-in one.
	ModeFromProduct ModeSource = "product"
)

// TradingState says whether a project trades.
type TradingState string

// The states of trading.
const (
	// TradingOff is a project that is stopped on request, or in lite.
	TradingOff   TradingState = "off"
	TradingReady TradingState = "ready"
	// TradingDegraded has an enabled account that is missing or failing.
	TradingDegraded TradingState = "degraded"
	// TradingDown should trade, and its UTA does not answer.
	TradingDown         TradingState = "down"
	TradingStateUnknown TradingState = Unknown
)

// Trading is what a project does at its brokers. It holds counts and names, and never an order, a prompt or a secret.
type Trading struct {
	Mode       TradingMode `json:"mode"`
	ModeSource ModeSource  `json:"modeSource,omitempty"`
	// ModeSetBy is the variable, file or reason behind the mode, in words.
	ModeSetBy string       `json:"modeSetBy,omitempty"`
	State     TradingState `json:"state"`
	// Detail says why the State is degraded, down or unknown.
	Detail   string           `json:"detail,omitempty"`
	Accounts []TradingAccount `json:"accounts"`
	Role     Role             `json:"role,omitzero"`

	// Each count is nil if it could not be read.
	StagedOrders *int `json:"stagedOrders"`
	// PendingOrders await approval, or are being sent.
	PendingOrders *int `json:"pendingOrders"`
	RunningTasks  *int `json:"runningTasks"`
	// NextIssue is nil if none is scheduled, or the schedule could not be read.
	NextIssue *DueIssue `json:"nextIssue"`
}

// AccountHealth is how one broker account is doing.
type AccountHealth string

// The first three are OpenAlice's.
const (
	AccountHealthy  AccountHealth = "healthy"
	AccountDegraded AccountHealth = "degraded"
	AccountOffline  AccountHealth = "offline"
	// AccountMissing is enabled, and UTA has not loaded it.
	AccountMissing AccountHealth = "missing"
	// AccountOff is disabled, or belongs to a project whose trading is off.
	AccountOff     AccountHealth = "off"
	AccountUnknown AccountHealth = Unknown
)

// TradingAccount is one broker account of a project.
type TradingAccount struct {
	// ID is the same in every copy of a home. For most brokers it is a hash of the API key.
	ID    string `json:"id"`
	Label string `json:"label,omitempty"`
	// Preset is OpenAlice's name for the kind of broker.
	Preset  string        `json:"preset,omitempty"`
	Enabled bool          `json:"enabled"`
	Health  AccountHealth `json:"health"`
	// LocalGateway is set for an IBKR account whose gateway is on loopback. On another host, the same ID may be another account.
	LocalGateway bool `json:"localGateway,omitempty"`
	// NumberHash is a hash of an IBKR account's number, if the user has given one.
	NumberHash string `json:"numberHash,omitempty"`
}

// DueIssue is a scheduled Issue and its next run.
type DueIssue struct {
	Workspace string `json:"workspace"`
	ID        string `json:"id"`
	DueAt     string `json:"dueAt"`
}

// DefaultIdleWait is how long a planned stop waits for orders and tasks to clear.
const DefaultIdleWait = 30 * time.Second

// Idle says how a planned stop treats staged orders, pending orders and running tasks.
type Idle struct {
	// Wait is how long they may take to clear. Nil is DefaultIdleWait.
	Wait *time.Duration `json:"waitNanos,omitempty"`
	// Interrupt goes ahead without waiting. Otherwise the stop fails with ENOTIDLE if they have not cleared.
	Interrupt bool `json:"interrupt,omitempty"`
}

// Limit is the longest that the stop waits.
func (i Idle) Limit() time.Duration {
	if i.Wait == nil {
		return DefaultIdleWait
	}
	return *i.Wait
}

// ModeParams asks for a trading mode.
type ModeParams struct {
	Selection Selection   `json:"selection"`
	Mode      TradingMode `json:"mode"`
	// OnlyLower leaves a project alone that is in a lower mode already, as a change to the whole fleet must.
	OnlyLower bool `json:"onlyLower,omitempty"`
	// Idle is for a change to a higher mode. A lower one never waits.
	Idle Idle `json:"idle,omitzero"`
}

// ModeOutcome says what it took to put a mode in force.
type ModeOutcome string

// The outcomes of a change of mode.
const (
	ModeUnchanged ModeOutcome = "unchanged"
	// ModeSaved is for a stopped project, and ModeConfirmed for one that went on running.
	ModeSaved     ModeOutcome = "saved"
	ModeConfirmed ModeOutcome = "confirmed"
	ModeRestarted ModeOutcome = "restarted"
	// ModeStopped is for a project that could be brought to a lower mode in no other way.
	ModeStopped ModeOutcome = "stopped"
)

// ModeSet is a project after a change of mode.
type ModeSet struct {
	Outcome  ModeOutcome `json:"outcome"`
	Previous TradingMode `json:"previous"`
	Mode     TradingMode `json:"mode"`
	// Home is the project's.
	Home string `json:"home,omitempty"`
}

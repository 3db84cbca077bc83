package health

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"alicectl/agent/api"
)

// Condition is a state with its health, and for a project its trading.
type Condition struct {
	State   State            `json:"state"`
	Health  Level            `json:"health,omitempty"`
	Mode    api.TradingMode  `json:"mode,omitempty"`
	Trading api.TradingState `json:"trading,omitempty"`
	// Clash says that another project trades on one of its accounts.
	Clash bool `json:"clash,omitempty"`
	// AtRisk says that nothing keeps another from doing so.
	AtRisk bool `json:"atRisk,omitempty"`
	// Standby says that its trading is off until it is promoted.
	Standby bool `json:"standby,omitempty"`
}

// String is the condition as people read it.
func (c Condition) String() string {
	text := c.State.Word()
	if c.Health != Unchecked {
		text += ", " + string(c.Health)
	}
	// Of a project that is not running, it is no news that its trading cannot be read.
	if c.Trading != "" && (c.State == Running || c.Trading != api.TradingStateUnknown) {
		text += ", trading " + Trading{Mode: c.Mode, State: c.Trading, Clash: c.Clash, AtRisk: c.AtRisk, Standby: c.Standby}.String()
	}
	return text
}

// Change is one change in a machine or a project.
type Change struct {
	SchemaVersion int `json:"schemaVersion"`
	// ID is the same wherever and however often the change is reported.
	ID      string     `json:"id"`
	At      string     `json:"at"`
	Kind    ChangeKind `json:"kind"`
	Machine string     `json:"machine"`
	// Project is empty for a change in the machine itself.
	Project string `json:"project,omitempty"`
	Condition
	// Previous is nil for what was not known before.
	Previous *Condition `json:"previous"`
	// Detail comes from the machine, and may be any text.
	Detail string `json:"detail,omitempty"`
	// Text sums the change up, from keys and our own words only.
	Text string `json:"text"`
	// Held says that what holds the home is our own work, such as a backup.
	Held bool `json:"-"`
}

// ChangeKind says what sort of news a Change is.
type ChangeKind string

// The kinds of Change.
const (
	// KindInitial is how things stood at the first reading.
	KindInitial ChangeKind = "initial"
	KindChanged ChangeKind = "changed"
	// KindRestarted is a Runtime that is running at two readings, as different processes.
	KindRestarted ChangeKind = "restarted"
)

// Observation is a project at one reading.
type Observation struct {
	Condition
	Status api.Status
}

// Compare is the change between two readings of a project, if there is one. The caller names the project and stamps the change.
func Compare(before, after Observation) (change Change, changed bool) {
	change = Change{Kind: KindChanged, Condition: after.Condition, Previous: &before.Condition}
	if after.Condition != before.Condition {
		return change, true
	}
	change.Kind = KindRestarted
	return change, after.State == Running && areDifferentRuns(before.Status, after.Status)
}

func areDifferentRuns(a, b api.Status) bool {
	if a.Owner == nil || b.Owner == nil {
		return false
	}
	return a.Owner.PID != b.Owner.PID || a.Owner.InstanceID != b.Owner.InstanceID ||
		a.ComponentDetail.Alice.PID != b.ComponentDetail.Alice.PID
}

// Stamped is the change with its time, text and id filled in.
func (c Change) Stamped(at time.Time) Change {
	c.SchemaVersion = 1
	c.At = api.Timestamp(at)
	c.Text = fmt.Sprintf("%s is %s", c.subject(), c.Condition)
	switch {
	case c.Kind == KindRestarted:
		c.Text += " (it has restarted)"
	case c.Previous != nil:
		c.Text += fmt.Sprintf(" (was %s)", c.Previous)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d\x00%s", at.UnixNano(), c.Text))
	c.ID = hex.EncodeToString(sum[:8])
	return c
}

// subject names what changed. A project's key comes from its machine, and a chat service would act on markup in it.
func (c Change) subject() string {
	const keyCharacters, longestKey = "abcdefghijklmnopqrstuvwxyz0123456789_-", 32
	switch {
	case c.Project == "":
		return c.Machine
	case strings.Trim(c.Project, keyCharacters) != "" || len(c.Project) > longestKey:
		return c.Machine + "/?"
	default:
		return c.Machine + "/" + c.Project
	}
}

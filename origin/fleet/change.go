package fleet

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/probe"
	"alicectl/registry"
)

// Condition is a state with its health.
type Condition struct {
	State  State        `json:"state"`
	Health probe.Health `json:"health,omitempty"`
}

func (c Condition) String() string {
	if c.Health == probe.Unchecked {
		return string(c.State)
	}
	return fmt.Sprintf("%s, %s", c.State, c.Health)
}

// Change is one change in a machine or a project.
type Change struct {
	SchemaVersion int `json:"schemaVersion"`
	// ID is the same wherever and however often the change is told.
	ID      string     `json:"id"`
	At      string     `json:"at"`
	Kind    ChangeKind `json:"kind"`
	Machine string     `json:"machine"`
	// Project is empty for a change in the machine itself.
	Project string `json:"project,omitempty"`
	Condition
	// Previous is nil for what was not known before.
	Previous *Condition `json:"previous"`
	// Detail is the machine's own account, and may be any text.
	Detail string `json:"detail,omitempty"`
	// Text sums the change up, from keys and our own words only.
	Text string `json:"text"`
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

// subject is what changed.
func (c Change) subject() string {
	switch {
	case c.Project == "":
		return c.Machine
	case !registry.ValidKey(c.Project): // a chat service would act on markup in it
		return c.Machine + "/?"
	default:
		return c.Machine + "/" + c.Project
	}
}

func (c Change) sealed(at time.Time) Change {
	c.SchemaVersion, c.At = 1, api.Timestamp(at)
	switch c.Text = fmt.Sprintf("%s is %s", c.subject(), c.Condition); {
	case c.Kind == KindRestarted:
		c.Text += " (it has restarted)"
	case c.Previous != nil:
		c.Text += fmt.Sprintf(" (was %s)", c.Previous)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d\x00%s", at.UnixNano(), c.Text))
	c.ID = hex.EncodeToString(sum[:8])
	return c
}

// changesBetween lists the machine's own change first, since it explains the others.
func changesBetween(before, after Machine) []Change {
	var changes []Change
	kind := KindChanged
	if before.ReadAt.IsZero() {
		kind = KindInitial
	}
	// That this computer is there is no news.
	if state := after.State(); state != before.State() && (kind != KindInitial || state != State(origin.ConnectionLocal)) {
		change := Change{Kind: kind, Condition: Condition{State: state}}
		if kind != KindInitial {
			change.Previous = &Condition{State: before.State()}
		}
		if after.Issue != nil && state != StateDisabled {
			change.Detail = after.Issue.Message
		}
		changes = append(changes, change)
	}
	for _, project := range after.Projects {
		if !after.Shows(project) {
			continue
		}
		change := Change{Kind: kind, Project: project.Project.Key, Condition: project.condition(), Detail: project.detail()}
		if earlier, known := before.project(change.Project); known {
			if change.Previous = new(earlier.condition()); change.Condition == *change.Previous {
				if !project.hasRestartedSince(earlier) {
					continue
				}
				change.Kind = KindRestarted
			}
		}
		changes = append(changes, change)
	}
	for _, project := range before.Projects {
		if _, stays := after.project(project.Project.Key); !stays && before.Shows(project) {
			changes = append(changes, Change{Kind: KindChanged, Project: project.Project.Key, Condition: Condition{State: StateRemoved}, Previous: new(project.condition())})
		}
	}
	for i := range changes {
		changes[i].Machine = after.Machine.Key
		changes[i] = changes[i].sealed(after.ReadAt)
	}
	return changes
}

func (p Project) condition() Condition { return Condition{State: p.State, Health: p.Health()} }

func (p Project) detail() string {
	switch {
	case p.State == StateUnknown:
		return ""
	case p.Error != nil:
		return p.Error.Message
	case p.Fault != nil:
		return p.Fault.Message
	default:
		return p.Status.Detail
	}
}

func (p Project) hasRestartedSince(earlier Project) bool {
	now, then := p.Status, earlier.Status
	return p.State == State(api.ClassRunning) && now.Owner != nil && then.Owner != nil &&
		(now.Owner.PID != then.Owner.PID || now.Owner.InstanceID != then.Owner.InstanceID || now.ComponentDetail.Alice.PID != then.ComponentDetail.Alice.PID)
}

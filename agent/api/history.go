package api

import (
	"strings"
	"time"

	"alicectl/agent/api/fault"
)

// MethodHistory lists the changes made on a machine and the events of its projects, oldest first.
const MethodHistory Method[HistoryParams, []HistoryEntry] = "history.list"

// The number of changes listed unless another is asked for, and the most that may be.
const (
	DefaultHistoryLimit = 20
	MaxHistoryLimit     = 5000
)

// HistoryParams narrows the history.
type HistoryParams struct {
	// Selection, if set, keeps the changes of one project.
	Selection   *Selection `json:"selection,omitempty"`
	OperationID string     `json:"operationId,omitempty"`
	// Since, if set, keeps what ended at or after it.
	Since time.Time `json:"since,omitzero"`
	// Limit keeps the newest. Zero is DefaultHistoryLimit or, with Since, MaxHistoryLimit.
	Limit int `json:"limit,omitempty"`
}

// EntryState is what became of a change.
type EntryState string

// The states of a change.
const (
	ChangeRunning EntryState = "running"
	ChangeDone    EntryState = "done"
	ChangeFailed  EntryState = "failed"
	// ChangeUnknown means that there is no result to wait for: the agent was killed, or its disk is full.
	ChangeUnknown EntryState = "unknown"
)

// HistoryEntry is one operation or one event, as the journal has it.
type HistoryEntry struct {
	OperationID string `json:"operationId"`
	Actor       string `json:"actor"`
	Subject
	AcceptedAt time.Time  `json:"acceptedAt"`
	FinishedAt time.Time  `json:"finishedAt,omitzero"`
	State      EntryState `json:"state"`
	// Outcome is a word or two about a change that is done.
	Outcome string       `json:"outcome,omitempty"`
	Error   *fault.Error `json:"error,omitempty"`

	// Event is set for something that no command asked for. It has no Actor, AcceptedAt is its time, and Outcome says what happened.
	Event EventType `json:"event,omitempty"`
	// Earliest is set for an event whose time is not known exactly. It happened between Earliest and AcceptedAt.
	Earliest time.Time `json:"earliest,omitzero"`
	// Log is the last lines of the Runtime's log before an EventAction, redacted.
	Log []string `json:"log,omitempty"`
}

// Subject is what a change did and to what, in words that hold no value of a setting.
type Subject struct {
	Action  string `json:"action"`
	Project string `json:"project,omitempty"`
	Home    string `json:"home,omitempty"`
}

// MaxChosenID bounds an operation id that a user gives, and MaxStepID one to which a machine, a project or a step has been added.
const (
	MaxChosenID = 200
	MaxStepID   = 1000
)

// CheckOperationID refuses an id that would not be safe to show or to store.
func CheckOperationID(id string, longest int) error {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._:/-"
	if id == "" || len(id) > longest || strings.Trim(id, alphabet) != "" {
		return fault.Errorf(fault.CodeUsage, "an operation id must be 1 to %d letters, digits and . _ : / -", longest)
	}
	return nil
}

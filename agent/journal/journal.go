// Package journal records each change that an agent accepts and how it ended,
// so that an operation happens once however often it is sent, and so that a
// user can see who did what. Beside those it keeps the events of package events.
// All the agents of one user share one journal.
package journal

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/logs"
	"alicectl/agent/proc"
	"alicectl/probe"
)

// Journal is the journal in one directory.
type Journal struct{ dir string }

// In is the journal in dir, which need not exist.
func In(dir string) Journal { return Journal{dir: dir} }

// record is one line. An operation has two: one with Accepted, then one with Finished.
type record struct {
	ID       string    `json:"id"`
	At       time.Time `json:"at"`
	Accepted *accepted `json:"accepted,omitempty"`
	Finished *finished `json:"finished,omitempty"`
}

type accepted struct {
	Actor string `json:"actor"`
	api.Subject
	// Fingerprint stands for the request, which may hold a secret.
	Fingerprint  string    `json:"fingerprint"`
	AgentPID     int       `json:"agentPid"`
	AgentStarted time.Time `json:"agentStartedAt"`
	// Untracked says that no marker could be made. Nothing will show when the agent is done, so nobody waits for it.
	Untracked bool `json:"untracked,omitempty"`
}

type finished struct {
	Outcome string          `json:"outcome,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *fault.Error    `json:"error,omitempty"`
	// Notices are the important ones, for a caller whose link was lost before it heard them.
	Notices []api.Event `json:"notices,omitempty"`
}

// Task is a change that is waiting to be done.
type Task struct {
	Request api.Request
	// Setting is whatever else decides what the request means, such as the variables that choose a home.
	Setting string
	Subject api.Subject
	Do      func(api.Watcher) (json.RawMessage, error)
	// Outcome sums up a result for the history.
	Outcome func(json.RawMessage) string
}

// Once does the task, unless its operation is in the journal: then it returns
// the recorded result, waiting for it if need be.
func (j Journal) Once(ctx context.Context, task Task, watch api.Watcher) (json.RawMessage, error) {
	operation := task.Request.Operation
	if operation == nil {
		return nil, fault.Errorf(fault.CodeUsage, "%s is a change, and needs an operation id", task.Request.Method)
	}
	if err := api.CheckOperationID(operation.ID, api.MaxStepID); err != nil {
		return nil, err
	}
	self, _ := proc.Find(os.Getpid())
	ours := accepted{
		Actor: operation.Actor, Subject: task.Subject, Fingerprint: task.fingerprint(), AgentPID: self.PID,
		AgentStarted: self.Started,
	}
	earlier, unmark, err := j.accept(ctx, record{ID: operation.ID, At: time.Now().UTC(), Accepted: &ours})
	defer unmark()
	switch {
	case err != nil && operation.MayRepeat:
		return nil, fault.Errorf(fault.CodeOutcomeUnknown,
			"operation %s may have been done already, and the journal cannot be used to check: %w", operation.ID, err)
	case err != nil:
		// A full disk must not keep anyone from stopping a Runtime.
		watch.Notice(fault.Advice{}, "this change will not be in the history: %v", err)
		return task.Do(watch)
	case earlier != nil && earlier.Fingerprint != ours.Fingerprint:
		return nil, fault.Errorf(fault.CodeOperationConflict, "operation id %s was used at %s for another request (%s)",
			operation.ID, earlier.at.Format(time.RFC3339), earlier.Action).
			WithHint("give each change an id of its own")
	case earlier != nil:
		return j.replay(ctx, *earlier, watch)
	}

	var done finished
	var mu sync.Mutex
	result, failure := task.Do(func(event api.Event) {
		if event.Important {
			mu.Lock()
			defer mu.Unlock()
			done.Notices = append(done.Notices, api.Event{Kind: event.Kind, Text: logs.Redact(event.Text), Advice: event.Advice, Important: true})
		}
		watch.Send(event)
	})
	done.Result = result
	if failure != nil {
		done.Error = fault.Explain(failure)
		// The Runtime's own lines may hold a secret of a form that no redactor knows.
		done.Error.Message, done.Error.Log = logs.Redact(done.Error.Message), nil
	} else {
		done.Outcome = task.Outcome(result)
	}
	if err := j.finish(context.WithoutCancel(ctx), record{ID: operation.ID, At: time.Now().UTC(), Finished: &done}); err != nil {
		watch.Notice(fault.Advice{}, "the result of this change will not be in the history: %v", err)
	}
	return result, failure
}

func (t Task) fingerprint() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", t.Request.Operation.ID, t.Request.Method, t.Request.Params, t.Setting))
	return hex.EncodeToString(sum[:16])
}

func (j Journal) replay(ctx context.Context, op operation, watch api.Watcher) (json.RawMessage, error) {
	if op.finished == nil {
		watch.Stage("waiting for operation %s, which is under way", op.id)
	}
	var failure error
	if err := probe.Until(ctx, func() bool {
		// Checked first, since the agent writes its result before it releases its marker.
		alive := j.isRunning(op.accepted)
		var now *operation
		if now, failure = j.find(ctx, op.id); now != nil {
			op = *now
		}
		return failure != nil || now == nil || op.finished != nil || !alive
	}); err != nil {
		return nil, err
	}
	switch {
	case failure != nil:
		return nil, failure
	case op.finished == nil:
		return nil, fault.Errorf(fault.CodeOutcomeUnknown,
			"operation %s was accepted at %s, and its agent has recorded no result", op.id, op.at.Format(time.RFC3339)).
			WithHint("the operation was not repeated; check the status, and use a new id if you still need the change").
			Try(fault.OnProject("status"))
	}
	watch.Notice(fault.Advice{}, "operation %s finished at %s; this is its result, and nothing was done again", op.id,
		op.finishedAt.Format(time.RFC3339))
	for _, notice := range op.finished.Notices {
		watch.Send(notice)
	}
	if op.finished.Error != nil {
		return nil, op.finished.Error
	}
	return op.finished.Result, nil
}

// History lists the operations and events that keep accepts, oldest first, up to the newest limit of them.
// unrecorded are events that were not in the journal a moment ago.
func (j Journal) History(ctx context.Context, limit int, keep func(api.HistoryEntry) bool, unrecorded ...api.HistoryEntry) ([]api.HistoryEntry, error) {
	operations, err := j.read(ctx, "")
	dropped := map[string]bool{}
	for _, op := range operations {
		if op.finished == nil && !j.isRunning(op.accepted) {
			dropped[op.id] = true
		}
	}
	if len(dropped) > 0 { // or finished since they were read
		operations, err = j.read(ctx, "")
	}
	changes := []api.HistoryEntry{}
	for _, op := range operations {
		change := api.HistoryEntry{OperationID: op.id, Actor: op.Actor, Subject: op.Subject, AcceptedAt: op.at, FinishedAt: op.finishedAt}
		switch {
		case op.finished != nil && op.finished.Error != nil:
			change.State = api.ChangeFailed
			change.Error = &fault.Error{Code: op.finished.Error.Code, Message: op.finished.Error.Message}
		case op.finished != nil:
			change.State, change.Outcome = api.ChangeDone, op.finished.Outcome
		case dropped[op.id]:
			change.State = api.ChangeUnknown
		default:
			change.State = api.ChangeRunning
		}
		if keep(change) {
			changes = append(changes, change)
		}
	}
	events, eventsErr := j.events(unrecorded)
	events = slices.DeleteFunc(events, func(event api.HistoryEntry) bool { return !keep(event) })
	entries := interleave(changes, events)
	return entries[max(len(entries)-limit, 0):], errors.Join(err, eventsErr)
}

// interleave puts the events among the changes by time. The changes keep the journal's order, even if the clock was set back.
func interleave(changes, events []api.HistoryEntry) []api.HistoryEntry {
	slices.SortStableFunc(events, func(a, b api.HistoryEntry) int { return a.AcceptedAt.Compare(b.AcceptedAt) })
	entries := make([]api.HistoryEntry, 0, len(changes)+len(events))
	for _, change := range changes {
		for len(events) > 0 && events[0].AcceptedAt.Before(change.AcceptedAt) {
			entries, events = append(entries, events[0]), events[1:]
		}
		entries = append(entries, change)
	}
	return append(entries, events...)
}

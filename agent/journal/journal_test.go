package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// counter is a change that counts how often it is done.
type counter struct{ atomic.Int32 }

func (c *counter) task(id, params string) Task {
	return Task{
		Request: api.Request{Method: "count", Params: json.RawMessage(params), Operation: &api.Operation{ID: id, Actor: "ada@laptop"}},
		Subject: api.Subject{Action: "count"},
		Do:      func(api.Watcher) (json.RawMessage, error) { return json.Marshal(c.Add(1)) },
		Outcome: func(result json.RawMessage) string { return fmt.Sprintf("counted %.9s", result) },
	}
}

func mustDo(t *testing.T, j Journal, task Task) {
	t.Helper()
	if _, err := j.Once(t.Context(), task, nil); err != nil {
		t.Fatal(err)
	}
}

func history(t *testing.T, j Journal) []api.HistoryEntry {
	t.Helper()
	changes, err := j.History(t.Context(), api.MaxHistoryLimit, func(api.HistoryEntry) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	return changes
}

func TestAnOperationSentByManyAtOnceHappensOnce(t *testing.T) {
	j, c := In(t.TempDir()), new(counter)
	const senders = 10
	var waiting, done sync.WaitGroup
	waiting.Add(senders - 1)
	task := c.task("a", "{}")
	count := task.Do
	task.Do = func(api.Watcher) (json.RawMessage, error) { waiting.Wait(); return count(nil) }
	for range senders {
		done.Go(func() {
			result, err := j.Once(t.Context(), task, func(event api.Event) {
				if event.Kind == api.EventStage {
					waiting.Done()
				}
			})
			if string(result) != "1" || err != nil {
				t.Errorf("got %s, %v", result, err)
			}
		})
	}
	done.Wait()
	if changes := history(t, j); len(changes) != 1 || changes[0].Outcome != "counted 1" || changes[0].Actor != "ada@laptop" {
		t.Errorf("%+v", changes)
	}
	if _, err := j.Once(t.Context(), c.task("a", `{"other":1}`), nil); fault.CodeOf(err) != fault.CodeOperationConflict || c.Load() != 1 {
		t.Errorf("another request under that id: %v", err)
	}
}

func TestAFailureIsAReceiptTooAndHoldsNoSecret(t *testing.T) {
	j, c := In(t.TempDir()), new(counter)
	task := c.task("a", `{"value":"hunter2"}`)
	task.Do = func(api.Watcher) (json.RawMessage, error) {
		failure := fault.Errorf(fault.CodeStart, "attempt %d failed with password=hunter2", c.Add(1))
		failure.Log = []string{"hunter2"}
		return nil, failure
	}
	for range 2 {
		if _, err := j.Once(t.Context(), task, nil); fault.CodeOf(err) != fault.CodeStart || !strings.Contains(err.Error(), "attempt 1") {
			t.Errorf("got %v", err)
		}
	}
	stored, _ := os.ReadFile(j.current())
	if info, _ := os.Stat(j.current()); strings.Contains(string(stored), "hunter2") || info.Mode().Perm() != 0o600 {
		t.Errorf("mode %s: %s", info.Mode(), stored)
	}
}

func TestATornLastLineLosesOnlyItself(t *testing.T) {
	j, c := In(t.TempDir()), new(counter)
	mustDo(t, j, c.task("a", "{}"))
	whole, _ := os.ReadFile(j.current())
	if err := os.WriteFile(j.current(), append(whole, `{"id":"b","at":"2026-`...), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{"c", "a", "c"} {
		mustDo(t, j, c.task(id, "{}"))
	}
	if changes := history(t, j); len(changes) != 2 || changes[1].State != api.ChangeDone || c.Load() != 2 {
		t.Errorf("done %d times: %+v", c.Load(), changes)
	}
}

func TestTheJournalIsBoundedAndKeepsWhatIsRecent(t *testing.T) {
	j, c := In(t.TempDir()), new(counter)
	bulky := func(i int) Task {
		task := c.task(fmt.Sprint("op", i), "{}")
		task.Do = func(api.Watcher) (json.RawMessage, error) {
			c.Add(1)
			return json.Marshal(strings.Repeat("x", generationSize/4))
		}
		return task
	}
	for i := range 14 {
		mustDo(t, j, bulky(i))
	}
	mustDo(t, j, bulky(9)) // in the older generation
	if changes := history(t, j); c.Load() != 14 || len(changes) < 4 || len(changes) > 8 || changes[len(changes)-1].OperationID != "op13" {
		t.Errorf("done %d times, and %d are listed", c.Load(), len(changes))
	}
}

func TestWithoutAJournalOnlyANewOperationGoesAhead(t *testing.T) {
	blocked := filepath.Join(t.TempDir(), "a file")
	if err := os.WriteFile(blocked, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	j, c := In(blocked), new(counter)
	task, notices := c.task("a", "{}"), 0
	if result, err := j.Once(t.Context(), task, func(api.Event) { notices++ }); string(result) != "1" || notices != 1 {
		t.Errorf("got %s, %v, with %d notices", result, err, notices)
	}
	task.Request.Operation.MayRepeat = true
	if _, err := j.Once(t.Context(), task, nil); fault.CodeOf(err) != fault.CodeOutcomeUnknown || c.Load() != 1 {
		t.Errorf("got %v", err)
	}
}

// loseResult does task while the journal takes its acceptance, and not its result.
func loseResult(t *testing.T, j Journal, task Task) {
	t.Helper()
	aside, do := j.current()+".aside", task.Do
	task.Do = func(api.Watcher) (json.RawMessage, error) {
		result, err := do(nil)
		return result, errors.Join(err, os.Rename(j.current(), aside), os.Mkdir(j.current(), 0o700))
	}
	mustDo(t, j, task)
	if err := errors.Join(os.Remove(j.current()), os.Rename(aside, j.current())); err != nil {
		t.Fatal(err)
	}
}

// The agent of a kept link or a relay lives on, and is this very process here.
func TestAResultThatCouldNotBeRecordedIsNotWaitedFor(t *testing.T) {
	for name, meanwhile := range map[string]api.EntryState{"marked": api.ChangeRunning, "no room for a marker": api.ChangeUnknown} {
		t.Run(name, func(t *testing.T) {
			j, c := In(t.TempDir()), new(counter)
			if meanwhile == api.ChangeUnknown {
				if err := os.WriteFile(j.markers(), nil, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			task := c.task("a", "{}")
			count := task.Do
			task.Do = func(api.Watcher) (json.RawMessage, error) {
				if changes := history(t, j); changes[0].State != meanwhile {
					t.Errorf("while it is done: %+v", changes)
				}
				return count(nil)
			}
			loseResult(t, j, task)
			if changes := history(t, j); changes[0].State != api.ChangeUnknown {
				t.Fatalf("afterwards: %+v", changes)
			}
			if _, err := j.Once(t.Context(), task, nil); fault.CodeOf(err) != fault.CodeOutcomeUnknown || c.Load() != 1 {
				t.Errorf("done %d times, and then: %v", c.Load(), err)
			}
		})
	}
}

func TestAKilledAgentsMarkerIsClearedAway(t *testing.T) {
	j, c := In(t.TempDir()), new(counter)
	mustDo(t, j, c.task("a", "{}"))
	if err := os.WriteFile(filepath.Join(j.markers(), "of a killed agent"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	mustDo(t, j, c.task("b", "{}"))
	if left, err := os.ReadDir(j.markers()); len(left) > 0 || err != nil {
		t.Errorf("left %v, %v", left, err)
	}
}

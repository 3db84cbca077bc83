package journal

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"alicectl/agent/api"
)

// FuzzDamagedJournal checks that, whatever a crash left in the file, a new
// operation is done once and the history of the others does not change.
func FuzzDamagedJournal(f *testing.F) {
	const begun = `{"id":"a","at":"2026-01-01T00:00:00Z","accepted":{"actor":"ada","action":"up","fingerprint":"f","agentPid":0}}` + "\n"
	f.Add([]byte(begun + `{"id":"a","finished":{"outcome":"started","result":{}}}` + "\n"))
	f.Add([]byte(begun + `{"id":"a","finished":{"error":{"code":"E","message":"m"}}}` + "\n\x00\x00" + begun[:40]))
	j := In(f.TempDir())
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(j.current(), content, 0o600); err != nil {
			t.Fatal(err)
		}
		outline := func() (lines []string) {
			changes, err := j.History(t.Context(), api.MaxHistoryLimit, func(api.HistoryEntry) bool { return true })
			if err != nil {
				t.Fatal(err)
			}
			for _, change := range changes {
				lines = append(lines, change.OperationID+" "+change.Outcome)
			}
			return lines
		}
		const id = "never-drawn-7c1f0e9b"
		before, times := outline(), 0
		task := Task{
			Request: api.Request{Method: "count", Operation: &api.Operation{ID: id}},
			Do:      func(api.Watcher) (json.RawMessage, error) { times++; return json.Marshal(times) },
			Outcome: func(json.RawMessage) string { return "counted" },
		}
		if known, _ := j.find(t.Context(), id); known != nil {
			return
		}
		for range 2 {
			if result, err := j.Once(t.Context(), task, nil); err != nil || string(result) != "1" {
				t.Fatalf("after %q: %s, %v", content, result, err)
			}
		}
		if after := outline(); !slices.Equal(after, append(before, id+" counted")) {
			t.Fatalf("after %q the history %q became %q", content, before, after)
		}
	})
}

package events

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/logs"
)

// FuzzLog reads any log twice, with the State saved in between. Each event is found once, is short, and has no secret.
func FuzzLog(f *testing.F) {
	const secret = "s3cret-value-of-a-setting"
	f.Add("[guardian/prod] starting\n[guardian/prod] mode → pro (config)\n[guardian/prod] Control → x\n[guardian/prod] Alice ready\n" +
		`{"ts":"2026-01-02T02:00:00.000Z"}` + "\n[guardian/prod] UTA exited unexpectedly (code=1, signal=null)\n[guardian/prod] UTA ready\n" +
		"[guardian/prod] trading mode lite\n[guardian/prod] fatal: " + secret + "\n[guardian/prod] shutting down\n")
	f.Add("2026-01-02T02:00:00Z [guardian] serving /h\n2026-01-02T02:00:01Z [guardian] warning: the command Runtime exited; restart 1\n")
	f.Add("[guardian] trading mode PRO\n[guardian] warning: the " + strings.Repeat("long ", 200) + "; restart 1\n")
	f.Add("9999-12-31T23:59:59-01:00 [guardian] Alice exited unexpectedly (code=1)\n")
	path, secrets := filepath.Join(f.TempDir(), "server.log"), logs.SecretsOf([]string{"KEY=" + secret}, []string{"KEY"})
	f.Fuzz(func(t *testing.T, text string) {
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), os.Chtimes(path, clock("03:00"), clock("03:00"))); err != nil {
			t.Fatal(err)
		}
		read := func(state State) State {
			tracker := NewTracker(state, api.Subject{Home: "/h"}, clock("04:00"))
			log, err := logs.ReadGuardian(t.Context(), path, state.Bookmark, 1<<20, secrets)
			tracker.Read(Evidence{Log: log, Gone: true})
			saved, saveErr := json.Marshal(tracker.State)
			var loaded State
			if err != nil || saveErr != nil || json.Unmarshal(saved, &loaded) != nil || strings.Contains(string(saved), secret) {
				t.Fatalf("%v, %v: %+v", err, saveErr, tracker.State)
			}
			return loaded
		}
		state := read(State{ReadAt: clock("01:00"), Running: true, Mode: api.TradingReadonly})
		ids := map[string]bool{}
		for _, event := range state.Unrecorded {
			if ids[event.OperationID] || len([]rune(event.Outcome)) > 400 || event.AcceptedAt.After(clock("04:01")) {
				t.Fatalf("%+v is repeated, too long, or yet to come", event)
			}
			ids[event.OperationID] = true
		}
		if state.Running || !slices.Contains(api.TradingModes(), state.Mode) {
			t.Fatalf("a project that is gone has the state %+v", state)
		}
		state.ReadAt, state.Unrecorded = clock("04:00"), nil
		if again := read(state).Unrecorded; len(again) > 0 {
			t.Fatalf("a second reading found %+v", again)
		}
	})
}

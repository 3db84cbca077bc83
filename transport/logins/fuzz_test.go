package logins

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
	"time"
)

// No file may hold up a login for long, since the login may be the brake's. NOW in it stands for a moment from now.
func FuzzNoRecordHoldsALoginForLong(f *testing.F) {
	f.Add([]byte(`{"penaltyUntil":"NOW","lastPenalty":5000000000}`))
	f.Add([]byte(`{"penaltyUntil":"NOW","lastPenalty":900000000000000000}`))
	f.Add([]byte(`{"failures":[{"at":"THEN"},{"at":"THEN"},{"at":"THEN","refusal":{"code":"ESSHAUTH"},"credentials":"c"}]}`))
	f.Add([]byte(`{"failures":[null],"fallbacks":[{"keys":"k","reason":"r","until":"9999-01-01T00:00:00Z"}]}`))
	store := NewStore(f.TempDir())
	f.Fuzz(func(t *testing.T, text []byte) {
		for word, offset := range map[string]time.Duration{"NOW": 30 * time.Second, "THEN": -time.Second} {
			text = bytes.ReplaceAll(text, []byte(word), []byte(time.Now().Add(offset).Format(time.RFC3339)))
		}
		if err := os.WriteFile(store.path("server"), text, 0o600); err != nil {
			t.Fatal(err)
		}
		record := store.Read("server")
		now := time.Now()
		if wait := record.Wait(now, 0, Penalty); wait < 0 || wait > 2*time.Minute {
			t.Fatalf("a login waits for %v", wait)
		}
		if last, until, held := record.Held(func() string { return "c" }); held && (last.Refusal == nil || until.After(now.Add(window))) {
			t.Fatalf("a login is held until %v, by %+v", until, last)
		}
		if _, err := json.Marshal(record); err != nil || len(record.Failures) > maxKept || len(record.Fallbacks) > maxKept {
			t.Fatalf("%d failures and %d fallbacks: %v", len(record.Failures), len(record.Fallbacks), err)
		}
	})
}

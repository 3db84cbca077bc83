package lease

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// FuzzOwner checks that a record which names a pid is respected whatever else it
// holds, and that a heartbeat writes back the owner that it read.
func FuzzOwner(f *testing.F) {
	f.Add([]byte(`{"schemaVersion":1,"pid":7,"hostname":"box","token":"t","launcher":"guardian-cli-server","heartbeatAt":"2026-01-01T00:00:00.000Z"}`))
	f.Add([]byte(`{"hostname":[1],"pid":7,"guardianPid":"x","acquiredAt":null}`))
	f.Add([]byte(`{"pid":-1}`))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, record []byte) {
		if err := os.WriteFile(filepath.Join(dir, ownerFile), record, 0o600); err != nil {
			t.Fatal(err)
		}
		owner, err := readOwner(dir)
		if err != nil {
			var named struct{ PID json.RawMessage }
			_ = json.Unmarshal(record, &named)
			if pid, _ := strconv.ParseInt(string(named.PID), 10, 32); !errors.Is(err, errNoOwner) ||
				pid > 0 && len(record) <= maxOwnerSize {
				t.Fatalf("%q: %v", record, err)
			}
			return
		}
		if err := writeOwner(dir, owner); err != nil {
			t.Fatal(err)
		}
		if again, err := readOwner(dir); owner.PID <= 0 || len(record) < maxOwnerSize/8 && again != owner {
			t.Fatalf("%q was %+v, and then %+v, %v", record, owner, again, err)
		}
	})
}

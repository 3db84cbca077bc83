package backuplog

import (
	"fmt"
	"os"
	"testing"
	"time"

	"alicectl/agent/api"
)

func record(n int, complete bool) api.BackupRecord {
	return api.BackupRecord{CreatedAt: time.Unix(int64(n), 0).UTC(), Location: fmt.Sprint("/backups/", n), Host: "laptop", Complete: complete}
}

func TestTheLastGoodBackupOutlastsAnyNumberOfOthers(t *testing.T) {
	records := with(nil, record(1, true), nil)
	for n := 2; n < 3*maxRecords; n++ {
		other := record(n, n%2 == 0)
		other.WithoutCredentials = other.Complete
		records = with(records, other, nil)
	}
	if len(records) != maxRecords+1 || records[maxRecords] != record(1, true) {
		t.Fatalf("there are %d records, and the oldest is %+v", len(records), records[len(records)-1])
	}
}

func TestALogSurvivesDamageRepeatsAndDeletions(t *testing.T) {
	log := Of(t.TempDir(), "lab")
	want := func(location string, count int) {
		t.Helper()
		records, _ := log.Read()
		if good, err := log.LastGood(); err != nil || good == nil || good.Location != location || len(records) != count {
			t.Fatalf("got %+v of %+v: %v", good, records, err)
		}
	}
	add := func(one api.BackupRecord, deleted ...string) {
		t.Helper()
		if err := log.Add(t.Context(), one, deleted); err != nil {
			t.Fatal(err)
		}
	}
	if good, err := log.LastGood(); good != nil || err != nil {
		t.Fatalf("got %+v, %v", good, err)
	}
	add(record(2, true))
	add(record(2, true))
	add(record(1, true)) // it began earlier, and took longer
	add(record(3, false))
	want("/backups/2", 3)
	add(record(4, true), "/backups/1", "/backups/2")
	want("/backups/4", 2)
	if err := os.WriteFile(log.path, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	add(record(5, true))
	want("/backups/5", 1)
}

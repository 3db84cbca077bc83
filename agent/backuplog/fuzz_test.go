package backuplog

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

// FuzzTimetable checks that a schedule is refused as a usage error, or always has a later time to come.
func FuzzTimetable(f *testing.F) {
	for _, when := range []string{"30 2 * * *", "6h", "2d", "@weekly", "@every 90m", "TZ=Europe/Berlin 30 2 * 3 SUN", "CRON_TZ=", "0 0 29 2 *"} {
		f.Add(when, uint32(0), uint8(0))
	}
	zones := []*time.Location{time.UTC}
	for _, name := range []string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"} {
		if zone, err := time.LoadLocation(name); err == nil {
			zones = append(zones, zone)
		}
	}
	f.Fuzz(func(t *testing.T, when string, minutes uint32, zone uint8) {
		times, err := ParseTimetable(when)
		if err != nil {
			if fault.CodeOf(err) != fault.CodeUsage {
				t.Fatalf("%q: %s: %v", when, fault.CodeOf(err), err)
			}
			return
		}
		const twoYears = 2 * 365 * 24 * 60
		after := time.Date(2026, 1, 1, 0, int(minutes%twoYears), 0, 0, time.UTC).In(zones[int(zone)%len(zones)])
		if next := times.Next(after); !next.After(after) {
			t.Fatalf("after %v, %q comes at %v", after, when, next)
		}
	})
}

// FuzzStoredFiles checks that no content of a project's files puts a secret in its status, or loses one when the schedule is removed.
func FuzzStoredFiles(f *testing.F) {
	f.Add(`"when":"6h","setAt":"2026-01-01T00:00:00Z"`, `{"setAt":"2026-01-01T00:00:00Z","failures":99,"failure":{"code":"EIO"}}`,
		`{"backups":[{"createdAt":"2026-01-01T00:00:00Z","complete":true}]}`)
	f.Add(`"when":"never",`, "null", "[")
	const secret = "S3CRET"
	const repository = `,"repository":{"location":"rest:https://ada:` + secret + `@host","passphrase":"` + secret + `","env":["A=` + secret + `"]}}`
	f.Fuzz(func(t *testing.T, members, runs, records string) {
		if strings.Contains(members+runs+records, secret) {
			return
		}
		log := Of(t.TempDir(), "id")
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		must(os.MkdirAll(log.MirrorDir(), 0o700))
		must(os.WriteFile(log.beside(scheduleSuffix), []byte("{"+members+repository), file.Private))
		must(os.WriteFile(log.beside(".runs"), []byte(runs), file.Private))
		must(os.WriteFile(log.path, []byte(records), file.Private))

		status := log.Status(time.Now())
		shown, _ := json.Marshal(status) // a year past 9999 has no JSON, and shows nothing
		if strings.Contains(string(shown), secret) || (status.Schedule == nil && status.Failure == "") {
			t.Fatalf("the status is %s", shown)
		}
		kept, err := log.RemoveSchedule()
		must(err)
		if content, err := os.ReadFile(kept.Path); strings.Count(string(content), secret) != 3 {
			t.Fatalf("%q is kept, %v", content, err)
		}
	})
}

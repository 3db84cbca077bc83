package backuplog

import (
	"testing"
	"time"
	_ "time/tzdata"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

func TestABadScheduleIsRefused(t *testing.T) {
	for _, when := range []string{"", "daily", "30 2 * *", "61 * * * *", "0 0 30 2 *", "10s", "-6h", "0d", "@every 1s", "TZ=UTC", "6", "9999d"} {
		if _, err := ParseTimetable(when); fault.CodeOf(err) != fault.CodeUsage {
			t.Errorf("%q: %v", when, err)
		}
	}
}

func TestWhenTheNextBackupIsDue(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	at := func(text string) time.Time {
		parsed, err := time.ParseInLocation("2006-01-02 15:04", "2026-"+text, zone)
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	good := func(text string) Runs { return Runs{}.After(at(text).UTC(), nil) }
	failed, incomplete := &fault.Error{Code: fault.CodeFailed}, &fault.Error{Code: api.CodeIncomplete}
	for name, c := range map[string]struct {
		when      string
		runs      Runs
		now, want string
	}{
		"a new schedule":       {"30 2 * * *", Runs{}, "01-01 12:01", "01-01 12:00"},
		"the next night":       {"30 2 * * *", good("01-02 02:30"), "01-02 09:00", "01-03 02:30"},
		"after downtime":       {"30 2 * * *", good("01-02 02:30"), "01-09 09:00", "01-03 02:30"},
		"after the catch-up":   {"30 2 * * *", good("01-09 09:00"), "01-09 09:01", "01-10 02:30"},
		"an interval":          {"6h", good("01-02 02:30"), "01-02 03:00", "01-02 08:30"},
		"days":                 {"2d", good("01-02 02:30"), "01-02 03:00", "01-04 02:30"},
		"a skipped hour":       {"30 2 * * *", good("03-07 02:30"), "03-07 09:00", "03-08 03:30"},
		"summer time":          {"0 9 * * *", good("03-07 09:00"), "03-07 10:00", "03-08 09:00"},
		"winter time":          {"0 9 * * *", good("10-31 09:00"), "10-31 10:00", "11-01 09:00"},
		"a clock set back":     {"30 2 * * *", good("06-01 02:30"), "01-02 09:00", "01-02 09:00"},
		"a failure":            {"30 2 * * *", good("01-02 02:30").After(at("01-03 02:30"), failed), "01-03 02:31", "01-03 02:35"},
		"a second failure":     {"@daily", Runs{Failures: 1}.After(at("01-03 02:35"), failed), "01-03 02:36", "01-03 02:45"},
		"many failures":        {"1h", Runs{Failures: 99}.After(at("01-03 02:35"), failed), "01-03 02:36", "01-03 03:35"},
		"an incomplete backup": {"30 2 * * *", Runs{}.After(at("01-03 02:30"), incomplete), "01-03 02:31", "01-04 02:30"},
	} {
		times, err := ParseTimetable(c.when)
		if err != nil {
			t.Fatal(err)
		}
		schedule := Schedule{SetAt: at("01-01 12:00"), times: times}
		if got := schedule.NextAt(c.runs, at(c.now)); !got.Equal(at(c.want)) {
			t.Errorf("%s: due at %s, want %s", name, got.In(zone), c.want)
		}
	}
	checked := good("01-02 02:30")
	if checked.NeedsCheck(at("01-08 02:30")) || !checked.NeedsCheck(at("01-09 02:30")) ||
		!checked.After(at("01-03 02:30"), failed).NeedsCheck(at("01-03 02:35")) {
		t.Error("a backup is read back once a week, and after a failure")
	}
}

func TestAScheduleIsOverdueOnlyAfterItsGrace(t *testing.T) {
	log, now := Of(t.TempDir(), "p"), time.Now()
	repository := &api.Repository{Location: "rest:https://ada:hunter2@host/lab", Passphrase: "secret", Env: []string{"KEY=secret"}}
	if _, err := log.SaveSchedule(Schedule{BackupSchedule: api.BackupSchedule{When: "6h", Repository: repository}, SetAt: now}); err != nil {
		t.Fatal(err)
	}
	if log.Status(now.Add(Grace)).Overdue || !log.Status(now.Add(Grace+time.Minute)).Overdue {
		t.Error("it is overdue at the wrong time")
	}
	if shown := log.Status(now).Schedule.Repository; shown.Location != "rest:https://ada:***@host/lab" || shown.Passphrase != "" || shown.Env != nil {
		t.Errorf("a status shows %#v", shown)
	}
}

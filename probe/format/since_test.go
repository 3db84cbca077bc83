package format

import (
	"testing"
	"time"
)

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 1, 3, 8, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"90m": "01-03 06:30", "2d": "01-01 08:00", "07:15": "01-03 07:15", "22:00": "01-02 22:00", "2026-01-02": "01-02 00:00",
		"2026-01-02 22:10": "01-02 22:10", "2026-01-02T22:00:00Z": "01-02 23:00",
		"": "", "0": "", "12": "", "-1h": "", "d": "", "25:00": "", "yesterday": "", "2026-01-04": "",
	} {
		got := ""
		if since, valid := ParseSince(text, now); valid {
			got = since.In(now.Location()).Format("01-02 15:04")
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzSinceIsNeverInTheFuture(f *testing.F) {
	for _, seed := range []string{"90m", "2d", "22:00", "2026-01-02 22:00", "2026-01-02T22:00:00+14:00"} {
		f.Add(seed, int64(1_800_000_000))
	}
	f.Fuzz(func(t *testing.T, text string, seconds int64) {
		now := time.Unix(seconds%(1<<33), 0).In(time.FixedZone("", -5*3600))
		if since, valid := ParseSince(text, now); valid && since.After(now) {
			t.Fatalf("at %v it gives %v", now, since)
		}
	})
}

package dated

import (
	"strings"
	"testing"

	"alicectl/agent/api"
)

func TestKeepLastNeverDeletesAGoodBackupForABadOne(t *testing.T) {
	const series = "box.lab.1a2b3c"
	// A digit is the day of a backup, which an x marks as incomplete.
	name := func(short string) string {
		day, incomplete := strings.CutSuffix(short, "x")
		if incomplete {
			return series + ".2026-01-0" + day + "T023000Z.incomplete.tar.zst.age"
		}
		return series + ".2026-01-0" + day + "T023000Z.tar.zst"
	}
	strangers := []string{
		"notes.txt", name("1") + ".keep", "box.lab.ffffff.2025-01-01T023000Z.tar.zst", "x" + name("1"),
		series + ".without-credentials.2025-01-01T023000Z.tar.zst",
	}
	for _, c := range []struct {
		have, newest string
		keep         int
		want         string
	}{
		{"1 2 3", "3", 2, "1"},
		{"1 2 3", "3", 5, ""},
		{"1 2 3", "3", 1, "2 1"},
		{"1 2 3 4x", "4x", 1, ""},
		{"1 2x 3x 4x", "4x", 2, "2x"},
		{"1 2x 3x 4", "4", 2, "2x"},
		{"1 2 3x 4", "4", 1, "3x 2 1"},
		{"1 8 9", "1", 2, "8"}, // the clock was set back
	} {
		names := strangers
		for short := range strings.FieldsSeq(c.have) {
			names = append(names, name(short))
		}
		var want []string
		for short := range strings.FieldsSeq(c.want) {
			want = append(want, name(short))
		}
		if got := (Series{prefix: series}).expired(names, name(c.newest), api.Retention{Last: c.keep}); strings.Join(got, " ") != strings.Join(want, " ") {
			t.Errorf("%+v: deletes %q", c, got)
		}
	}
}

package api

import (
	"strings"
	"testing"
	"time"
)

func TestRecordsNewerThan(t *testing.T) {
	copiedAt := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	before, after := copiedAt.Add(-time.Hour), copiedAt.Add(time.Hour)
	ledger := func(end LedgerEnd) Records { return Records{Ledgers: map[string]LedgerEnd{"a": end}} }
	marker := func(at time.Time) Records { return Records{Markers: map[string]time.Time{"w scan": at}} }
	two := ledger(LedgerEnd{Head: "2:b", Commits: 2, LastAt: before})
	for _, test := range []struct {
		name              string
		original, standby Records
		want              string
	}{
		{"nothing in either", Records{}, Records{}, ""},
		{"the same ledger", two, two, ""},
		{"a longer ledger", ledger(LedgerEnd{Head: "3:c", Commits: 3, LastAt: after}), two, "newer trade ledger"},
		{"a ledger that the standby lacks", two, Records{}, "newer trade ledger"},
		{"as long, but different", ledger(LedgerEnd{Head: "2:x", Commits: 2, LastAt: before}), two, "newer trade ledger"},
		{"shorter and older", ledger(LedgerEnd{Head: "1:a", Commits: 1, LastAt: before}), two, ""},
		{"begun again since", ledger(LedgerEnd{Head: "1:z", Commits: 1, LastAt: after}), two, "newer trade ledger"},
		{"damaged", ledger(LedgerEnd{Head: "sum", Damaged: true}), two, "cannot be read"},
		{"damaged alike", ledger(LedgerEnd{Head: "sum", Damaged: true}), ledger(LedgerEnd{Head: "sum", Damaged: true}), ""},
		{"a later run", marker(after), marker(before), "newer schedule markers"},
		{"a later run in the standby", marker(before), marker(after), ""},
		{"a first run since the copy", marker(after), Records{}, "newer schedule markers"},
		{"a marker that the standby has dropped", marker(before), Records{}, ""},
	} {
		got := test.original.NewerThan(test.standby, copiedAt)
		if (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

package logs

import (
	"os"
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
)

func TestSinceKeepsOnlyWhatMayBeNewer(t *testing.T) {
	home := homeWith(t, "")
	since := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	kept := []string{"[guardian/prod] UTA exited unexpectedly", "2026-01-02T04:00:00+01:00 [guardian] on the dot", `{"time":1767326400000}`, "last"}
	appendTo(t, Path(home), "proved older\n"+`{"ts":"2026-01-02T02:59:59.000Z"}`+"\n    at its.stack\n"+strings.Join(kept, "\n")+"\n")
	got, err := Read(t.Context(), home, api.LogQuery{Since: since}, Secrets{})
	must(t, err)
	equal(t, textsOf(got.Entries), kept)
	if got.Truncated || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "no time for 2 of these lines") {
		t.Errorf("truncated: %t, warnings: %q", got.Truncated, got.Warnings)
	}

	must(t, os.Chtimes(Path(home), since, since.Add(-time.Second)))
	got, err = Read(t.Context(), home, api.LogQuery{Since: since}, Secrets{})
	must(t, err)
	equal(t, len(got.Entries)+len(got.Warnings), 0)
}

func TestReadGuardianGoesOnAcrossARotation(t *testing.T) {
	home := homeWith(t, "[guardian/prod] one\n[guardian/prod] tw")
	var from Bookmark
	next := func() (messages []string) {
		log, err := ReadGuardian(t.Context(), Path(home), from, 1<<20, Secrets{})
		must(t, err)
		from = log.End
		for _, line := range log.Lines {
			messages = append(messages, line.Message)
		}
		return messages
	}
	equal(t, next(), []string{"one"})
	appendTo(t, Path(home), "o\n"+strings.Repeat("x", guardianLineBytes)+"[guardian/prod] quoted\n")
	rotate(t, home)
	appendTo(t, Path(home), "[guardian/prod] fatal: password=hunter2\n")
	equal(t, next(), []string{"two", "fatal: password=" + redacted})
	equal(t, next(), nil)
}

package inbox

import (
	"os"
	"slices"
	"strings"
	"testing"

	"alicectl/agent/home"
	"alicectl/registry/file"
)

// FuzzEntries checks that reading backward finds the entries that reading
// forward does, and that one which is listed can be marked and deleted at no cost to the others.
func FuzzEntries(f *testing.F) {
	f.Add("\uFEFF"+`{"id":"a","ts":1,"comments":"x"}`+"\r\n\nnot json\n"+`{"id":"b\"","body":"é"}`, `{"version":1,"read":{"a":5}}`)
	f.Add(`{"ID":"a"}`+"\n"+`{"id":"b","id":"c"}`, `{"read":{"b":1,"b":"x"},"version":1,"more":[]}`)
	box := Of(home.Home{Dir: f.TempDir()})
	f.Fuzz(func(t *testing.T, entries, readState string) {
		must(t, file.Write(box.entriesFile, []byte(entries)))
		must(t, os.WriteFile(box.readStateFile, []byte(readState), 0o600))
		listed := func() (lines []string) {
			for _, entry := range list(t, box, Query{Limit: MaxPage}).Entries {
				lines = append(lines, string(entry.Stored))
			}
			return lines
		}
		var want []string
		for line := range strings.Lines(entries) {
			if entry, valid := parse([]byte(strings.TrimSpace(file.TrimBOM(line)))); valid {
				want = slices.Insert(want, 0, string(entry.Stored))
			}
		}
		if len(want) > MaxPage {
			return
		}
		if got := listed(); !slices.Equal(got, want) {
			t.Fatalf("%q is listed as %q", entries, got)
		}
		if len(want) == 0 {
			return
		}
		newest := list(t, box, Query{Limit: 1}).Entries[0]
		if _, err := box.readState(); err == nil {
			for _, read := range []bool{true, false} {
				at, err := box.Mark(t.Context(), newest.ID, read)
				if got := list(t, box, Query{Limit: 1}).Entries[0]; err != nil || got.ReadAt != at {
					t.Fatalf("in %q, %s was read at %d, not %d: %v", readState, got.Stored, got.ReadAt, at, err)
				}
			}
		}
		must(t, box.Delete(t.Context(), newest.ID))
		if got := listed(); !slices.Equal(got, want[1:]) {
			t.Fatalf("without %q, %q is listed as %q", newest.ID, entries, got)
		}
	})
}

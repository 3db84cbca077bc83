package logs

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// FuzzFollow checks that a follower which comes back with its cursor sees each
// line once, redacted as in one reading, and that a forged cursor shows no other text.
func FuzzFollow(f *testing.F) {
	f.Add("[uta] warn: a\n  at b\npassword=", "c\r\n\n{\"level\":50}\nunfinished", string(cursor{At: logPosition{Offset: 3}}.encode()))
	f.Add(banner, adminToken+"\n", "e30")
	home := homeWith(f, "")
	f.Fuzz(func(t *testing.T, first, second, forged string) {
		whole := first + second
		if strings.Count(whole, "\n") > api.MaxLogLines || len(whole) > contextBytes {
			return
		}
		var redactor Redactor
		var entries []api.LogEntry
		for line := range strings.Lines(whole[:strings.LastIndexByte(whole, '\n')+1]) {
			entries = append(entries, api.LogEntry{Text: redactor.Line(line)})
		}
		want, got := textsOf(entries), []string(nil)
		var at *api.LogCursor
		follow := func(content string) error {
			must(t, os.WriteFile(Path(home), []byte(content), 0o600))
			all, _ := newFilter(api.LogQuery{})
			f := follower{
				home: home, secrets: noSecrets, filter: all, cursor: new(cursor),
				emit: func(batch api.LogBatch) { got, at = append(got, textsOf(batch.Entries)...), &batch.Cursor },
			}
			if at != nil {
				var err error
				if *f.cursor, err = decodeCursor(*at); err != nil {
					return err
				}
			}
			return f.catchUp(context.Background())
		}
		must(t, follow(first))
		must(t, follow(whole))
		if !slices.Equal(got, want) {
			t.Fatalf("%q and then %q gave %q", first, second, got)
		}
		got, at = nil, new(api.LogCursor(forged))
		if err := follow(whole); err != nil && fault.CodeOf(err) != fault.CodeUsage || len(got) > len(want) ||
			!slices.Equal(got, want[len(want)-len(got):]) {
			t.Fatalf("from %q, %q gave %q, %v", forged, whole, got, err)
		}
	})
}

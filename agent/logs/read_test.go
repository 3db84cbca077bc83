package logs

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

func read(t testing.TB, home string, q api.LogQuery) api.Logs {
	t.Helper()
	logs, err := Read(t.Context(), home, q, Secrets{})
	must(t, err)
	return logs
}

func TestReadKeepsOpenAlicesShape(t *testing.T) {
	shapeOf := func(home string) string {
		data, err := json.Marshal(read(t, home, api.LogQuery{}))
		must(t, err)
		return strings.ReplaceAll(string(data), home, "HOME")
	}
	const head = `{"home":"HOME","component":"runtime","lineLimit":200,"truncated":false,`
	equal(t, shapeOf(t.TempDir()), head+`"files":[],"entries":[]}`)

	home := homeWith(t, "ready\n")
	when := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	must(t, os.Chtimes(Path(home), when, when))
	equal(t, shapeOf(home), head+`"files":[{"name":"server.log","size":6,"modifiedAt":"2026-01-02T03:04:05.000Z"}],`+
		`"entries":[{"file":"server.log","text":"ready"}]}`)
}

func TestReadJoinsRotationsAndTidiesBlankLines(t *testing.T) {
	home := homeWith(t, "c\r\n\n\nd", "a\nb\n\n\n")
	logs := read(t, home, api.LogQuery{})
	equal(t, textsOf(logs.Entries), []string{"a", "b", "c", "", "d"})
	equal(t, logs.Entries[1].File, "server.log.1")
	equal(t, logs.Truncated, false)

	logs = read(t, home, api.LogQuery{Lines: 3})
	equal(t, textsOf(logs.Entries), []string{"c", "", "d"})
	equal(t, logs.Truncated, true)
}

func TestFilesAreTheTenNewest(t *testing.T) {
	home := homeWith(t, make([]string, 12)...)
	for _, name := range []string{"server.log.old", "server.log.0001", "server.log.+1", "server.log.", "other.log"} {
		appendTo(t, filepath.Join(home, "logs", name), "x\n")
	}
	files, err := Files(home)
	must(t, err)
	equal(t, len(files), 10)
	equal(t, []string{files[0].Name, files[8].Name, files[9].Name}, []string{"server.log.9", "server.log.1", "server.log"})
}

func TestBudgetGoesToTheNewest(t *testing.T) {
	full := filler("old", fileBytes)
	logs := read(t, homeWith(t, "live\n", full, full, full, full, full), api.LogQuery{Lines: api.MaxLogLines})
	equal(t, len(logs.Entries), 4*1024+1)
	equal(t, logs.Entries[0].File, "server.log.4")
	equal(t, logs.Entries[4*1024].Text, "live")
	equal(t, logs.Truncated, true)
}

func TestLongLastLineIsShownCut(t *testing.T) {
	for _, ending := range []string{"", "\n"} {
		logs := read(t, homeWith(t, "first\nstart"+strings.Repeat("x", 300_000)+ending), api.LogQuery{Lines: 1})
		equal(t, textsOf(logs.Entries), []string{"start" + strings.Repeat("x", shownBytes-5) + cutMark})
	}
}

func TestHugeLogIsReadWithWarnings(t *testing.T) {
	home := t.TempDir()
	sparse(t, Path(home), 1<<30, "end of a secret\nlast\n")
	logs := read(t, home, api.LogQuery{})
	equal(t, textsOf(logs.Entries), []string{headlessLine, "last"})
	equal(t, logs.Warnings, []string{
		"server.log has grown to 1024 MiB; the next start will rotate it",
		"only the last 256 KiB of server.log were read",
		"server.log holds binary data",
	})
}

func TestNoCutRevealsASecret(t *testing.T) {
	secret := banner + adminToken + "\n" + keyBegin + "\n" + keyRow + "\n" + keyRow + "\n" + keyEnd + "\npassword=\"Zq81 Zq81\"\n"
	for cut := 0; cut < len(secret); cut += 19 {
		homes := []string{homeWith(t, secret+filler("", fileBytes-len(secret)+cut))}
		if end := cut + strings.IndexByte(secret[cut:], '\n') + 1; end < len(secret) {
			homes = append(homes, homeWith(t, secret[end:], secret[:end]))
		}
		for _, home := range homes {
			equal(t, read(t, home, api.LogQuery{Grep: "Zq81|" + keyRow[40:]}).Entries, nil)
		}
	}
}

func TestFilters(t *testing.T) {
	lines := []string{
		`{"level":"debug","scope":"pool"}`, "[uta] token=" + redacted, `{"level":"warn","scope":"pool"}`,
		"Error: [guardian/prod] busy", "    at claim (x.js:1:1)", "[guardian/prod] stopping",
	}
	home := homeWith(t, strings.ReplaceAll(strings.Join(lines, "\n"), redacted, "abc"))
	for query, want := range map[api.LogQuery][]string{
		{Level: api.LevelInfo}:                         lines[1:],
		{Level: api.LevelWarn}:                         lines[2:5],
		{Level: api.LevelError, Component: "Guardian"}: lines[3:5],
		{Component: "guardian/prod"}:                   lines[3:],
		{Grep: "(?i)POOL", Lines: 1}:                   lines[2:3],
		{Grep: "token="}:                               lines[1:2],
		{Grep: "token=a"}:                              nil,
	} {
		t.Run(fmt.Sprint(query), func(t *testing.T) { equal(t, textsOf(read(t, home, query).Entries), want) })
	}
}

func TestBadQueryIsAUsageError(t *testing.T) {
	for _, query := range []api.LogQuery{{Lines: -1}, {Lines: api.MaxLogLines + 1}, {Grep: "("}, {Level: "loud"}} {
		_, err := Read(t.Context(), t.TempDir(), query, Secrets{})
		equal(t, fault.CodeOf(err), fault.CodeUsage)
	}
}

func TestOnlyRegularFilesAreRead(t *testing.T) {
	home := t.TempDir()
	appendTo(t, numbered(home, 2), "kept\n")
	appendTo(t, filepath.Join(home, "private"), "private\n")
	must(t, syscall.Mkfifo(Path(home), 0o600))
	must(t, os.Symlink("../private", numbered(home, 1)))
	logs := read(t, home, api.LogQuery{})
	equal(t, textsOf(logs.Entries), []string{"kept"})
	equal(t, logs.Warnings, []string{
		"server.log is a named pipe, and was not read",
		"server.log.1 is a symbolic link, and was not read",
	})
}

func TestLinkedDirectoryIsRefused(t *testing.T) {
	home := t.TempDir()
	must(t, os.Symlink(filepath.Join(homeWith(t, "x\n"), "logs"), filepath.Join(home, "logs")))
	_, err := Read(t.Context(), home, api.LogQuery{}, Secrets{})
	equal(t, fault.CodeOf(err), fault.CodeUnsafeLogPath)
	_, err = Files(home)
	equal(t, fault.CodeOf(err), fault.CodeUnsafeLogPath)
	equal(t, fault.CodeOf(Follow(t.Context(), home, api.LogQuery{}, noSecrets, nil, nil)), fault.CodeUnsafeLogPath)
}

func BenchmarkRead(b *testing.B) {
	const line = `{"ts":"2026-12-25T08:54:08.319Z","level":"info","msg":"pool.session_created","scope":"pool","total":1}` + "\n"
	for _, size := range []int64{1 << 20, 1 << 30} {
		b.Run(fmt.Sprintf("%dMiB", size>>20), func(b *testing.B) {
			home := b.TempDir()
			sparse(b, Path(home), size, strings.Repeat(line, (1<<20)/len(line)))
			b.ReportAllocs()
			for b.Loop() {
				read(b, home, api.LogQuery{})
			}
		})
	}
}

package logs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"alicectl/agent/api"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	banner = "  First-run admin token (keep it):\n\n"
	// adminToken and keyRow have lengths that only the lines before them give away.
	adminToken = "Zq81xT0kenZq81xT0kenZq81xT0ken"
	keyRow     = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIB"
	keyBegin   = "-----BEGIN PRIVATE KEY-----"
	keyEnd     = "-----END PRIVATE KEY-----"
)

// fataler is a *testing.T, a *testing.B or a *rapid.T.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T any](t fataler, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got):\n%.4000s", diff)
	}
}

func appendTo(t fataler, path, text string) {
	t.Helper()
	file, err := Open(path)
	must(t, err)
	_, err = file.WriteString(text)
	must(t, err)
	must(t, file.Close())
}

func contentOf(t fataler, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// homeWith makes a home whose live log and rotations hold these texts, newest first.
func homeWith(t testing.TB, contents ...string) string {
	t.Helper()
	home := t.TempDir()
	for number, content := range contents {
		appendTo(t, numbered(home, number), content)
	}
	return home
}

func numbered(home string, number int) string {
	if number == 0 {
		return Path(home)
	}
	return rotationPath(Path(home), number)
}

// rotate does what RotateIfLarge does, at any size.
func rotate(t fataler, home string) {
	t.Helper()
	for number := keptFiles - 2; number >= 0; number-- {
		if err := os.Rename(numbered(home, number), numbered(home, number+1)); !os.IsNotExist(err) {
			must(t, err)
		}
	}
}

// sparse makes a file of this size that takes no room, and ends in text.
func sparse(t fataler, path string, size int64, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, nil, 0o600))
	must(t, os.Truncate(path, size-int64(len(text))))
	appendTo(t, path, text)
}

// filler is exactly size bytes of numbered lines, of 256 bytes but for the first.
func filler(label string, size int) string {
	var out strings.Builder
	if odd := size % 256; odd > 0 {
		out.WriteString(strings.Repeat("-", odd-1) + "\n")
	}
	for i := range size / 256 {
		fmt.Fprintf(&out, "%-255s\n", fmt.Sprint(label, " ", i))
	}
	return out.String()
}

func textsOf(entries []api.LogEntry) []string {
	var texts []string
	for _, entry := range entries {
		texts = append(texts, strings.TrimRight(entry.Text, " "))
	}
	return texts
}

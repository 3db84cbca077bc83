package logs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"alicectl/agent/api/fault"
)

func sizeOf(t *testing.T, path string) int64 {
	t.Helper()
	info, err := os.Lstat(path)
	must(t, err)
	return info.Size()
}

func newWriter(t *testing.T, path string) *Writer {
	t.Helper()
	w, err := NewWriter(path)
	must(t, err)
	t.Cleanup(func() { must(t, w.Close()) })
	return w
}

func write(t *testing.T, w *Writer, text string) {
	t.Helper()
	if n, err := w.Write([]byte(text)); n != len(text) || err != nil {
		t.Errorf("Write(%q) = %d, %v", text, n, err)
	}
}

func TestRotationDropsTheOldest(t *testing.T) {
	home := homeWith(t, strings.Split("0 1 2 3 4 5 6 7 8 9", " ")...)
	sparse(t, Path(home), rotateBytes, "")
	must(t, RotateIfLarge(Path(home)))
	equal(t, contentOf(t, numbered(home, 1)), "1")

	appendTo(t, Path(home), "x")
	must(t, RotateIfLarge(Path(home)))
	must(t, RotateIfLarge(Path(home))) // there is no live log now
	equal(t, sizeOf(t, numbered(home, 1)), rotateBytes+1)
	equal(t, contentOf(t, numbered(home, 2)), "1")
	equal(t, contentOf(t, numbered(home, 9)), "8")
	entries, err := os.ReadDir(filepath.Dir(Path(home)))
	must(t, err)
	equal(t, len(entries), 9)
}

func TestRotationLeavesLinksAlone(t *testing.T) {
	home := homeWith(t, "")
	target := filepath.Join(home, "elsewhere")
	sparse(t, target, rotateBytes+1, "")
	must(t, os.Symlink(target, numbered(home, 1)))
	must(t, RotateIfLarge(numbered(home, 1)))
	sparse(t, Path(home), rotateBytes+2, "")
	must(t, RotateIfLarge(Path(home)))

	link, err := os.Readlink(numbered(home, 1))
	must(t, err)
	equal(t, link, target)
	equal(t, sizeOf(t, target), rotateBytes+1)
	equal(t, sizeOf(t, numbered(home, 2)), rotateBytes+2)
}

func TestOpenIsPrivateAndAppends(t *testing.T) {
	path := Path(t.TempDir())
	appendTo(t, path, "a")
	appendTo(t, path, "b")
	equal(t, contentOf(t, path), "ab")
	for name, want := range map[string]fs.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		info, err := os.Stat(name)
		must(t, err)
		equal(t, info.Mode().Perm(), want)
	}
}

func TestPipeIsRefusedWithoutWaiting(t *testing.T) {
	path := filepath.Join(t.TempDir(), liveName)
	must(t, syscall.Mkfifo(path, 0o600))
	_, err := Open(path)
	equal(t, fault.CodeOf(err), fault.CodeUnsafeLogPath)
	_, err = Tail(path, 0, 1, Secrets{})
	equal(t, fault.CodeOf(err), fault.CodeUnsafeLogPath)
}

func TestWriterRotatesBetweenLines(t *testing.T) {
	home := t.TempDir()
	sparse(t, Path(home), rotateBytes-2, "\n")
	w := newWriter(t, Path(home))
	write(t, w, "over the")
	write(t, w, " limit")
	write(t, w, " now\nnext\n")
	equal(t, strings.HasSuffix(contentOf(t, numbered(home, 1)), "\nover the limit now\n"), true)
	equal(t, contentOf(t, Path(home)), "next\n")
}

func TestWriterIsSafeForConcurrentUse(t *testing.T) {
	home := t.TempDir()
	const start = rotateBytes - 1000
	sparse(t, Path(home), start, "\n")
	w := newWriter(t, Path(home))
	var writers sync.WaitGroup
	for id := range 4 {
		writers.Go(func() {
			for range 100 {
				write(t, w, fmt.Sprintf("writer %d\n", id))
			}
		})
	}
	writers.Wait()
	all := contentOf(t, numbered(home, 1))[start:] + contentOf(t, Path(home))
	for id := range 4 {
		equal(t, strings.Count(all, fmt.Sprintf("writer %d\n", id)), 100)
	}
}

func TestWriterDropsWhatFailsAndGoesOn(t *testing.T) {
	path := Path(t.TempDir())
	w := newWriter(t, path)
	readOnly, err := os.Open(path)
	must(t, err)
	defer readOnly.Close()

	write(t, w, "first\nhal")
	working := w.file
	w.file = readOnly
	write(t, w, "f\nlost\npassword=")
	w.file = working
	write(t, w, "abc")
	write(t, w, "def\nlast\n")
	equal(t, contentOf(t, path), "first\nhal\nlast\n")
}

func TestWriterReplacesARemovedLogButNotARemovedHome(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	w := newWriter(t, Path(home))
	must(t, os.Remove(Path(home)))
	write(t, w, "again\n")
	equal(t, contentOf(t, Path(home)), "again\n")

	must(t, os.RemoveAll(home))
	write(t, w, "nowhere\n")
	_, err := os.Stat(home)
	equal(t, os.IsNotExist(err), true)
}

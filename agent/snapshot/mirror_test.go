package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

func (f *fixture) stat(name string) *syscall.Stat_t {
	f.Helper()
	info, err := os.Lstat(name)
	f.must(err)
	return info.Sys().(*syscall.Stat_t)
}

func TestALaterPassReadsOnlyWhatHasChanged(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"a/kept", "a/changed", "a/gone", "b/c/gone", "becomes-directory", "becomes-file/x", "Icon\r", `back\slash`} {
		f.write(name, name)
	}
	f.write("large", strings.Repeat("x", 3*maxBuffered))
	f.link("link", "a/kept")
	first := f.settle()
	f.wantSame()
	kept := *f.stat(f.mirror.Dir() + "/a/kept")
	f.must(f.mirror.Save(f.Context()))

	// A change that keeps the size and puts the time back must still be seen.
	info, err := os.Stat(f.path("a/changed"))
	f.must(err)
	f.write("a/changed", "A/CHANGED")
	f.must(os.Chtimes(f.path("a/changed"), info.ModTime(), info.ModTime()))
	for _, name := range []string{"a/gone", "b", "becomes-directory", "becomes-file", "link"} {
		f.must(os.RemoveAll(f.path(name)))
	}
	f.write("becomes-directory/x", "1")
	f.write("becomes-file", "2")
	f.link("link", "/nowhere")
	f.open(MirrorOptions{})
	second := f.update()
	f.wantSame()
	if want := (api.Totals{Files: 3, Directories: 1, Symlinks: 1, Bytes: 11}); second.Read != want || second.Totals.Files != first.Totals.Files-2 {
		t.Errorf("the second pass read %+v of %+v", second.Read, second.Totals)
	}
	if now := f.stat(f.mirror.Dir() + "/a/kept"); now.Ino != kept.Ino {
		t.Error("a file that had not changed was written again")
	}
}

func TestAMirrorFollowsAnyChangesAcrossFailuresAndTampering(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 2))
	name := func() string {
		return fmt.Sprintf("d%d/e%d/f%d", random.IntN(3), random.IntN(3), random.IntN(3))[:2+3*random.IntN(3)]
	}
	change := func(root string) {
		for range 6 {
			at := root + "/" + name()
			_ = os.RemoveAll(at) // these fail where a parent is a file, which is one more case
			switch random.IntN(4) {
			case 0:
				_ = os.MkdirAll(at+"/e0", 0o700)
			case 1:
				_ = os.Symlink("nowhere", at)
			case 2:
				_ = os.WriteFile(at, bytes.Repeat([]byte{'x'}, random.IntN(100)), 0o640)
			}
		}
	}
	for round := range 25 {
		change(f.home)
		switch round % 4 {
		case 1: // a pass that is cut short, by a process that then dies
			ctx, cancel := context.WithCancel(f.Context())
			f.whenPutting(func(Item) bool { return random.IntN(3) == 0 }, cancel)
			_, _ = f.mirror.Update(ctx, f.source)
			cancel()
			change(f.home)
			f.open(MirrorOptions{})
		case 2:
			f.must(f.mirror.Save(f.Context()))
			change(f.mirror.Dir())
			f.open(MirrorOptions{})
		}
		result := f.update()
		f.wantSame()
		if listed, err := f.source.List(f.Context(), func(Item) error { return nil }); err != nil || listed.Totals != result.Totals {
			t.Fatalf("the home has %+v, and the mirror counts %+v: %v", listed.Totals, result.Totals, err)
		}
	}
}

func TestASharedFileTakesNoRoomAndItsChangeIsFound(t *testing.T) {
	f := newFixture(t)
	f.write(ledger, "{}")
	f.must(os.WriteFile(f.path("new"), []byte("x"), 0o600))
	f.open(MirrorOptions{Share: true})
	f.settle()
	f.wantSame()
	for name, want := range map[string]bool{"data/note": true, ledger: false, "new": false} {
		if shared := f.stat(f.path(name)).Ino == f.stat(f.mirror.Dir()+"/"+name).Ino; shared != want {
			t.Errorf("%s is shared: %t", name, shared)
		}
	}
	if intact, err := f.mirror.Check(f.Context()); !intact || err != nil {
		t.Fatalf("intact: %t, %v", intact, err)
	}
	f.must(os.WriteFile(f.path("data/note"), []byte("HELLO"), 0o600))
	if intact, err := f.mirror.Check(f.Context()); intact || err != nil {
		t.Fatalf("intact after a write in place: %t, %v", intact, err)
	}
	f.update()
	f.wantSame()
}

func TestASparseFileStaysSparse(t *testing.T) {
	f := newFixture(t)
	file, err := os.Create(f.path("sparse"))
	f.must(err)
	_, err = file.WriteAt([]byte("middle"), 5<<20+7)
	f.must(errors.Join(err, file.Truncate(16<<20+3), file.Close()))
	result := f.update()
	f.wantSame()
	if blocks := f.stat(f.mirror.Dir() + "/sparse").Blocks; blocks > f.stat(f.path("sparse")).Blocks+64 {
		t.Errorf("the copy takes %d blocks, and counts %+v", blocks, result.Totals)
	}
}

func TestAMirrorHasOneUserAndNeverHoldsItself(t *testing.T) {
	f := newFixture(t)
	if _, err := OpenMirror(f.Context(), f.dir+"/mirror", MirrorOptions{}); fault.CodeOf(err) != api.CodeConflict {
		t.Errorf("a second user: %v", err)
	}
	inside, err := OpenMirror(f.Context(), f.home+"/data/mirror", MirrorOptions{})
	f.must(err)
	defer inside.Close()
	if result, err := inside.Update(f.Context(), f.source); err != nil || result.Totals.Entries() != 2 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestAnEditedFileIsNeverTakenAsItIs(t *testing.T) {
	f := newFixture(t)
	f.write("secret", "s3cret")
	f.settle()
	f.source.Edit = func(_ context.Context, item Item) Editor {
		if item.Path == "secret" {
			return func([]byte) ([]byte, error) { return nil, ErrLeaveOut }
		}
		return func(content []byte) ([]byte, error) { return bytes.ToUpper(content), nil }
	}
	if result := f.update(); result.Totals.Files != 1 || f.copied("data/note") != "HELLO" || !result.Complete() {
		t.Errorf("got %+v", result)
	}
	f.source.Edit = nil
	f.update()
	f.wantSame()
}

func TestALaterPassStillNamesALineThatWasCut(t *testing.T) {
	f := newFixture(t)
	f.write("data/events.jsonl", "{}\n{\"half")
	named := func(result Result) bool { return result.Unsteady.Count == 1 }
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if result := f.update(); named(result) && result.Read.Files <= 1 { // data/note is no longer too new to be trusted
			break
		}
	}
	if result := f.update(); !named(result) || f.copied("data/events.jsonl") != "{}\n" {
		t.Fatalf("got %+v", result)
	}
}

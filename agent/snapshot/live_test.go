package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/testenv/need"
)

func ledgerOf(trades int) string {
	return `{"commits":[` + strings.Repeat(`"bought one AAPL",`, 500+trades) + `"end"]}`
}

// writeSlowly rewrites a file in place, so that it is empty and then half written for a while.
func writeSlowly(name, content string) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	for _, part := range []string{content[:len(content)/2], content[len(content)/2:]} {
		time.Sleep(time.Millisecond)
		if _, err := file.WriteString(part); err != nil {
			return errors.Join(err, file.Close())
		}
	}
	time.Sleep(time.Millisecond)
	return file.Close()
}

func appendTo(name, text string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func TestFilesThatAreBeingWrittenArriveWhole(t *testing.T) {
	f := newFixture(t)
	const line = `{"body":"The report is ready"}` + "\n"
	f.write(ledger, ledgerOf(0))
	f.write("data/small.jsonl", line)
	f.write("data/large.jsonl", strings.Repeat(line, 2*maxBuffered/len(line)))
	var trades atomic.Int64
	f.meanwhile(func(n int) error {
		defer trades.Store(int64(n))
		return writeSlowly(f.home+"/"+ledger, ledgerOf(n))
	})
	f.meanwhile(func(n int) error {
		time.Sleep(time.Millisecond)
		part := []string{line[:10], line[10:]}[n%2]
		return errors.Join(appendTo(f.home+"/data/small.jsonl", part), appendTo(f.home+"/data/large.jsonl", part))
	})
	for range 8 {
		before := int(trades.Load())
		f.update()
		got := f.copied(ledger)
		if n := strings.Count(got, "bought") - 500; n < before || got != ledgerOf(n) {
			t.Fatalf("after %d trades the ledger has %d, and ends with %q", before, n, got[max(len(got)-30, 0):])
		}
		for _, name := range []string{"data/small.jsonl", "data/large.jsonl"} {
			if rest := strings.ReplaceAll(f.copied(name), line, ""); rest != "" {
				t.Fatalf("%s has %q", name, rest)
			}
		}
	}
}

func TestOnlyAHalfLineIsCut(t *testing.T) {
	f := newFixture(t)
	files := map[string][2]string{
		"half.jsonl": {"{}\n{\"a\":", "{}\n"}, "only.jsonl": {`{"a`, ""}, "unended.jsonl": {"{}\n{}", "{}\n{}"},
		"pretty.jsonl": {"{\n}", "{\n}"}, "empty.jsonl": {"", ""}, "notes/dialect.json": {"// no", "// no"}, "data/config/torn.json": {"{", "{"},
	}
	for name, content := range files {
		f.write(name, content[0])
	}
	f.wantPaths("unsteady", f.update().Unsteady, "data/config/torn.json half.jsonl only.jsonl")
	for name, content := range files {
		if got := f.copied(name); got != content[1] {
			t.Errorf("%s is %q", name, got)
		}
	}
}

func TestALargeFileThatChangesIsReadAgainAndThenNamed(t *testing.T) {
	f := newFixture(t)
	large := strings.Repeat("x", 2*maxBuffered)
	f.write("once", large)
	f.write("always", large)
	f.whenPutting(is("once"), func() { f.write("once", "y"+large[:maxBuffered+5]) })
	f.mirror.copy.target = hooked{f.mirror.copy.target, func(item Item) {
		if item.Path == "always" {
			f.must(appendTo(f.path("always"), "more"))
		}
	}}
	result := f.update()
	f.wantPaths("unsteady", result.Unsteady, "always")
	if f.copied("once") != "y"+large[:maxBuffered+5] || !strings.HasPrefix(f.copied("always"), large) || !result.Complete() {
		t.Errorf("got %+v", result)
	}
}

func TestADatabaseGoesWithItsJournal(t *testing.T) {
	f := newFixture(t)
	f.write("state.sqlite", "before the checkpoint")
	f.write("state.sqlite-wal", "one change")
	f.whenPutting(is("state.sqlite"), func() {
		f.write("state.sqlite", "after the checkpoint")
		f.write("state.sqlite-wal", "")
	})
	f.wantPaths("unsteady", f.update().Unsteady, "")
	f.wantSame()
}

func TestWhatACopyIsOfNoUseWithoutFailsIt(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*fixture){
		ledger:           func(f *fixture) { f.write(ledger, "") },
		accountsFile:     func(f *fixture) { f.write(accountsFile, `{"$sealed":1,"da`) },
		keyFile:          func(f *fixture) { f.write(keyFile, "c2hvcnQ=\n") },
		"data/trading/b": func(f *fixture) { f.link("data/trading/b", f.dir+"/unmounted/b") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			spoil(f)
			_, err := f.mirror.Update(f.Context(), f.source)
			for _, err := range []error{err, f.source.Check(f.Context())} {
				if fault.CodeOf(err) != api.CodeUnreadable || !strings.Contains(err.Error(), name) {
					t.Errorf("got %v", err)
				}
			}
		})
	}
}

func TestWhatIsReferredToIsReadLater(t *testing.T) {
	f := newFixture(t)
	const snapshots = "data/trading/a/snapshots/"
	f.write(accountsFile, "[]")
	f.write(snapshots+"index.json", "{}")
	f.write("workspaces/workspaces.json", "{}")
	f.write("workspaces/state/sessions/a.json", "{}")
	for refers, late := range map[string]string{
		accountsFile: keyFile, snapshots + "index.json": snapshots + "chunk-0001.jsonl",
		"workspaces/workspaces.json": desk + "/README.md", "workspaces/state/sessions/a.json": "workspaces/state/resume-identities.json",
	} {
		f.whenPutting(is(refers), func() {
			f.write(late, map[bool]string{true: strings.Repeat("A", 43) + "=", false: "{}\n"}[late == keyFile])
		})
		defer f.copied(late)
	}
	f.update()
}

func TestWhatIsMovedDuringAPassIsNotLost(t *testing.T) {
	f := newFixture(t)
	f.write("notes/a", "1")
	f.write("notes/b", "2")
	f.write("workspaces/departed-workspaces/old/a", "3")
	f.write(desk+"/a", "4")
	f.whenPutting(is("notes/a"), func() { f.must(os.Rename(f.path("notes/b"), f.path("notes/0"))) })
	f.whenPutting(is("workspaces/departed-workspaces/old/a"), func() {
		f.must(os.Rename(f.path(desk), f.path("workspaces/departed-workspaces/desk")))
	})
	if result := f.update(); f.copied("notes/0")+f.copied("workspaces/departed-workspaces/desk/a") != "24" || result.Totals.Files != 5 {
		t.Errorf("got %+v", result)
	}
}

func (f *fixture) commit(n int) error {
	dir := f.home + "/" + desk
	if err := os.WriteFile(fmt.Sprint(dir, "/note-", n%3), fmt.Appendf(nil, "%d\n", n), 0o600); err != nil {
		return err
	}
	if _, err := f.tryGit(dir, "add", "."); err != nil {
		return err
	}
	_, err := f.tryGit(dir, "commit", "--quiet", "--message", fmt.Sprint(n))
	return err
}

// Git is run at each point of a pass in turn, which no race would reach as surely.
func TestARepositoryIsValidWhereverGitInterruptsThePass(t *testing.T) {
	t.Parallel()
	need.Program(t, "git")
	for _, point := range []string{"index", "logs/HEAD", "refs", "refs/heads", "packed-refs", "objects", "objects/info", "objects/??", "objects/pack"} {
		t.Run(point, func(t *testing.T) {
			f := newFixture(t)
			dir := f.home + "/" + desk
			f.write(desk+"/README.md", "x")
			f.git(dir, "init", "--quiet", "--template=")
			f.must(f.commit(0))
			f.git(dir, "gc", "--quiet")
			f.must(f.commit(1))
			f.git(dir, "branch", "loose")
			interrupted := false
			f.whenPutting(func(item Item) bool { return Matches("/"+desk+"/.git/"+point, item) }, func() {
				interrupted = true
				f.git(dir, "commit", "--quiet", "--amend", "--message", "Again")
				f.must(f.commit(2))
				f.git(dir, "gc", "--quiet", "--prune=now")
				f.must(f.commit(3))
			})
			f.update()
			copied := f.mirror.Dir() + "/" + desk
			f.git(copied, "fsck", "--strict")
			if got := f.git(copied, "log", "--format=%s", "loose"); got != "1\n0" || !interrupted {
				t.Errorf("interrupted: %t; the branch has %q", interrupted, got)
			}
		})
	}
}

func TestLinksStayLinksUnlessTheHomeWouldBeHollow(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"account/commit.json", "desk/README.md", "inbox/entries.jsonl", "prices/a.csv", "keys"} {
		f.write("../disk/"+name, "{}\n")
	}
	f.must(os.Mkdir(f.dir+"/mount", 0o700))
	for name, target := range map[string]string{
		"data/trading/a": f.dir + "/disk/account", desk: "../../../disk/desk", "data/inbox": f.dir + "/disk/inbox",
		"data/prices": f.dir + "/disk/prices", "data/up": "..", "data/absolute": f.home + "/data/note", "workspaces/workspaces/latest": "desk2",
		"data/sessions": f.dir + "/gone", "workspaces/workspaces/unmounted": f.dir + "/mount", "logs": f.dir,
	} {
		f.link(name, target)
	}
	f.source.Elsewhere = map[string]string{"provider-keys.json": f.dir + "/disk/keys"}
	result := f.update()
	f.wantPaths("brought", result.Brought, "data/inbox data/trading/a provider-keys.json "+desk+" workspaces/workspaces/unmounted")
	f.wantPaths("outside", result.OutsideLinks, "data/prices")
	f.wantPaths("missed", result.Missed, "data/sessions logs workspaces/workspaces/unmounted")
	f.must(os.RemoveAll(f.dir + "/disk"))
	if got := f.copied(ledger) + f.copied(desk+"/README.md"); got != "{}\n{}\n" || result.Totals.Symlinks != 4 {
		t.Errorf("got %q and %+v", got, result.Totals)
	}
}

func TestLocksAndSpecialFilesAreLeftOut(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{
		"state/guardian.lock/owner.json", "data/state/config-bootstrap.lock", desk + "/.git/index.lock", desk + "/.git/objects/pack/tmp_pack_1",
		"state/release.json", desk + "/yarn.lock", desk + "/tmp_notes",
	} {
		f.write(name, "{}")
	}
	f.must(unix.Mkfifo(f.path("data/pipe"), 0o600))
	if result := f.update(); result.Totals.Files != 4 || !result.Complete() {
		t.Errorf("got %+v in\n%s", result, f.describe(f.mirror.Dir()))
	}
}

func TestAHomePastTheLimitIsRefusedUnread(t *testing.T) {
	f := newFixture(t)
	for i := range 5 {
		f.write(fmt.Sprint("huge", i), "")
		if err := os.Truncate(f.path(fmt.Sprint("huge", i)), MaxBytes/4); err != nil {
			t.Skipf("this disk holds no such file: %v", err)
		}
	}
	if _, err := f.source.List(context.Background(), func(Item) error { return nil }); fault.CodeOf(err) != api.CodeTooLarge {
		t.Errorf("got %v", err)
	}
}

func TestPatterns(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		pattern, path string
		kind          api.EntryKind
		excluded      bool
	}{
		{"node_modules", desk + "/a/node_modules", api.KindDirectory, true},
		{"*.{csv,parquet}", desk + "/a.csv", api.KindFile, true},
		{"build/", desk + "/build", api.KindFile, false},
		{"/logs", "logs", api.KindDirectory, true},
		{"/logs", desk + "/logs", api.KindDirectory, false},
		{"workspaces/**/data", desk + "/a/data", api.KindDirectory, true},
		{"./data/cache", "data/cache", api.KindDirectory, true},
		{"data", desk + "/data", api.KindDirectory, true},
		{"data", "data", api.KindDirectory, false},
		{"*.json", ledger, api.KindFile, false},
		{"*.json", "workspaces/state/schedule-markers.json", api.KindFile, false},
		{"*.key", keyFile, api.KindFile, false},
		{"a", "data/trading/a", api.KindDirectory, false},
		{".DS_Store", "data/trading/.DS_Store", api.KindFile, true},
	} {
		item := Item{Entry: api.Entry{Path: c.path, Kind: c.kind}}
		if got := Matches(c.pattern, item) && !IsNeeded(item); got != c.excluded || api.CheckExclude(c.pattern) != nil {
			t.Errorf("%s excludes %s: %t", c.pattern, c.path, got)
		}
	}
	for _, bad := range []string{"", "/", ".", "!a", "../a", "~/a", "[a"} {
		if api.CheckExclude(bad) == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

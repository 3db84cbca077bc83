package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/snapshot"
	"alicectl/registry/file"
	"alicectl/testenv/need"
)

const ledgerFile = "data/trading/a/commit.json"

func (f *fixture) link(name, target string) {
	f.Helper()
	f.must(os.MkdirAll(filepath.Dir(filepath.Join(f.from, name)), 0o700))
	f.must(os.Symlink(target, filepath.Join(f.from, name)))
}

func (f *fixture) backUp() ([]byte, api.HomeScan) {
	f.Helper()
	backup, err := f.source.PlanBackup(f.Context())
	f.must(err)
	var archive bytes.Buffer
	scan, _, err := backup.Archive(f.Context(), &archive, nil)
	f.must(err)
	return archive.Bytes(), scan
}

func (f *fixture) restore(archive []byte) api.TransferResult {
	f.Helper()
	_, err := Verify(f.Context(), bytes.NewReader(archive), nil)
	f.must(err)
	result, err := f.receiver.Restore(f.Context(), bytes.NewReader(archive))
	f.must(err)
	return result
}

func (f *fixture) backUpAndRestore() api.HomeScan {
	f.Helper()
	archive, scan := f.backUp()
	f.restore(archive)
	return scan
}

func TestABackupThatMayLackFilesIsIncomplete(t *testing.T) {
	f := newFixture(t)
	backup, err := f.source.PlanBackup(t.Context())
	f.must(err)
	scan, err := backup.Take(t.Context(), func(context.Context, snapshot.Source) (snapshot.Result, error) {
		result := snapshot.Result{Totals: api.Totals{Files: 1}}
		result.Unsteady.Add("data/busy", "it kept changing")
		result.Unsteady.Add(workspaceDir+".git", snapshot.BeingMoved)
		return result, nil
	})
	f.must(err)
	f.wantPaths("missed", scan.Missed, workspaceDir+".git")
}

func (f *fixture) wantPaths(what string, list api.PathList, want ...string) {
	f.Helper()
	var got []string
	for _, one := range list.Paths {
		got = append(got, one.Path)
	}
	if !slices.Equal(got, want) {
		f.Errorf("%s: got %+v, want %q", what, list, want)
	}
}

// streamedArchive is the tar of a listing as in listed, where "-name" is a removal. It follows no rule.
func streamedArchive(tb testing.TB, listing string) ([]byte, api.Contents) {
	tb.Helper()
	m, contents := listed(listing)
	final := api.Contents{SchemaVersion: streamedVersion, Totals: api.Totals{Files: 1}}
	var packed bytes.Buffer
	archive, err := beginArchive(&packed, final, nil, nil)
	orFatal(tb, err)
	check := checker{streamed: true}
	for _, entry := range m.entries {
		var content *snapshot.Content
		if entry.Kind == api.KindFile {
			content, contents = &snapshot.Content{Reader: strings.NewReader(contents[0])}, contents[1:]
		}
		if name, isRemoval := strings.CutPrefix(entry.Path, "-"); isRemoval {
			_ = check.remove(name) // a listing may be meant to be refused
			orFatal(tb, archive.Remove(tb.Context(), name))
		} else {
			_ = check.add(entry)
			orFatal(tb, archive.Put(tb.Context(), snapshot.Item{Entry: entry}, content))
		}
	}
	final.Totals = check.totals
	orFatal(tb, archive.end(&final))
	decoder, err := decompress(&packed)
	orFatal(tb, err)
	defer decoder.Close()
	plain, err := io.ReadAll(decoder)
	orFatal(tb, err)
	return plain, final
}

func (f *fixture) archiveOf(listing string) []byte {
	plain, _ := streamedArchive(f, listing)
	var packed bytes.Buffer
	out, err := compress(&packed, 1)
	f.must(err)
	_, err = out.Write(plain)
	f.must(errors.Join(err, out.end()))
	return packed.Bytes()
}

func TestARestoreAndItsCheckRefuseWhatIsUnsafe(t *testing.T) {
	t.Parallel()
	for listing, words := range map[string]string{
		"../a=x":                       "not a plain path",
		"l>elsewhere\nl/a=x":           "not inside a directory",
		"a=x\na=y":                     "listed twice",
		"a=x\ndata>/elsewhere":         "lead out",
		"a=x\nsealing.key>a":           "lead out",
		"data=x":                       "is a file",
		"d/\nd/a=x\n-d":                "not empty",
		"a=x\n-../a":                   "absent",
		"a=x\n-a":                      "holds no files",
		"a=x\n" + receiptName + "=own": "is reserved",
	} {
		t.Run(words, func(t *testing.T) {
			f := newFixture(t)
			_, err := Verify(t.Context(), bytes.NewReader(f.archiveOf(listing)), nil)
			f.wantCode(err, api.CodeBackup, words)
			_, err = f.receiver.Restore(t.Context(), bytes.NewReader(f.archiveOf(listing)))
			f.wantCode(err, api.CodeBackup, words)
			if file.MayExist(stagingDir(f.to)) {
				t.Error("the staging directory is left")
			}
		})
	}
}

func TestWhatChangedDuringABackupIsRestoredAsItEnded(t *testing.T) {
	f := newFixture(t)
	f.restore(f.archiveOf("d/\nd/a=old\nd/l>a\n-d/a\n-d/l\n-d\nd/\nd/a=first\n-d/a\nd/a=second\nd/\ne/\n-e\ne=file"))
	if got := f.arrived("d/a") + f.arrived("e"); got != "secondfile" || file.MayExist(f.to+"/d/l") {
		t.Errorf("got %q", got)
	}
}

func TestARestoreRenamesWhatItsDiskCannotHold(t *testing.T) {
	f := newFixture(t)
	long := strings.Repeat("研", 300)
	result := f.restore(f.archiveOf(fmt.Sprintf("%[1]s/\n%[1]s/%[1]s.csv=one\n%[1]s/%[1]s2.csv=two\n%[1]s/l>x\nfar>%[2]s", long, strings.Repeat("x", 4096))))
	short := strings.Repeat("研", maxStem/3)
	if got := f.arrived(short+"~1/"+short+"~1.csv") + f.arrived(short+"~1/"+short+"~2.csv"); got != "onetwo" || !file.MayExist(f.to+"/"+short+"~1/l") {
		t.Errorf("got %q", got)
	}
	f.wantPaths("links", result.LinksNotMade, "far")
	if result.Renamed.Count != 3 {
		t.Errorf("got %+v", result.Renamed)
	}
}

func TestNamesOnADiskThatIgnoresCaseAndWantsUTF8(t *testing.T) {
	t.Parallel()
	var names placer
	disk := map[string]bool{}
	create := func(name string) error {
		switch {
		case strings.ToValidUTF8(name, "") != name:
			return unix.EILSEQ
		case disk[strings.ToLower(name)]:
			return unix.EEXIST
		}
		disk[strings.ToLower(name)] = true
		return nil
	}
	for _, c := range [][2]string{
		{"BCPC.csv", "BCPC.csv"}, {"BCpC.csv", "BCpC~1.csv"}, {"bcpc.csv", "bcpc~2.csv"}, {"BCpC~1.csv", "BCpC~1~1.csv"},
		{"caf\xe9", "caf%E9~1"}, {"caf\xe9/a", "caf%E9~1/a"}, {"caf\xe9/A", "caf%E9~1/A~1"}, {".env", ".env"}, {".ENV", ".ENV~1"},
	} {
		if err := names.place(c[0], create); err != nil || names.onDisk(c[0]) != c[1] {
			t.Errorf("%q became %q: %v", c[0], names.onDisk(c[0]), err)
		}
	}
}

func (f *fixture) addSparseFile(name string, size int64) {
	file, err := os.Create(filepath.Join(f.from, name))
	f.must(err)
	_, first := file.WriteAt([]byte("early"), 3<<20+5)
	_, second := file.WriteAt([]byte("late"), size/2)
	f.must(errors.Join(first, second, file.Truncate(size), file.Close()))
	f.must(os.Chtimes(file.Name(), time.Time{}, time.Unix(1e9, 123)))
}

func (f *fixture) wantSparse(name string) {
	f.Helper()
	info, err := os.Stat(name)
	f.must(err)
	if blocks := info.Sys().(*syscall.Stat_t).Blocks; blocks > 4096 {
		f.Errorf("%s takes %d blocks", name, blocks)
	}
}

func TestASparseFileStaysSparse(t *testing.T) {
	t.Parallel()
	for way, copyHome := range map[string]func(*fixture){
		"backup": func(f *fixture) { f.backUpAndRestore() }, "transfer": func(f *fixture) { f.transfer() },
	} {
		t.Run(way, func(t *testing.T) {
			f := newFixture(t)
			f.addSparseFile("data/sparse", 16<<20+1)
			copyHome(f)
			f.wantSame()
			f.wantSparse(f.to + "/data/sparse")
		})
	}
}

func TestPlainTarOpensABackup(t *testing.T) {
	f := newFixture(t)
	need.Program(t, "zstd")
	for _, name := range []string{"Icon\r", `back\slash`, "研究", strings.Repeat("long/", 40) + "a"} {
		f.write("data/"+name, name)
	}
	f.addSparseFile("data/"+strings.Repeat("sparse", 30), 16<<20+1)
	f.link("data/python", "/usr/bin/python3")
	archive, scan := f.backUp()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "zstd -dc | tar -xf -")
	cmd.Dir, cmd.Stdin = f.dir, bytes.NewReader(archive)
	if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
		t.Fatalf("%v: %s", err, out)
	}
	f.to = f.dir + "/home"
	f.wantSame()
	f.wantSparse(f.to + "/data/" + strings.Repeat("sparse", 30))
	if list := f.arrived("../" + archiveManifest); strings.Count(list, "\n") != 1+scan.Entries() || !strings.Contains(list, string(sumOf([]byte("hello")))) {
		t.Errorf("the list is\n%s", list)
	}
}

// addLinkedState puts a ledger and a Workspace on another disk.
func (f *fixture) addLinkedState() {
	f.write("../disk/account/commit.json", `{"commits":["bought"]}`)
	f.write("../disk/desk/README.md", "desk")
	f.link(path.Dir(ledgerFile), f.dir+"/disk/account")
	f.link(workspaceDir, "../../../disk/desk")
}

func (f *fixture) wantLinkedState() {
	f.Helper()
	f.must(os.RemoveAll(f.dir + "/disk"))
	if got := f.arrived(ledgerFile) + f.arrived(workspaceDir+"README.md"); got != `{"commits":["bought"]}desk` {
		f.Errorf("got %q", got)
	}
}

func TestATransferTakesTheDataBehindALink(t *testing.T) {
	f := newFixture(t)
	f.addLinkedState()
	if notes := f.pack().HomeScan.Notes; len(notes) != 2 || !strings.Contains(notes[0], f.dir+"/disk/account") {
		t.Errorf("the notes are %q", notes)
	}
	f.transfer()
	f.wantLinkedState()
}

func TestABackupKeepsLinksAndNoneLeadsBackToTheOriginal(t *testing.T) {
	f := newFixture(t)
	f.addLinkedState()
	links := map[string][2]string{
		"data/absolute": {f.from + "/data/note", f.to + "/data/note"}, "data/around": {"../../from/data/note", f.to + "/data/note"},
		"data/ledger": {f.dir + "/disk/account/commit.json", f.to + "/" + ledgerFile}, "data/near": {"note", "note"},
	}
	for i := range 30 {
		links[fmt.Sprint("python", i)] = [2]string{"/usr/bin/python3", "/usr/bin/python3"}
	}
	for name, targets := range links {
		f.link(name, targets[0])
	}
	archive, scan := f.backUp()
	result := f.restore(archive)
	f.wantLinkedState()
	f.wantPaths("brought", scan.Brought, path.Dir(ledgerFile), path.Clean(workspaceDir))
	for name, targets := range links {
		if got, _ := os.Readlink(f.to + "/" + name); got != targets[1] {
			t.Errorf("%s leads to %q", name, got)
		}
	}
	if len(scan.OutsideLinks.Paths) < 30 || len(result.OutsideLinks.Paths) != 30 {
		t.Errorf("the backup names %+v, and the restore %+v", scan.OutsideLinks, result.OutsideLinks)
	}
}

func TestABackupWithoutCredentialsIsNotFooledByALink(t *testing.T) {
	f := newFixture(t)
	f.addWorkspace()
	f.must(os.Rename(f.from+"/data", f.from+"/aside"))
	f.link("data", "aside")
	f.source.Packing.WithoutCredentials = true
	f.backUpAndRestore()
	f.wantNoSecret()
	f.arrived("data/note")
}

// addRepositories gives the Workspace a worktree, a submodule, a repository that borrows from it, and fsmonitor's socket.
func (f *fixture) addRepositories() {
	f.addWorkspace()
	dir := f.from + "/" + workspaceDir
	f.git(f.dir, "clone", "--quiet", dir, "library")
	f.git(dir, "worktree", "add", "--quiet", "-b", "idea", "idea")
	f.git(dir, "clone", "--quiet", "--shared", dir, "nested")
	f.git(dir, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", f.dir+"/library", "lib")
	f.git(dir+"lib", "remote", "set-url", "origin", "https://ada:s3cret@example.com/lib.git")
	f.must(unix.Mkfifo(dir+".git/fsmonitor--daemon.ipc", 0o600))
}

func TestRepositoriesInTheCopyNeedNothingOfTheOriginal(t *testing.T) {
	t.Parallel()
	for way, copyHome := range map[string]func(*fixture) api.TransferResult{
		"backup":   func(f *fixture) api.TransferResult { archive, _ := f.backUp(); return f.restore(archive) },
		"transfer": func(f *fixture) api.TransferResult { return f.transfer().TransferResult },
	} {
		t.Run(way, func(t *testing.T) {
			f := newFixture(t)
			f.addRepositories()
			f.wantPaths("outside", copyHome(f).GitOutside)
			f.must(os.RemoveAll(f.from))
			dir := f.to + "/" + workspaceDir
			for _, repository := range []string{"idea", "nested", "lib"} {
				f.git(dir+repository, "commit", "--quiet", "--allow-empty", "--message", "In "+repository)
				f.git(dir+repository, "fsck", "--strict")
			}
			f.git(dir, "worktree", "prune")
			f.git(dir+"nested", "fetch", "--quiet")
			if got := f.git(dir+"idea", "log", "--format=%s", "-1") + f.git(dir, "log", "--format=%s", "-1", "idea", "--"); got != "In ideaIn idea" {
				t.Errorf("got %q", got)
			}
			if !strings.Contains(f.arrived(workspaceDir+".git/modules/lib/config"), "s3cret") {
				t.Error("the submodule has lost its login")
			}
		})
	}
}

func TestRepositoriesThatNeedSomethingOutsideAreNamed(t *testing.T) {
	f := newFixture(t)
	f.addWorkspace()
	dir := f.from + "/" + workspaceDir
	f.git(f.dir, "clone", "--quiet", dir, "library")
	f.git(f.dir+"/library", "worktree", "add", "--quiet", dir+"linked")
	f.git(dir, "clone", "--quiet", "--shared", f.dir+"/library", "borrower")
	f.git(dir, "worktree", "add", "--quiet", f.dir+"/away")
	archive, scan := f.backUp()
	want := []string{path.Clean(workspaceDir), workspaceDir + "borrower", workspaceDir + "linked"}
	f.wantPaths("at the backup", scan.GitOutside, want...)
	f.wantPaths("at the restore", f.restore(archive).GitOutside, want...)
	if blocked := fmt.Sprint(api.Blocked(f.pack().HomeScan.Blockers)); !strings.Contains(blocked, "ELINKEDWORKTREE") || !strings.Contains(blocked, "EGITPORTABILITY") {
		t.Errorf("a transfer: %s", blocked)
	}
}

func TestADamagedHomeIsBackedUpAndRestored(t *testing.T) {
	f := newFixture(t)
	f.write(registryFile, `{"version":1,"workspaces":[{"dir":"`+f.from+`/workspaces/workspaces/a"},{"id":"far","dir":"`+f.dir+`/far"}]}`)
	f.write("workspaces/workspaces/a/README.md", "a")
	f.write("../far/README.md", "far")
	for _, name := range []string{catalogFile, "data/config/alice-project.json", modeFile} {
		f.write(name, "[1]")
	}
	f.backUpAndRestore()
	if table := f.arrived(registryFile); strings.Count(table, f.to+"/workspaces/workspaces/") != 2 || f.arrived("workspaces/workspaces/far/README.md") != "far" {
		t.Errorf("the registry is %s", table)
	}
}

func TestExcludedPathsAndTheInstallationStayOut(t *testing.T) {
	f := newFixture(t)
	stay := []string{
		"cli-versions/0.89.2/a", "sources/main/a", workspaceDir + "node_modules/a", workspaceDir + "data/a", workspaceDir + "a.json", "cache/a",
	}
	for _, name := range append(stay, ledgerFile, workspaceDir+".git/data", workspaceDir+"sources/a") {
		f.write(name, "{}")
	}
	f.source.ExcludeSetting = []string{"node_modules/"}
	f.source.Packing.Exclude = []string{"data", "*.json", f.from + "/cache", "typo"}
	scan := f.backUpAndRestore()
	for _, name := range stay {
		if file.MayExist(f.to + "/" + name) {
			t.Errorf("%s is in the backup", name)
		}
	}
	if scan.Files != 4 || !scan.Complete() || len(scan.Notes) != 1 || !strings.Contains(scan.Notes[0], "typo") || scan.Excluded[0].Files != 4 {
		t.Errorf("got %+v", scan)
	}
	entries, err := f.pack().Entries(t.Context())
	f.must(err)
	if slices.ContainsFunc(entries, func(e api.Entry) bool { return e.Path == "sources" || e.Path == "cli-versions" }) {
		t.Error("a transfer takes the installation")
	}
}

func TestAModeThatIsLoweredDuringABackupIsTheCopys(t *testing.T) {
	f := newFixture(t)
	backup, err := f.source.PlanBackup(t.Context())
	f.must(err)
	modes := []api.TradingMode{api.TradingPro, api.TradingReadonly}
	backup.Inherit = func(context.Context) (inherited api.Inheritance) {
		inherited.Mode, modes = modes[0], modes[1:]
		return inherited
	}
	var archive bytes.Buffer
	_, _, err = backup.Archive(t.Context(), &archive, nil)
	f.must(err)
	f.restore(archive.Bytes())
	if !strings.Contains(f.arrived(modeFile), "readonly") {
		t.Errorf("got %s", f.arrived(modeFile))
	}
}

// lateContext ends once it has been asked so many times, which reaches each point of a restore in turn.
type lateContext struct {
	context.Context
	cancel context.CancelFunc
	left   chan struct{}
}

func (c lateContext) Err() error {
	select {
	case <-c.left:
	default:
		c.cancel()
	}
	return c.Context.Err()
}

func TestARestoreThatIsInterruptedAnywhereLeavesNothing(t *testing.T) {
	f := newFixture(t)
	archive, _ := f.backUp()
	for asked := range 200 {
		ctx, cancel := context.WithCancel(t.Context())
		left := make(chan struct{}, asked)
		for range asked {
			left <- struct{}{}
		}
		_, err := f.receiver.Restore(lateContext{ctx, cancel, left}, bytes.NewReader(archive))
		cancel()
		if file.MayExist(stagingDir(f.to)) {
			t.Fatalf("the staging directory is left after %v", err)
		}
		if err == nil {
			return
		}
		f.wantCode(err, fault.CodeCancelled, "")
	}
	t.Fatal("no restore got to its end")
}

package snapshot

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"alicectl/agent/api"
)

const (
	ledger = "data/trading/a/commit.json"
	desk   = "workspaces/workspaces/desk"
)

// fixture is a home and a mirror of it.
type fixture struct {
	*testing.T
	dir, home string
	source    Source
	mirror    *Mirror
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{T: t}
	var err error
	f.dir, err = filepath.EvalSymlinks(t.TempDir())
	f.must(err)
	f.home = f.dir + "/home"
	f.source.Dir = f.home
	f.write("data/note", "hello")
	f.open(MirrorOptions{})
	t.Cleanup(func() { f.mirror.Close() })
	return f
}

func (f *fixture) open(options MirrorOptions) {
	f.Helper()
	if f.mirror != nil {
		f.must(f.mirror.Close())
	}
	mirror, err := OpenMirror(f.Context(), f.dir+"/mirror", options)
	f.must(err)
	f.mirror = mirror
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) path(name string) string {
	f.Helper()
	name = filepath.Join(f.home, name)
	f.must(os.MkdirAll(filepath.Dir(name), 0o700))
	return name
}

// write makes a file that was last written long ago.
func (f *fixture) write(name, content string) {
	f.Helper()
	f.must(os.WriteFile(f.path(name), []byte(content), 0o600))
	f.must(os.Chtimes(f.path(name), time.Time{}, time.Now().Add(-24*time.Hour)))
}

func (f *fixture) link(name, target string) {
	f.Helper()
	f.must(os.Symlink(target, f.path(name)))
}

func (f *fixture) copied(name string) string {
	f.Helper()
	content, err := os.ReadFile(filepath.Join(f.mirror.Dir(), name))
	f.must(err)
	return string(content)
}

func (f *fixture) update() Result {
	f.Helper()
	result, err := f.mirror.Update(f.Context(), f.source)
	f.must(err)
	return result
}

// settle updates until nothing is left that was too new to be trusted.
func (f *fixture) settle() Result {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if result := f.update(); result.Read == (api.Totals{}) {
			return result
		}
	}
	f.Fatal("every pass reads something")
	return Result{}
}

// meanwhile repeats step until the test ends.
func (f *fixture) meanwhile(step func(n int) error) {
	var worker sync.WaitGroup
	f.Cleanup(worker.Wait)
	worker.Go(func() {
		for n := 0; f.Context().Err() == nil; n++ {
			if err := step(n); err != nil {
				f.Error(err)
				return
			}
		}
	})
}

func (f *fixture) tryGit(dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(context.WithoutCancel(f.Context()), "git",
		append([]string{"-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "maintenance.auto=false"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.dir, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %q: %w\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

func (f *fixture) git(dir string, args ...string) string {
	f.Helper()
	out, err := f.tryGit(dir, args...)
	f.must(err)
	return out
}

func (f *fixture) describe(root string) string {
	f.Helper()
	var lines strings.Builder
	f.must(filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == root {
			return err
		}
		info, err := entry.Info()
		f.must(err)
		target, _ := os.Readlink(name)
		fmt.Fprintf(&lines, "%q %s %d %s", name[len(root):], info.Mode(), info.ModTime().UnixNano(), target)
		if entry.Type().IsRegular() {
			content, err := os.ReadFile(name)
			f.must(err)
			fmt.Fprintf(&lines, " %x", sha256.Sum256(content))
		}
		lines.WriteString("\n")
		return nil
	}))
	return lines.String()
}

func (f *fixture) wantSame() {
	f.Helper()
	if from, to := f.describe(f.home), f.describe(f.mirror.Dir()); from != to {
		f.Fatalf("the home is\n%s\nand the mirror is\n%s", from, to)
	}
}

func (f *fixture) wantPaths(what string, list api.PathList, want string) {
	f.Helper()
	var paths []string
	for _, one := range list.Paths {
		paths = append(paths, one.Path)
	}
	if strings.Join(paths, " ") != want || list.Count != len(paths) {
		f.Fatalf("%s: got %+v, want %s", what, list, want)
	}
}

// hooked is a Target that lets a test act at a chosen point of a pass.
type hooked struct {
	Target
	before func(Item)
}

func (h hooked) Put(ctx context.Context, item Item, content *Content) error {
	h.before(item)
	return h.Target.Put(ctx, item, content)
}

// whenPutting runs do once, just before the mirror is given the first entry that matches.
func (f *fixture) whenPutting(matches func(Item) bool, do func()) {
	do = sync.OnceFunc(do)
	f.mirror.copy.target = hooked{f.mirror.copy.target, func(item Item) {
		if matches(item) {
			do()
		}
	}}
}

func is(name string) func(Item) bool { return func(item Item) bool { return item.Path == name } }

package snapshot

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/testenv/account"
)

// updateUnprivileged updates as the owner of the files, whom their modes bind even if the test runs as root.
func (f *fixture) updateUnprivileged() (Result, error) {
	if os.Geteuid() == 0 {
		f.must(filepath.WalkDir(filepath.Dir(f.dir), func(name string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return os.Lchown(name, account.OtherUID, -1)
		}))
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		f.must(unix.Setfsuid(account.OtherUID))
		defer func() { f.must(unix.Setfsuid(0)) }()
	}
	return f.mirror.Update(f.Context(), f.source)
}

func TestWhatCannotBeReadIsLeftOutAndNamed(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"a/root's", "b/closed/x", "c/unsearchable/x", ledger} {
		f.write(name, "{}")
	}
	for name, mode := range map[string]fs.FileMode{"a/root's": 0, "b/closed": 0, "c/unsearchable": 0o400} {
		f.must(os.Chmod(f.home+"/"+name, mode))
		t.Cleanup(func() { f.must(os.Chmod(f.home+"/"+name, 0o700)) })
	}
	result, err := f.updateUnprivileged()
	f.must(err)
	f.wantPaths("missed", result.Missed, "a/root's b/closed c/unsearchable/x")
	if result.Complete() || result.Totals.Files != 2 || result.Missed.Paths[0].Note != "permission denied" {
		t.Errorf("got %+v", result)
	}
	f.must(os.Chmod(f.path(ledger), 0))
	if _, err := f.updateUnprivileged(); fault.CodeOf(err) != api.CodeUnreadable || !strings.Contains(err.Error(), ledger) {
		t.Errorf("with a ledger that cannot be read: %v", err)
	}
}

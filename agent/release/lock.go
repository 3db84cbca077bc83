package release

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/probe"
	"alicectl/registry/file"
)

const (
	// lockLimit outlasts an agent whose link has frozen, which holds the lock until it misses its origin.
	lockLimit = 3 * time.Minute
	// lockSlack is how long an installer may take to write its pid, and how far a process's start time may be off.
	lockSlack = 2 * time.Second
)

func lockDir(root string) string { return filepath.Join(root, ".cli-install.lock") }

// installerPID is the live process that the installer's lock names, or 0.
func installerPID(root string) int {
	path := filepath.Join(lockDir(root), "pid")
	text, _ := os.ReadFile(path)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	process, running := proc.Find(pid)
	info, err := os.Stat(path)
	if !running || err != nil || process.Started.After(info.ModTime().Add(lockSlack)) { // the pid has been reused
		return 0
	}
	return pid
}

// lock takes both locks of OpenAlice's installer: a kernel lock, and a directory with a pid, which is all that its rollback looks at.
func (s Store) lock(ctx context.Context) (unlock func(), err error) {
	if err := file.MakeDir(s.Root); err != nil {
		return nil, err
	}
	busy := fault.Errorf(fault.CodeTimedOut, "another install in %s is still under way after %s", s.Root, lockLimit).
		WithHint("try again when it has finished; %s names its process", filepath.Join(lockDir(s.Root), "pid"))
	ctx, cancel := context.WithTimeoutCause(ctx, lockLimit, busy)
	defer cancel()
	guard := flock.New(lockDir(s.Root) + ".guard")
	sayWaiting := sync.OnceFunc(func() { s.Watch.Stage("waiting for another install in %s", s.Root) })
	var failure error
	err = probe.Until(ctx, func() bool {
		var locked bool
		locked, failure = guard.TryLock()
		if failure != nil || (locked && !s.isLockDirHeld()) {
			return true
		}
		sayWaiting()
		return false
	})
	if err == nil && failure == nil {
		failure = s.claimLockDir()
	}
	if err := errors.Join(err, failure); err != nil {
		guard.Close()
		return nil, err
	}
	return func() {
		_ = os.RemoveAll(lockDir(s.Root)) // one that stays is stale once this process has ended
		guard.Close()
	}, nil
}

// isLockDirHeld is asked with the kernel lock held. It finds an installer on macOS, which may lock in another way.
func (s Store) isLockDirHeld() bool {
	if pid := installerPID(s.Root); pid != 0 {
		return pid != os.Getpid()
	}
	info, err := os.Stat(lockDir(s.Root))
	return err == nil && !file.Exists(filepath.Join(lockDir(s.Root), "pid")) && time.Since(info.ModTime()).Abs() < lockSlack
}

func (s Store) claimLockDir() error {
	dir := lockDir(s.Root)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "pid"), []byte(strconv.Itoa(os.Getpid())+"\n"), 0o600)
}

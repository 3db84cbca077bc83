// Package tempdir makes directories for sockets in the temporary directory, and keeps them from the system's cleaners.
package tempdir

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// longestParent leaves room in a socket's path for our names, and for the 17 bytes that ssh adds.
	longestParent = 55
	// touchInterval is far below the three days after which macOS, the quickest, removes a file.
	touchInterval = time.Hour
)

// Parent is tmpdir, the value of TMPDIR, if a socket can be made there, and otherwise /tmp. A session can outlive its
// TMPDIR, and ssh would expand a % or a $ in it.
func Parent(tmpdir string) string {
	fits := filepath.IsAbs(tmpdir) && len(tmpdir) <= longestParent && !strings.ContainsAny(tmpdir, "%$")
	if fits && unix.Access(tmpdir, unix.W_OK|unix.X_OK) == nil {
		return tmpdir
	}
	return "/tmp"
}

// Touch marks a file and its directory as in use, for the cleaners that go by age. It writes at most once an hour.
func Touch(path string) {
	info, err := os.Lstat(path)
	if err != nil || time.Since(info.ModTime()) < touchInterval {
		return
	}
	now := time.Now()
	_ = os.Chtimes(path, now, now) // a file that is removed all the same must be lived without
	_ = os.Chtimes(filepath.Dir(path), now, now)
}

// Keep protects a file and its directory until release is called. systemd-tmpfiles passes over a directory
// that is locked, and the other cleaners over a file that was touched lately.
func Keep(path string) (release func()) {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return func() {}
	}
	_ = unix.Flock(int(dir.Fd()), unix.LOCK_SH|unix.LOCK_NB) // touching is enough, where there are no locks
	released := make(chan struct{})
	var toucher sync.WaitGroup
	toucher.Go(func() {
		ticker := time.NewTicker(touchInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				Touch(path)
			case <-released:
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(released)
		toucher.Wait()
		dir.Close()
	})
}

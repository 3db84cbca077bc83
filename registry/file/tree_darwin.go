package file

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// SyncTree makes a directory and all in it outlast a power cut. It hands each file to
// the drive, and then has the drive empty its cache once, which is the slow part.
func SyncTree(ctx context.Context, dir string) error {
	err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		f, err := os.Open(name)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := unix.Fsync(int(f.Fd())); err != nil {
			return os.NewSyscallError("fsync", err)
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	return Sync(dir)
}

// WhileSyncing leaves all to SyncTree, since macOS cannot sync one file system.
func WhileSyncing(_ context.Context, _ string, write func() error) error { return write() }

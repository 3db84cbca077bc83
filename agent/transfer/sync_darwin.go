package transfer

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"alicectl/registry/file"
)

// syncTree hands each file to the drive, and then has the drive empty its cache once, which is the slow part.
func syncTree(ctx context.Context, dir string) error {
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
	return file.Sync(dir)
}

// whileSyncing leaves all to syncTree, since macOS cannot sync one file system.
func whileSyncing(_ context.Context, _ string, write func() error) error { return write() }

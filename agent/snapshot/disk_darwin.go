package snapshot

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"alicectl/registry/file"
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
	return file.Sync(dir)
}

// createFile makes a new file, as a clone of original if that is set and the disk can.
func createFile(root *os.Root, name string, original *os.File) (f *os.File, cloned bool, err error) {
	clone := func(dir int, base string) error { return unix.Fclonefileat(int(original.Fd()), dir, base, 0) }
	if original == nil || inParent(root, name, clone) != nil {
		f, err = root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		return f, false, err
	}
	if err := root.Chmod(name, 0o600); err != nil { // a clone has its original's mode
		return nil, false, err
	}
	f, err = root.OpenFile(name, os.O_WRONLY, 0)
	return f, true, err
}

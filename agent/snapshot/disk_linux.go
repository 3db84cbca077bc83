package snapshot

import (
	"context"
	"os"

	"golang.org/x/sys/unix"
)

// SyncTree makes a directory and all in it outlast a power cut. It syncs the whole file
// system once, which is far quicker than each of many small files.
func SyncTree(_ context.Context, dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(file.Fd())))
}

// createFile makes a new file, as a clone of original if that is set and the disk can.
func createFile(root *os.Root, name string, original *os.File) (f *os.File, cloned bool, err error) {
	f, err = root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil || original == nil {
		return f, false, err
	}
	return f, unix.IoctlFileClone(int(f.Fd()), int(original.Fd())) == nil, nil
}

package snapshot

import (
	"os"

	"golang.org/x/sys/unix"
)

// createFile makes a new file, as a clone of original if that is set and the disk can.
func createFile(root *os.Root, name string, original *os.File) (f *os.File, cloned bool, err error) {
	f, err = root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil || original == nil {
		return f, false, err
	}
	return f, unix.IoctlFileClone(int(f.Fd()), int(original.Fd())) == nil, nil
}

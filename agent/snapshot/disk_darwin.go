package snapshot

import (
	"os"

	"golang.org/x/sys/unix"
)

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

package file

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Exists reports whether path is known to lead to something. It follows a symbolic link,
// and is false on any error. It suits a caller that is about to use what is there.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// MayExist is false only if nothing has that name, not even a broken link. It is true if that cannot
// be checked, so it suits a caller that would overwrite or overlook what is there.
func MayExist(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

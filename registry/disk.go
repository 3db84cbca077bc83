package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

const (
	maxFileSize = 1 << 20
	privateDir  = 0o700
)

// readFile reads a small regular file. Only a file that is truly absent gives
// fs.ErrNotExist: behind a broken link there are settings that we cannot see.
func readFile(path string) ([]byte, error) {
	data, err := file.Read(path, maxFileSize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := checkNoBrokenLink(path); err != nil {
			return nil, err
		}
	case fault.CodeOf(err) == api.CodeTooLarge:
		return nil, file.TooLarge("the file", maxFileSize)
	case fault.CodeOf(err) == api.CodeHomeFile:
		return nil, errors.New("not a regular file")
	}
	return data, file.WithoutPath(err)
}

// checkNoBrokenLink fails if a symbolic link on the way to path has no target.
func checkNoBrokenLink(path string) error {
	for dir := range upward(path) {
		info, err := os.Lstat(dir)
		if err != nil {
			continue
		}
		if info.Mode()&fs.ModeSymlink != 0 && !file.Exists(dir) {
			return fmt.Errorf("the symbolic link %s leads nowhere", dir)
		}
		break
	}
	return nil
}

// replaceFile always leaves the file private, since settings may hold secrets. If path
// is a symbolic link, as a dotfile manager makes, the link's target is replaced.
func replaceFile(path string, data []byte) error {
	return file.WriteMode(realPath(path), data, file.Private)
}

// ensureFile creates a file, unless it exists.
func ensureFile(path string, data []byte) error {
	if err := file.Create(path, data); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

package registry

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

const (
	maxFileSize = 1 << 20
	privateFile = 0o600
	privateDir  = 0o700
)

var errTooLarge = fmt.Errorf("the file is over the limit of %d MiB", maxFileSize>>20)

// readFile reads a small regular file. Only a file that is truly absent gives
// fs.ErrNotExist: behind a broken link there are settings that we cannot see.
func readFile(path string) ([]byte, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if err := checkNoBrokenLink(path); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, withoutPath(err)
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, errTooLarge
	}
	return data, withoutPath(err)
}

// checkNoBrokenLink fails if a symbolic link on the way to path has no target.
func checkNoBrokenLink(path string) error {
	for dir := range upward(path) {
		info, err := os.Lstat(dir)
		if err != nil {
			continue
		}
		if info.Mode()&fs.ModeSymlink != 0 && !exists(dir) {
			return fmt.Errorf("the symbolic link %s leads nowhere", dir)
		}
		break
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// withoutPath strips an error for a message that names the path itself.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// replaceFile swaps in new contents, whole and durably. If path is a symbolic
// link, as a dotfile manager makes, it is the link's target that is replaced.
func replaceFile(path string, data []byte) error {
	return publish(realPath(path), data, (*renameio.PendingFile).CloseAtomicallyReplace)
}

// createFile makes a file appear whole and durably, or fails with fs.ErrExist.
func createFile(path string, data []byte) error {
	return publish(path, data, func(pending *renameio.PendingFile) error {
		if err := pending.Sync(); err != nil {
			return err
		}
		return os.Link(pending.Name(), path)
	})
}

// ensureFile is createFile, content to leave an existing file alone.
func ensureFile(path string, data []byte) error {
	if err := createFile(path, data); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func publish(path string, data []byte, commit func(*renameio.PendingFile) error) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	pending, err := renameio.TempFile(dir.Name(), path)
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }() // at worst a private temporary file is left
	if _, err := pending.Write(data); err != nil {
		return err
	}
	if err := commit(pending); err != nil {
		return err
	}
	return dir.Sync()
}

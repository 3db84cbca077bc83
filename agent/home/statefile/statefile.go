// Package statefile reads and replaces the files of a home. A read is bounded,
// and its error names the file but never quotes it, since some hold secrets. A
// write is whole and durable, or does not happen.
package statefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// ByteOrderMark is what some editors put at the start of UTF-8 text.
const ByteOrderMark = "\uFEFF"

// Problem is a file, or a line of one, that was passed over so that the rest could be shown.
type Problem struct {
	File string `json:"file"`
	// Message names the file too.
	Message string `json:"message"`
}

// ProblemOf reports the failure to read a file.
func ProblemOf(path string, err error) Problem { return Problem{File: path, Message: err.Error()} }

// Invalid is the error of a file that does not hold what it should.
func Invalid(path, format string, args ...any) *fault.Error {
	return fault.Errorf(api.CodeHomeFile, "%s: %s", path, fmt.Sprintf(format, args...))
}

// TooLarge is the error of something that is, or would be, past its limit.
func TooLarge(name string, limit int64) *fault.Error {
	size := fmt.Sprintf("%d KiB", limit>>10)
	if limit >= 1<<20 {
		size = fmt.Sprintf("%d MiB", limit>>20)
	}
	return fault.Errorf(api.CodeTooLarge, "%s is over the limit of %s", name, size)
}

// Open opens a regular file of at most limit bytes, and gives its size.
func Open(path string, limit int64) (*os.File, int64, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = Invalid(path, "not a regular file")
	case info.Size() > limit:
		err = TooLarge(path, limit)
	default:
		return file, info.Size(), nil
	}
	file.Close()
	return nil, 0, err
}

// Read is the content of a regular file of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	file, size, err := Open(path, limit)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, size)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return data, nil
}

// Write replaces a file with data.
func Write(path string, data []byte) error { return Replace(path, writing(data)) }

// Replace replaces a file, or the target of a link, with what fill writes. A
// file keeps its permissions, and a new one is private.
func Replace(path string, fill func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return publish(path, fill, (*renameio.PendingFile).CloseAtomicallyReplace)
}

// Create makes a private file appear whole, or fails with fs.ErrExist.
func Create(path string, data []byte) error {
	return publish(path, writing(data), func(pending *renameio.PendingFile) error {
		if err := pending.Sync(); err != nil {
			return err
		}
		return os.Link(pending.Name(), path)
	})
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func publish(path string, fill func(io.Writer) error, commit func(*renameio.PendingFile) error) error {
	dir := filepath.Dir(path)
	if err := MakeDir(dir); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithPermissions(0o600), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }() // at worst a hidden temporary file is left
	if err := fill(pending); err != nil {
		return err
	}
	if err := commit(pending); err != nil {
		return err
	}
	return Sync(dir)
}

// MakeDir makes a private directory and those above it, durably.
func MakeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := MakeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Sync(parent)
}

// Sync makes a file's content, or the names in a directory, outlast a power cut.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

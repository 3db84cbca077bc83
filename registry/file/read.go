// Package file reads and writes small files safely. A read is bounded and never
// blocks, and its error names the file but never quotes it, since some hold
// secrets. A write is atomic and durable.
package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// TooLarge is the error of something that is, or would be, past its limit.
func TooLarge(name string, limit int64) *fault.Error {
	size := fmt.Sprintf("%d KiB", limit>>10)
	if limit >= 1<<20 {
		size = fmt.Sprintf("%d MiB", limit>>20)
	}
	return fault.Errorf(api.CodeTooLarge, "%s is over the limit of %s", name, size)
}

// Open opens a regular file of at most limit bytes, and returns its size.
func Open(path string, limit int64) (*os.File, int64, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = fault.Errorf(api.CodeHomeFile, "%s: not a regular file", path)
	case info.Size() > limit:
		err = TooLarge(path, limit)
	default:
		return f, info.Size(), nil
	}
	f.Close()
	return nil, 0, err
}

// Read returns the content of a regular file of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	f, size, err := Open(path, limit)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	// The file may have grown or shrunk since it was opened.
	content := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(f, limit+1)); err != nil {
		return nil, err
	}
	if int64(content.Len()) > limit {
		return nil, TooLarge(path, limit)
	}
	return content.Bytes(), nil
}

// WithoutPath is the cause of an error, for a message that names the file itself.
func WithoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

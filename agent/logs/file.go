package logs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"alicectl/agent/api/fault"
)

// errChanged says that a log was rotated or truncated under its reader, who should start again.
var errChanged = errors.New("the log changed while it was being read")

// logFile is an open regular file. Its size is the one it had when it was opened.
type logFile struct {
	fs.FileInfo
	handle *os.File
	// older is the file that was written before this one, if there is one.
	older *logFile
}

// openToRead does not wait for the other end if path is a pipe.
func openToRead(path string, flags int) (*logFile, error) {
	handle, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|flags, 0)
	if err != nil {
		return nil, err
	}
	info, err := handle.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = notRegular(path)
	}
	if err != nil {
		handle.Close()
		return nil, err
	}
	return &logFile{FileInfo: info, handle: handle}, nil
}

func notRegular(path string) error {
	return fault.Errorf(fault.CodeUnsafeLogPath, "the log %s is not a regular file", path).
		WithHint("move it out of the way")
}

// read returns the bytes from one offset up to another. A negative one is the file's start.
func (f *logFile) read(from, to int64) (string, error) {
	from = max(from, 0)
	data := make([]byte, to-from)
	_, err := f.handle.ReadAt(data, from)
	if errors.Is(err, io.EOF) {
		err = errChanged
	}
	return string(data), err
}

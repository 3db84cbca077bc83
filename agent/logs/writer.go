package logs

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// Open opens a log for appending. It makes the file and its directory, private
// to their owner, if they are missing.
func Open(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return openToAppend(path)
}

// openToAppend refuses a pipe, which would stall the Runtime once it was full.
func openToAppend(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
	if errors.Is(err, syscall.ENXIO) {
		return nil, notRegular(path)
	}
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() && path != os.DevNull {
		err = notRegular(path)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Writer appends to a log, and rotates it between lines as RotateIfLarge does.
// It is safe for concurrent use.
type Writer struct {
	path string

	mu   sync.Mutex
	file *os.File // nil once closed
	// midLine says that the file ends in an unfinished line.
	midLine bool
	// torn says that the rest of that line was dropped.
	torn bool
	// skipping says that the start of the incoming line was dropped. Its rest
	// goes too: it might be a secret without the name that gives it away.
	skipping bool
}

// NewWriter opens a log as Open does.
func NewWriter(path string) (*Writer, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	return &Writer{path: path, file: file}, nil
}

// Write always reports success: a full disk must not stall or end the Runtime.
// What cannot be written is dropped, and the next write tries again.
func (w *Writer) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil {
		return len(data), nil
	}
	rest := data
	if w.skipping {
		var ended bool
		_, rest, ended = bytes.Cut(rest, []byte("\n"))
		w.skipping = !ended
	}
	if len(rest) > 0 && !w.append(rest) {
		w.torn, w.skipping = w.midLine, rest[len(rest)-1] != '\n'
	}
	return len(data), nil
}

// append finishes the open line in the present file, and writes the rest to
// whichever is then the log. It reports whether all was written.
func (w *Writer) append(data []byte) bool {
	if w.torn && !w.put([]byte("\n")) {
		return false
	}
	w.torn = false
	if w.midLine {
		end := bytes.IndexByte(data, '\n') + 1
		if end == 0 || end == len(data) {
			return w.put(data)
		}
		if !w.put(data[:end]) {
			return false
		}
		data = data[end:]
	}
	w.rotateOrReopen()
	return w.put(data)
}

func (w *Writer) put(data []byte) bool {
	n, err := w.file.Write(data)
	if n > 0 {
		w.midLine = data[n-1] != '\n'
	}
	return err == nil
}

// rotateOrReopen rotates a large log, and moves to a new file if the open one has
// been renamed or removed. If no new file can be opened, it keeps the old one.
func (w *Writer) rotateOrReopen() {
	_ = RotateIfLarge(w.path) // tried again at the next line
	open, openErr := w.file.Stat()
	named, namedErr := os.Stat(w.path)
	if openErr == nil && namedErr == nil && os.SameFile(open, named) {
		return
	}
	if file, err := openToAppend(w.path); err == nil {
		w.file.Close()
		w.file = file
	}
}

// Close closes the file. Later writes are dropped.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil {
		return nil
	}
	file := w.file
	w.file = nil
	return file.Close()
}

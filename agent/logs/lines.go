package logs

import (
	"bytes"
	"sync"
)

// Lines cuts a program's output into redacted lines. It holds a few KiB however
// long a line is, and is safe for concurrent use.
type Lines struct {
	emit func(line string)

	mu       sync.Mutex
	redactor Redactor
	pending  []byte
}

// NewLines returns a writer that calls emit with each line, one call at a time.
func NewLines(secrets Secrets, emit func(line string)) *Lines {
	return &Lines{emit: emit, redactor: Redactor{Secrets: secrets}}
}

// Write emits the lines that data completes. It never fails.
func (l *Lines) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for part := range bytes.Lines(data) {
		l.pending = append(l.pending, part...)
		// Keep all that the redactor reads of a long line: its head, its tail and its ending.
		if tail := len(l.pending) - tailBytes - len("\r\n"); tail > headBytes {
			l.pending = append(l.pending[:headBytes], l.pending[tail:]...)
		}
		if part[len(part)-1] == '\n' {
			l.flush()
		}
	}
	return len(data), nil
}

// Close emits a last line that has no ending.
func (l *Lines) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) > 0 {
		l.flush()
	}
	return nil
}

func (l *Lines) flush() {
	l.emit(l.redactor.Line(string(l.pending)))
	l.pending = l.pending[:0]
}

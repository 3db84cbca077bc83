package shell

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"alicectl/agent/api/fault"
	"alicectl/agent/api/shellwire"
)

// sendInput returns an error only if the session must end.
func (s *Session) sendInput(ctx context.Context, isTyped bool) error {
	buffer := make([]byte, shellwire.MaxData)
	var keys escapes
	for awaitInput(ctx, s.options.Stdin) {
		n, err := s.options.Stdin.Read(buffer)
		data, hangUp := buffer[:n], false
		if isTyped {
			data, hangUp = keys.filter(data)
		}
		switch isSent := s.conn.SendData(shellwire.Input, data) == nil; {
		case hangUp:
			return fault.Errorf(fault.CodeCancelled, "hung up")
		case !isSent:
			return nil // receive reports why
		case errors.Is(err, io.EOF), errors.Is(err, unix.EBADF): // nohup leaves an input that cannot be read
			_ = s.conn.Send(shellwire.EndOfInput, nil)
			return nil
		case err != nil && !errors.Is(err, unix.EAGAIN):
			// The command must not take what it has had for the whole input.
			return fault.Wrap(err, "the command's input cannot be read")
		}
	}
	return nil
}

// awaitInput reports whether file can be read before ctx ends. A read that is left waiting would
// take a key from whatever has the terminal next. It uses select, since macOS cannot poll a terminal.
func awaitInput(ctx context.Context, file *os.File) bool {
	fd := int(file.Fd())
	for ctx.Err() == nil {
		var readable unix.FdSet
		readable.Set(fd)
		ready, err := unix.Select(fd+1, &readable, nil, nil, &unix.Timeval{Usec: 500_000})
		if ready > 0 || (err != nil && !errors.Is(err, unix.EINTR)) {
			break
		}
	}
	return ctx.Err() == nil
}

// escapes finds ssh's "~." at the start of a line, which hangs up. There, "~~" is one tilde.
type escapes struct{ midLine, afterTilde bool }

func (e *escapes) filter(typed []byte) (passed []byte, hangUp bool) {
	for _, key := range typed {
		switch {
		case e.afterTilde && key == '.':
			return passed, true
		case e.afterTilde && key != '~':
			passed = append(passed, '~')
		case !e.afterTilde && !e.midLine && key == '~':
			e.afterTilde = true
			continue
		}
		passed = append(passed, key)
		e.afterTilde, e.midLine = false, key != '\r' && key != '\n'
	}
	return passed, false
}

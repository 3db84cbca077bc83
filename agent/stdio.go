package agent

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// stdio is standard input and output as one pipe. Its descriptors are
// non-blocking, so that Close ends a Read or a Write that is waiting.
type stdio struct{ in, out *os.File }

func openStdio() (stdio, error) {
	in, err := pollable(unix.Stdin, "standard input")
	if err != nil {
		return stdio{}, err
	}
	out, err := pollable(unix.Stdout, "standard output")
	if err != nil {
		in.Close()
		return stdio{}, err
	}
	return stdio{in: in, out: out}, nil
}

// pollable returns a copy, since the next file to be opened would take the number of a closed original.
func pollable(fd int, name string) (*os.File, error) {
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, err
	}
	copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	widen(copied)
	return os.NewFile(uintptr(copied), name), nil
}

func (s stdio) Read(p []byte) (int, error)  { return s.in.Read(p) }
func (s stdio) Write(p []byte) (int, error) { return s.out.Write(p) }

// Close leaves the originals blocking, as a shell that shares them expects.
func (s stdio) Close() error {
	if err := errors.Join(s.in.Close(), s.out.Close()); err != nil {
		return err
	}
	return errors.Join(unix.SetNonblock(unix.Stdin, false), unix.SetNonblock(unix.Stdout, false))
}

package api

import (
	"context"
	"errors"
	"io"
	"sync"
)

// Duplex is a connection whose directions end separately.
type Duplex interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Join copies both ways, passing on half-closes, until both directions have
// ended, either has failed or ctx is done. It closes a and b.
func Join(ctx context.Context, a, b Duplex) {
	closeBoth := func() { a.Close(); b.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	pass := func(to, from Duplex) {
		if copyGrowing(to, from) != nil || to.CloseWrite() != nil {
			closeBoth()
		}
	}
	var other sync.WaitGroup
	other.Go(func() { pass(a, b) })
	pass(b, a)
	other.Wait()
}

// copyGrowing copies until from ends. Each write is a frame with a cost of its own, so
// the buffer grows while reads fill it, and stays small for a quiet connection.
func copyGrowing(to io.Writer, from io.Reader) error {
	const smallest, largest = 8 << 10, 256 << 10
	for buffer := make([]byte, smallest); ; {
		n, err := from.Read(buffer)
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return err
			}
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case n == len(buffer) && n < largest:
			buffer = make([]byte, 2*n)
		}
	}
}

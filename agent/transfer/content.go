package transfer

import (
	"context"
	"io"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const (
	bufferSize = 256 << 10
	maxHashers = 4
)

// copyExactly copies exactly size bytes, and tells each step to count if that is set.
func copyExactly(ctx context.Context, to io.Writer, from io.Reader, size int64, buffer []byte, count func(int64)) error {
	for size > 0 {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		n, readErr := io.ReadFull(from, buffer[:min(size, int64(len(buffer)))])
		if _, err := to.Write(buffer[:n]); err != nil {
			return err
		}
		size -= int64(n)
		if readErr != nil {
			return readErr
		}
		if count != nil {
			count(int64(n))
		}
	}
	return nil
}

// inParallel does each of count jobs once, on a few goroutines with a buffer each.
func inParallel(ctx context.Context, count int, do func(ctx context.Context, index int, buffer []byte) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(runtime.GOMAXPROCS(0), maxHashers) {
		workers.Go(func() error {
			buffer := make([]byte, bufferSize)
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				if err := do(ctx, i, buffer); err != nil {
					return err
				}
			}
			return context.Cause(ctx)
		})
	}
	return workers.Wait()
}

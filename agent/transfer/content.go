package transfer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/snapshot"
)

const (
	bufferSize = 256 << 10
	maxHashers = 4
)

// fileSource is where a file's bytes come from.
type fileSource struct {
	file  string
	stamp snapshot.Stamp
	// content, unless it is nil, travels in place of the file's own.
	content []byte
}

// Checksums remember the files of the last scan. The zero value is ready, and safe for concurrent use.
type Checksums struct {
	last atomic.Pointer[map[snapshot.Stamp]api.Checksum]
}

// open neither follows a link nor waits on a FIFO that has taken the file's place.
func (o fileSource) open() (*os.File, error) {
	return os.OpenFile(o.file, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
}

// read gives use the content, and fails if the file has changed by the time that use is done.
func (o fileSource) read(name string, use func(io.ReadSeeker) error) error {
	if o.content != nil {
		return use(bytes.NewReader(o.content))
	}
	file, err := o.open()
	if errors.Is(err, fs.ErrNotExist) {
		return changed(name)
	} else if err != nil {
		return err
	}
	defer file.Close()
	err = use(file)
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) == nil && snapshot.StampOf(&stat) != o.stamp {
		return changed(name)
	}
	return err
}

// copyExactly copies exactly size bytes, and tells each step to count if that is set.
func copyExactly(ctx context.Context, to io.Writer, from io.Reader, size int64, buffer []byte, count func(int64)) error {
	for size > 0 {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		// What came before a cut is written, so that it need not come again.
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

// hashFiles ignores a file that changes while it is read, as happens in a running source. Sending that file fails later.
func (w *walker) hashFiles(ctx context.Context) error {
	var known map[snapshot.Stamp]api.Checksum
	cache := w.source.Checksums
	if cache != nil && cache.last.Load() != nil {
		known = *cache.last.Load()
	}
	var mu sync.Mutex
	found := make(map[snapshot.Stamp]api.Checksum, len(w.sources))
	err := inParallel(ctx, len(w.sources), func(ctx context.Context, i int, buffer []byte) error {
		entry, from := &w.manifest.entries[i], w.sources[i]
		if entry.Kind != api.KindFile || from.content != nil {
			return nil
		}
		if entry.SHA256 = known[from.stamp]; entry.SHA256 == "" {
			h := sha256.New()
			err := from.read(entry.Path, func(r io.ReadSeeker) error { return copyExactly(ctx, h, r, entry.Size, buffer, nil) })
			entry.SHA256 = checksum(h)
			if fault.CodeOf(err) == api.CodeSourceChanged {
				return nil
			} else if err != nil {
				return err
			}
		}
		mu.Lock()
		defer mu.Unlock()
		found[from.stamp] = entry.SHA256
		return nil
	})
	if cache != nil && err == nil {
		cache.last.Store(&found)
	}
	return err
}

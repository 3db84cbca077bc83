package snapshot

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// BlockSize divides the offset of every Extent, and the length of each that does not end with the file.
	BlockSize = 4096
	// maxExtents keeps the map of a sparse file within what readers of tar accept. Holes after that many are read as zeros.
	maxExtents = 20_000
)

// Extent is a part of a file that is no hole.
type Extent struct{ Offset, Length int64 }

// Content is the bytes of a file.
type Content struct {
	// Extents are in order. A file without holes has one.
	Extents []Extent
	// Reader gives exactly the bytes of the Extents, one after the other. It fails only if the pass's context ends.
	io.Reader
	// file is set if the bytes come straight from it.
	file *os.File
}

// contentOf is the first item.Size bytes of a file. It makes item.Holes exact.
func contentOf(ctx context.Context, file *os.File, item *Item) (*Content, *extentReader) {
	extents := []Extent{{0, item.Size}}
	if item.Holes > 0 {
		extents = findExtents(file, item.Size)
	}
	item.Holes = item.Size
	for _, extent := range extents {
		item.Holes -= extent.Length
	}
	data := &extentReader{stopped: func() error { return context.Cause(ctx) }, file: file, extents: extents}
	return &Content{Extents: extents, Reader: data, file: file}, data
}

func findExtents(file *os.File, size int64) (extents []Extent) {
	for at := int64(0); at < size; {
		start, err := unix.Seek(int(file.Fd()), at, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) || (err == nil && start >= size) {
			break
		}
		end := size
		if err != nil { // this disk cannot tell
			start = at
		} else if hole, err := unix.Seek(int(file.Fd()), start, unix.SEEK_HOLE); err == nil && hole > start && len(extents) < maxExtents {
			end = min(size, (hole+BlockSize-1)/BlockSize*BlockSize)
		}
		start = start / BlockSize * BlockSize
		extents, at = append(extents, Extent{start, end - start}), end
	}
	return extents
}

// extentReader gives zeros for what it cannot read, since a target such as tar has been promised a size.
type extentReader struct {
	stopped func() error
	file    *os.File
	extents []Extent
	// done is how much of the first extent has been given.
	done int64
	// short says that the file ended early, and failure is any other reason for zeros.
	short   bool
	failure error
}

func (r *extentReader) Read(buffer []byte) (int, error) {
	if err := r.stopped(); err != nil {
		return 0, err
	}
	for len(r.extents) > 0 && r.done == r.extents[0].Length {
		r.extents, r.done = r.extents[1:], 0
	}
	if len(r.extents) == 0 {
		return 0, io.EOF
	}
	buffer = buffer[:min(int64(len(buffer)), r.extents[0].Length-r.done)]
	var n int
	if r.failure == nil {
		n, r.failure = r.file.ReadAt(buffer, r.extents[0].Offset+r.done)
	}
	if errors.Is(r.failure, io.EOF) {
		r.short, r.failure = r.short || n < len(buffer), nil
	}
	clear(buffer[n:])
	r.done += int64(len(buffer))
	return len(buffer), nil
}

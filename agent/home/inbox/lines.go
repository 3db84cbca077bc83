package inbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"strconv"

	"alicectl/agent/home/statefile"
	"alicectl/registry/file"
)

// chunkSize is how much is read at a time.
const chunkSize = 128 << 10

// entriesFile is the file as it was when it was opened: what is appended later is not seen.
type entriesFile struct {
	// File is nil for an Inbox that has no file yet.
	*os.File
	size int64
	// err is why backward ended early.
	err error
	// breaks is the number of line breaks, once a problem has needed it.
	breaks int
}

// line is one line that is not blank.
type line struct {
	// text is valid until the next line is read, and nil for one that is over the limit.
	text []byte
	// start and end are offsets in the file. The line break is between them.
	start, end int64
	// following is the number of line breaks from start on.
	following int
}

func (box Inbox) open() (*entriesFile, error) {
	f, size, err := file.Open(box.entriesFile, MaxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return &entriesFile{File: f, size: size}, err
}

// backward yields the lines from last to first, holding at most one and a chunk in memory.
func (f *entriesFile) backward(ctx context.Context) iter.Seq[line] {
	return func(yield func(line) bool) {
		var buffer, spare []byte
		offset, end := f.size, f.size // where buffer begins, and where the line being sought ends
		for following := 0; ; {
			at := bytes.LastIndexByte(buffer, '\n')
			if at < 0 && offset > 0 {
				length := min(chunkSize, offset)
				offset -= length
				// What is past the limit is dropped: that line is only named.
				spare = append(append(spare[:0], make([]byte, length)...), buffer[:min(len(buffer), MaxLineSize)]...)
				buffer, spare = spare, buffer
				if f.err = f.readAt(ctx, buffer[:length], offset); f.err != nil {
					return
				}
				continue
			}
			found := line{start: offset + int64(at) + 1, end: min(end+1, f.size), following: following}
			tooLong := end-found.start > MaxLineSize
			if !tooLong {
				found.text = bytes.TrimSpace(file.TrimBOM(buffer[at+1:]))
			}
			if (tooLong || len(found.text) > 0) && !yield(found) || at < 0 {
				return
			}
			buffer, end = buffer[:at], found.start-1
			following++
		}
	}
}

func (f *entriesFile) readAt(ctx context.Context, into []byte, offset int64) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, err := f.ReadAt(into, offset); err != nil {
		return fmt.Errorf("reading %s: %w", f.Name(), err)
	}
	return nil
}

// problem names a bad line by its number, for which the whole file must be read once.
func (f *entriesFile) problem(bad line) statefile.Problem {
	if f.breaks == 0 {
		_, _ = io.Copy((*breakCounter)(&f.breaks), io.NewSectionReader(f, 0, f.size)) // at worst the number is wrong
	}
	number := 1 + f.breaks - bad.following
	if bad.text == nil {
		return statefile.ProblemOf(f.Name(), file.TooLarge(f.Name()+": line "+strconv.Itoa(number), MaxLineSize))
	}
	return statefile.ProblemOf(f.Name(), statefile.Invalid(f.Name(), "line %d is not an Inbox entry", number))
}

type breakCounter int

func (c *breakCounter) Write(p []byte) (int, error) {
	*c += breakCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

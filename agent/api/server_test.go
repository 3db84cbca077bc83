package api

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestPourGrowsItsBufferOnlyForABusyConnection(t *testing.T) {
	content := strings.Repeat("0123456789", 200_000)
	largestBuffer := func(from io.Reader) int {
		var sizes []int
		var got bytes.Buffer
		err := copyGrowing(&got, readerFunc(func(p []byte) (int, error) {
			sizes = append(sizes, len(p))
			return from.Read(p)
		}))
		if err != nil || got.String() != content {
			t.Fatalf("%d of %d bytes arrived (%v)", got.Len(), len(content), err)
		}
		return slices.Max(sizes)
	}
	busy := largestBuffer(strings.NewReader(content))
	quiet := largestBuffer(iotest.HalfReader(strings.NewReader(content)))
	if busy != 256<<10 || quiet != 8<<10 {
		t.Errorf("the buffers reached %d and %d bytes", busy, quiet)
	}
	if err := copyGrowing(io.Discard, iotest.ErrReader(io.ErrUnexpectedEOF)); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a broken connection gives %v", err)
	}
}

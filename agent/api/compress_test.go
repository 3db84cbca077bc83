package api

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"alicectl/agent/api/fault"
)

// source is a connection that only gives data.
type source struct {
	Duplex
	io.Reader
}

func (s source) Read(p []byte) (int, error) { return s.Reader.Read(p) }

func compressed(t *testing.T, from io.Reader) Duplex {
	t.Helper()
	compressor, err := NewCompressor()
	if err != nil {
		t.Fatal(err)
	}
	return compressor.Compress(source{Reader: from})
}

func TestCompressionShrinksTextAndBarelyGrowsNoise(t *testing.T) {
	text, noise := []byte(strings.Repeat("buy 1 AAPL at the market\n", 100_000)), make([]byte, 3*maxBlock)
	_, _ = rand.Read(noise)
	for name, c := range map[string]struct {
		content []byte
		most    int
	}{
		"nothing": {},
		"a byte":  {[]byte{0}, 5},
		"text":    {text, len(text) / 100},
		"noise":   {noise, len(noise) + 100},
		"both":    {slices.Concat(noise, text, noise), 2*len(noise) + maxBlock + len(text)/100},
	} {
		wire, err := io.ReadAll(compressed(t, bytes.NewReader(c.content)))
		if err != nil || len(wire) > c.most {
			t.Errorf("%s: %d bytes on the wire (%v), want at most %d", name, len(wire), err, c.most)
		}
		got, err := io.ReadAll(Decompress(source{Reader: bytes.NewReader(wire)}))
		if err != nil || !bytes.Equal(got, c.content) {
			t.Errorf("%s: %d bytes came back of %d (%v)", name, len(got), len(c.content), err)
		}
	}
}

func TestCompressionHoldsNothingBack(t *testing.T) {
	reader, writer := io.Pipe()
	defer writer.Close()
	received := Decompress(compressed(t, reader))
	for _, size := range []int{1, minPacked, firstBlock, firstBlock + 1, maxBlock + 1} {
		go func() { _, _ = writer.Write(make([]byte, size)) }()
		if _, err := io.ReadFull(received, make([]byte, size)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestABadBlockIsAnError(t *testing.T) {
	block := func(word int, content []byte) []byte {
		return append(binary.BigEndian.AppendUint32(nil, uint32(word)), content...)
	}
	compressor, err := NewCompressor()
	if err != nil {
		t.Fatal(err)
	}
	large := compressor.encoder.EncodeAll(make([]byte, maxBlock+1), nil)
	for name, c := range map[string]struct {
		wire []byte
		cut  bool
	}{
		"too long":          {wire: block(maxBlock+1, nil)},
		"unpacks too large": {wire: block(packedBit|len(large), large)},
		"not zstd":          {wire: block(packedBit|8, []byte("not zstd"))},
		"cut in its header": {wire: []byte{0, 0}, cut: true},
		"plain and cut":     {wire: block(9, []byte("filled")), cut: true},
		"packed and cut":    {wire: block(packedBit|9, nil), cut: true},
	} {
		_, err := io.ReadAll(Decompress(source{Reader: bytes.NewReader(c.wire)}))
		if c.cut && !errors.Is(err, io.ErrUnexpectedEOF) || !c.cut && fault.CodeOf(err) != fault.CodeInvalidResponse {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

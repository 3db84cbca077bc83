package api

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"alicectl/agent/api/fault"
)

func FuzzWebBlocksRoundTripOrFail(f *testing.F) {
	f.Add([]byte("text "), uint8(250), uint16(40))
	f.Add([]byte{0, 0, 0, 2, 'h', 'i', 0x80, 0, 0, 0}, uint8(1), uint16(3))
	f.Add([]byte{0x80, 0, 0, 10, 0x28, 0xb5, 0x2f, 0xfd, 0x20, 0x09, 0x4b, 0, 0, 'x'}, uint8(1), uint16(0)) // a run of one byte
	compressor, err := NewCompressor()
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, data []byte, repeats uint8, cut uint16) {
		// As an agent's blocks, the bytes end or are refused, and no block grows past the limit.
		reader := &decompressing{Duplex: source{Reader: bytes.NewReader(data)}}
		_, err := io.Copy(io.Discard, reader)
		if (err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && fault.CodeOf(err) != fault.CodeInvalidResponse) || len(reader.unread) > maxBlock {
			t.Fatalf("with %d bytes unread: %v", len(reader.unread), err)
		}
		if err == nil && len(reader.plain) > maxBlock {
			t.Fatalf("a block has %d bytes", len(reader.plain))
		}

		// As a page, they arrive whole, and a cut connection gives only their beginning.
		page := bytes.Repeat(data, int(repeats))
		blocks, _ := io.ReadAll(compressor.Compress(source{Reader: bytes.NewReader(page)}))
		if got, err := io.ReadAll(Decompress(source{Reader: bytes.NewReader(blocks)})); err != nil || !bytes.Equal(got, page) {
			t.Fatalf("%d bytes of %d came back: %v", len(got), len(page), err)
		}
		if got, _ := io.ReadAll(Decompress(source{Reader: bytes.NewReader(blocks[:min(int(cut), len(blocks))])})); !bytes.HasPrefix(page, got) {
			t.Fatalf("a cut connection gave %q", got)
		}
	})
}

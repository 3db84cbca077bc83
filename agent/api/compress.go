package api

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress"
	"github.com/klauspost/compress/zstd"

	"alicectl/agent/api/fault"
)

// A compressed connection carries blocks. Each is what one read gave, so nothing waits for more to arrive.
// It begins with four bytes: its length, and packedBit if it is a zstd frame. Blocks do
// not refer to each other, which costs a few percent and saves megabytes of history for each connection.
const (
	blockHeader = 4
	packedBit   = 1 << 31
	// firstBlock doubles up to maxBlock while reads fill it.
	firstBlock = 32 << 10
	maxBlock   = 512 << 10
	// minPacked is the size below which a block fits in one packet anyway.
	minPacked = 1 << 10
)

// Compressor compresses what connections send. It is safe for concurrent use, and its memory does not grow with their number.
type Compressor struct{ encoder *zstd.Encoder }

// NewCompressor takes no memory to speak of until its first block.
func NewCompressor() (*Compressor, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedDefault), zstd.WithEncoderConcurrency(2),
		zstd.WithWindowSize(maxBlock), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false))
	return &Compressor{encoder: encoder}, err
}

// Compress returns conn with what is read from it turned into blocks. Writes pass unchanged.
func (c *Compressor) Compress(conn Duplex) Duplex {
	return &compressing{Duplex: conn, encoder: c.encoder, plain: make([]byte, blockHeader+firstBlock)}
}

type compressing struct {
	Duplex
	encoder *zstd.Encoder
	// Both buffers begin with room for a header. unread is the rest of the latest block.
	plain, packed, unread []byte
	err                   error
}

func (c *compressing) Read(p []byte) (int, error) {
	for len(c.unread) == 0 {
		if c.err != nil {
			return 0, c.err
		}
		var n int
		n, c.err = c.Duplex.Read(c.plain[blockHeader:])
		if n > 0 {
			c.unread = c.block(c.plain[:blockHeader+n])
		}
		if n == len(c.plain)-blockHeader && n < maxBlock {
			c.plain = make([]byte, blockHeader+2*n)
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// block fills in the header of plain, or returns a shorter block with the same content.
func (c *compressing) block(plain []byte) []byte {
	content := plain[blockHeader:]
	if len(content) >= minPacked && !looksRandom(content) {
		c.packed = c.encoder.EncodeAll(content, append(c.packed[:0], plain[:blockHeader]...))
		if len(c.packed) < len(plain) {
			binary.BigEndian.PutUint32(c.packed, packedBit|uint32(len(c.packed)-blockHeader))
			return c.packed
		}
	}
	binary.BigEndian.PutUint32(plain, uint32(len(content)))
	return plain
}

// looksRandom judges by a sample, so that images and archives cost almost no time. It samples the end, since HTTP's header comes first.
func looksRandom(content []byte) bool {
	const sampleSize, randomBitsPerByte = 4 << 10, 7.5
	sample := content[max(0, len(content)-sampleSize):]
	return float64(compress.ShannonEntropyBits(sample)) > randomBitsPerByte*float64(len(sample))
}

// Decompress undoes a Compressor's Compress at the other end of a link. Writes pass unchanged.
func Decompress(conn Duplex) Duplex { return &decompressing{Duplex: conn} }

type decompressing struct {
	Duplex
	// decoder is made for the first packed block. It starts no goroutine, and so need not be closed.
	decoder *zstd.Decoder
	// plainLeft is how much of a plain block is still to come. unread is the rest of a packed one.
	plainLeft             int
	packed, plain, unread []byte
}

func (d *decompressing) Read(p []byte) (int, error) {
	for d.plainLeft == 0 && len(d.unread) == 0 {
		if err := d.nextBlock(); err != nil {
			return 0, err
		}
	}
	if d.plainLeft == 0 {
		n := copy(p, d.unread)
		d.unread = d.unread[n:]
		return n, nil
	}
	n, err := d.Duplex.Read(p[:min(len(p), d.plainLeft)])
	d.plainLeft -= n
	if d.plainLeft > 0 {
		err = cutShort(err)
	}
	return n, err
}

func (d *decompressing) nextBlock() error {
	var header [blockHeader]byte
	if _, err := io.ReadFull(d.Duplex, header[:]); err != nil {
		return err
	}
	word := binary.BigEndian.Uint32(header[:])
	size := int(word &^ packedBit)
	if size > maxBlock {
		return fault.Errorf(fault.CodeInvalidResponse, "the agent sent a block of over %d KiB", maxBlock>>10)
	}
	if word&packedBit == 0 {
		d.plainLeft = size
		return nil
	}
	d.packed = slices.Grow(d.packed[:0], size)[:size]
	if _, err := io.ReadFull(d.Duplex, d.packed); err != nil {
		return cutShort(err)
	}
	return d.unpack()
}

func (d *decompressing) unpack() (err error) {
	if d.decoder == nil {
		d.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBlock))
		if err != nil {
			return err
		}
	}
	d.plain, err = d.decoder.DecodeAll(d.packed, d.plain[:0])
	if err != nil {
		return fault.Errorf(fault.CodeInvalidResponse, "the agent sent a block that cannot be decompressed: %w", err)
	}
	d.unread = d.plain
	return nil
}

// cutShort keeps an end inside a block from passing for the end of the data.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

package transfer

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// A transfer is this conversation, in JSON lines. The sender's half is one zstd stream.
//
//	sender                                     receiver
//	the manifest                         ->
//	                                     <-    a want for each file that it lacks, then an empty one
//	for each want, a part and its bytes  ->
//	the credentials                      ->
//	                                     <-    stepReady: all is verified and on disk
//	stepCommit: the source is retired    ->
//	                                     <-    stepDone: published and registered

// want asks for a file. Its first Have bytes are there already, if they have that checksum at the source too.
type want struct {
	Index  int          `json:"index"`
	Have   int64        `json:"have,omitempty"`
	Prefix api.Checksum `json:"prefix,omitempty"`
	// End marks the line after the last want.
	End bool `json:"end,omitempty"`
}

// part heads the bytes of a wanted file, from From to its end.
type part struct {
	From int64 `json:"from"`
}

type step string

const (
	stepReady  step = "ready"
	stepCommit step = "commit"
	stepDone   step = "done"
)

const (
	// maxLine holds the largest line, which is the credentials.
	maxLine = 16 << 20
	// window is the most that compression looks back, and maxWindow the most that a stream may ask a reader to keep.
	window    = 1 << 20
	maxWindow = 32 << 20
)

// lineReader reads JSON lines, between which there may be raw bytes.
type lineReader struct{ *bufio.Reader }

func newLineReader(r io.Reader) lineReader { return lineReader{bufio.NewReaderSize(r, 64<<10)} }

func (r lineReader) read(into any) error {
	var line []byte
	for {
		piece, err := r.ReadSlice('\n')
		line = append(line, piece...)
		if len(line) > maxLine {
			return refused("a line is over %d MiB", maxLine>>20)
		}
		if err == nil {
			break
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
	if json.Unmarshal(line, into) != nil { // its error could quote a secret
		return refused("a line is not the expected JSON")
	}
	return nil
}

func (r lineReader) await(wanted step) error {
	var got step
	if err := r.read(&got); err != nil || got == wanted {
		return err
	}
	return refused("%.20q came in place of %q", got, wanted)
}

func writeLine(w io.Writer, value any) error { return json.NewEncoder(w).Encode(value) }

// compressor and the decompressor work on their caller's goroutine, so neither has one to end.
type compressor struct {
	*zstd.Encoder
	out *bufio.Writer
}

func compress(w io.Writer, level zstd.EncoderLevel) (compressor, error) {
	out := bufio.NewWriterSize(w, api.StripeSize)
	encoder, err := zstd.NewWriter(out, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window))
	return compressor{encoder, out}, err
}

// push sends all that has been written.
func (c compressor) push() error {
	if err := c.Flush(); err != nil {
		return err
	}
	return c.out.Flush()
}

// end sends all that has been written, and the end of the stream.
func (c compressor) end() error {
	if err := c.Close(); err != nil {
		return err
	}
	return c.out.Flush()
}

func (c compressor) send(value any) error {
	if err := writeLine(c, value); err != nil {
		return err
	}
	return c.push()
}

func decompress(r io.Reader) (*zstd.Decoder, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderLowmem(false))
}

func endedEarly(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// explainEnd reports an unexpected end of the stream as a cut connection.
func explainEnd(err error) error {
	if endedEarly(err) {
		return fault.Errorf(api.CodeTransferCut, "the connection was cut")
	}
	return err
}

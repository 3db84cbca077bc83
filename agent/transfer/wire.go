package transfer

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// A transfer is this conversation, in JSON lines. The sender's half is one zstd stream.
//
//	sender                                       receiver
//	a description of what is expected      ->
//	                                       <-    a heldFile for each file of an earlier attempt, then one that ends the list
//	a record for each entry, with blocks   ->
//	stepCheck, if the project is running   ->
//	                                       <-    stepChecked: all is on disk, and the project could start here
//	records of what has changed since      ->
//	stepFinish, and the last description   ->
//	                                       <-    stepReady: all is verified and on disk
//	stepCommit: the source is retired      ->
//	                                       <-    stepDone: published and registered

// description is a home, and what travels beside its files. Only the last has Secrets.
type description struct {
	api.Contents
	Settings []api.SettingValue `json:"settings,omitempty"`
	Secrets  []secretFile       `json:"secrets,omitempty"`
}

func readDescription(in lineReader) (d description, err error) {
	if err := in.read(&d); err != nil {
		return d, err
	}
	return d, checkContents(d.Contents, schemaVersion)
}

// heldFile is what an earlier attempt has left of a file.
type heldFile struct {
	Path []byte    `json:"path,omitempty"`
	Sums blockSums `json:"sums,omitempty"`
	// End marks the line after the last file. With Arrived, the home is published already, and stepReady follows at once.
	End     bool `json:"end,omitempty"`
	Arrived bool `json:"arrived,omitempty"`
}

// blockSums are the SHA-256 of each block of a file, one after the other.
type blockSums []byte

// record is one step of a pass. That of a file is followed by its blocks, and then by an empty one.
type record struct {
	Step step `json:"step"`
	entryLine
}

type step string

const (
	stepPut step = "put"
	// stepPatch is stepPut for a file that the receiver has, and leaves out the blocks that are the same.
	stepPatch   step = "patch"
	stepRemove  step = "remove"
	stepCheck   step = "check"
	stepChecked step = "checked"
	stepFinish  step = "finish"
	stepReady   step = "ready"
	stepCommit  step = "commit"
	stepDone    step = "done"
)

// A block is its length, and unless that is 0 its offset, its checksum and its bytes.
const (
	blockSize      = bufferSize
	blockLengthEnd = 4
	blockOffsetEnd = blockLengthEnd + 8
	blockHeadSize  = blockOffsetEnd + sha256.Size
)

func writeBlock(w io.Writer, offset int64, sum [sha256.Size]byte, data []byte) error {
	head := binary.BigEndian.AppendUint32(make([]byte, 0, blockHeadSize), uint32(len(data)))
	if len(data) > 0 {
		head = append(binary.BigEndian.AppendUint64(head, uint64(offset)), sum[:]...)
	}
	if _, err := w.Write(head); err != nil {
		return err
	}
	_, err := w.Write(data)
	return err
}

// readBlock returns only bytes that match their checksum.
func readBlock(in io.Reader, buffer []byte, of api.Entry) (offset int64, data []byte, err error) {
	var head [blockHeadSize]byte
	if _, err := io.ReadFull(in, head[:blockLengthEnd]); err != nil {
		return 0, nil, err
	}
	switch length := binary.BigEndian.Uint32(head[:]); {
	case length == 0:
		return 0, nil, nil
	case length > blockSize:
		return 0, nil, refused("%q has a block of %d bytes", of.Path, length)
	default:
		data = buffer[:length]
	}
	if _, err := io.ReadFull(in, head[blockLengthEnd:]); err != nil {
		return 0, nil, err
	}
	if _, err := io.ReadFull(in, data); err != nil {
		return 0, nil, err
	}
	if sha256.Sum256(data) != [sha256.Size]byte(head[blockOffsetEnd:]) {
		return 0, nil, mismatch(of)
	}
	return int64(binary.BigEndian.Uint64(head[blockLengthEnd:])), data, nil
}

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

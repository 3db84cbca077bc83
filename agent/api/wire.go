package api

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"alicectl/agent/api/fault"
)

// Version changes only when an origin and an agent could misread each other.
const Version = 1

const (
	// marker, the version and a newline are the first that an agent writes.
	marker = "ALICECTL-AGENT/"
	// maxNoise bounds what a login shell may print before the marker.
	maxNoise = 256 << 10
	// maxLine bounds one request, event or result.
	maxLine = 16 << 20
	// A stream's window is renewed when half is used, so it takes twice SSH's 2 MiB not to be the narrower.
	// The origin's is larger still, since there a frame that SSH's window has split holds up the renewal.
	agentWindow  = 4 << 20
	originWindow = 6 << 20
)

// Method is the name of a request, typed by its parameters and its result.
type Method[Params, Result any] string

// Request is the one line that the origin writes on a stream.
type Request struct {
	Protocol  int             `json:"protocol"`
	Method    string          `json:"method"`
	Operation *Operation      `json:"operation,omitempty"`
	Params    json.RawMessage `json:"params"`
}

// Operation identifies one change, so that it happens once however often it is sent.
type Operation struct {
	ID string `json:"id"`
	// Actor is who asked, as user@host of the origin.
	Actor string `json:"actor"`
	// MayRepeat says that the id may have been sent before, so that an agent
	// whose journal cannot be used must refuse the change.
	MayRepeat bool `json:"mayRepeat,omitempty"`
}

// frame is one line of an answer. Exactly one field is set.
type frame struct {
	Event  *Event          `json:"event,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *fault.Error    `json:"error,omitempty"`
}

func muxConfig(window uint32) *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.MaxStreamWindowSize = window
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = time.Minute
	// A half-closed stream is in ordinary use here, for as long as its other half lasts.
	config.StreamCloseTimeout = 0
	return config
}

func writeLine[T any](w io.Writer, value T) error {
	return json.NewEncoder(w).Encode(value)
}

var errLineTooLong = errors.New("line is too long")

// readLine leaves whatever follows the line in r, since a stream may turn to raw bytes there.
func readLine(r *bufio.Reader, limit int) ([]byte, error) {
	var line bytes.Buffer
	for {
		part, err := r.ReadSlice('\n')
		line.Write(part)
		if line.Len() > limit {
			return line.Bytes(), errLineTooLong
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line.Bytes(), err
		}
	}
}

// Stream is a request's stream once it carries raw bytes.
type Stream struct {
	*yamux.Stream
	reader *bufio.Reader

	closed  atomic.Bool
	reading sync.Mutex
}

func newStream(stream *yamux.Stream) *Stream {
	s := &Stream{Stream: stream}
	s.reader = bufio.NewReader(readerFunc(s.receive))
	return s
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// Read fails with CodeLinkLost, not io.EOF, when it is the link that has ended.
func (s *Stream) Read(p []byte) (int, error) { return s.reader.Read(p) }

func (s *Stream) receive(p []byte) (int, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.closed.Load() {
		return 0, net.ErrClosed
	}
	n, err := s.Stream.Read(p)
	switch {
	case err != nil && s.closed.Load():
		return n, net.ErrClosed
	case err != nil && s.Session().IsClosed():
		return n, errLinkLost()
	default:
		return n, err
	}
}

// CloseWrite tells the peer that nothing more will be written. Reading goes on.
func (s *Stream) CloseWrite() error { return s.Stream.Close() }

// Close ends both directions, without waiting for the link.
func (s *Stream) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	_ = s.SetDeadline(time.Unix(1, 0)) // ends a blocked Read or Write, and cannot fail
	go s.drain()
	return nil
}

// drain lasts until the peer or the link is done. The multiplexer has only a
// half-close, so a peer that is not read would block for good on a full window.
func (s *Stream) drain() {
	s.Stream.Close()
	s.reading.Lock()
	_ = s.SetReadDeadline(time.Time{})
	s.reading.Unlock()
	_, _ = io.Copy(io.Discard, s.Stream)
}

func errLinkLost() *fault.Error {
	return fault.Errorf(fault.CodeLinkLost, "the link to the agent was lost")
}

// Package shellwire is what both ends of a shell share: the packets that follow api.MethodShell on its stream, and the
// settings of a terminal.
//
// A packet is its kind in one byte, its length in two, and its content. Each side sends only a window of data
// beyond what the other has used, so that a signal or a hang-up never waits behind data that nobody reads.
package shellwire

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"sync"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Kind says what a packet holds.
type Kind byte

// The kinds of packet.
const (
	// Input, Output and Errors are data.
	Input Kind = iota + 1
	Output
	Errors
	// EndOfInput is empty.
	EndOfInput
	// Resize holds the columns and the rows.
	Resize
	// Signal holds a signal's name, since their numbers differ between systems.
	Signal
	// Exit holds the exit status in one byte, and is the agent's last packet.
	Exit
	// used holds how many more bytes of data may be sent.
	used
)

const (
	// MaxData is the most that one packet holds.
	MaxData    = 32 << 10
	headerSize = 3
	// pipeWindow is SSH's. A terminal's is small, so that little output is left to draw after Ctrl+C.
	pipeWindow     = 2 << 20
	terminalWindow = 256 << 10
)

// Conn is one end of a shell's stream. Only Receive is limited to one goroutine.
type Conn struct {
	stream  io.ReadWriteCloser
	reader  *bufio.Reader
	window  int
	writing sync.Mutex

	mu      sync.Mutex
	changed *sync.Cond
	// sent is our data that the other side has not used. received is theirs that we have not reported as used,
	// and consumed the part of it that we could report.
	sent, received, consumed int
	closed                   bool
}

// New speaks on stream, whose Close must end a blocked Read or Write. Both ends give the same params.
func New(stream io.ReadWriteCloser, params api.ShellParams) *Conn {
	c := &Conn{stream: stream, reader: bufio.NewReader(stream), window: pipeWindow}
	if params.Terminal != nil {
		c.window = terminalWindow
	}
	c.changed = sync.NewCond(&c.mu)
	return c
}

// Close hangs up, and ends every call that waits.
func (c *Conn) Close() error {
	c.mu.Lock()
	c.closed = true
	c.changed.Broadcast()
	c.mu.Unlock()
	return c.stream.Close()
}

// Send sends a packet that is not data.
func (c *Conn) Send(kind Kind, content []byte) error {
	// One write, so that a keystroke is one frame.
	packet := append(make([]byte, 0, headerSize+len(content)), byte(kind))
	packet = binary.BigEndian.AppendUint16(packet, uint16(len(content)))
	packet = append(packet, content...)
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.stream.Write(packet)
	return err
}

// SendData sends data, and waits while the window is full.
func (c *Conn) SendData(kind Kind, data []byte) error {
	for len(data) > 0 {
		size := min(len(data), MaxData)
		if err := c.reserve(size); err != nil {
			return err
		}
		if err := c.Send(kind, data[:size]); err != nil {
			return err
		}
		data = data[size:]
	}
	return nil
}

func (c *Conn) reserve(size int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.sent+size > c.window && !c.closed {
		c.changed.Wait()
	}
	if c.closed {
		return net.ErrClosed
	}
	c.sent += size
	return nil
}

// Receive returns the next packet. The caller reports data with Used once it has passed it on.
func (c *Conn) Receive() (Kind, []byte, error) {
	for {
		var header [headerSize]byte
		if _, err := io.ReadFull(c.reader, header[:]); err != nil {
			return 0, nil, err
		}
		kind, content := Kind(header[0]), make([]byte, binary.BigEndian.Uint16(header[1:]))
		if _, err := io.ReadFull(c.reader, content); err != nil {
			return 0, nil, err
		}
		if !c.account(kind, content) {
			return 0, nil, fault.Errorf(fault.CodeInvalidResponse, "the other end of the shell sent a malformed packet, of kind %d", kind)
		}
		if kind != used {
			return kind, content, nil
		}
	}
}

// account updates the windows, and reports whether the packet keeps to the rules.
func (c *Conn) account(kind Kind, content []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch kind {
	case Input, Output, Errors:
		c.received += len(content)
		return c.received <= c.window
	case used:
		if len(content) != 4 {
			return false
		}
		c.sent -= int(binary.BigEndian.Uint32(content))
		c.changed.Broadcast()
		return c.sent >= 0
	case Resize:
		return len(content) == 4
	case Exit:
		return len(content) == 1
	default:
		return true
	}
}

// Used lets the other side send that much more. It is told in batches, so that a keystroke costs no further packet.
func (c *Conn) Used(size int) error {
	c.mu.Lock()
	c.consumed += size
	batch := c.consumed
	isDue := batch >= c.window/4
	if isDue {
		c.consumed, c.received = 0, c.received-batch
	}
	c.mu.Unlock()
	if !isDue {
		return nil
	}
	return c.Send(used, binary.BigEndian.AppendUint32(nil, uint32(batch)))
}

// EncodeSize is the content of a Resize.
func EncodeSize(size api.TerminalSize) []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(nil, size.Columns), size.Rows)
}

// DecodeSize reads the content of a Resize that Receive returned.
func DecodeSize(content []byte) api.TerminalSize {
	return api.TerminalSize{Columns: binary.BigEndian.Uint16(content), Rows: binary.BigEndian.Uint16(content[2:])}
}

package api

import (
	"encoding/binary"
	"errors"
	"io"

	"alicectl/agent/api/fault"
)

const (
	// MaxLanes bounds the lanes of a Striped connection.
	MaxLanes = 8
	// StripeSize is the most that goes down one lane before the next has its turn.
	StripeSize = 256 << 10
	stripeHead = 4
)

// Striped is one connection made of several lanes, which take turns to carry
// its bytes. An SSH channel moves only 2 MiB in a round trip, so several fill a
// link that one cannot. One goroutine may read while another writes.
type Striped struct {
	lanes            []Duplex
	reading, writing int
	in, out, unread  []byte
}

// Stripe joins lanes, which both ends must have in the same order.
func Stripe(lanes []Duplex) *Striped {
	return &Striped{lanes: lanes, in: make([]byte, StripeSize), out: make([]byte, stripeHead+StripeSize)}
}

func (s *Striped) Write(p []byte) (int, error) {
	for done := 0; done < len(p); {
		n := copy(s.out[stripeHead:], p[done:])
		binary.BigEndian.PutUint32(s.out, uint32(n))
		if _, err := s.lanes[s.writing].Write(s.out[:stripeHead+n]); err != nil {
			return done, errCut()
		}
		s.writing, done = (s.writing+1)%len(s.lanes), done+n
	}
	return len(p), nil
}

// fill reads the next stripe, unless some of the last is unread.
func (s *Striped) fill() error {
	if len(s.unread) > 0 {
		return nil
	}
	lane := s.lanes[s.reading]
	if _, err := io.ReadFull(lane, s.in[:stripeHead]); errors.Is(err, io.EOF) {
		return io.EOF
	} else if err != nil {
		return errCut()
	}
	size := binary.BigEndian.Uint32(s.in)
	if size == 0 || size > StripeSize {
		return fault.Errorf(CodeTransferStream, "the other end sent a stripe of %d bytes", size)
	}
	if _, err := io.ReadFull(lane, s.in[:size]); err != nil {
		return errCut()
	}
	s.reading, s.unread = (s.reading+1)%len(s.lanes), s.in[:size]
	return nil
}

func (s *Striped) Read(p []byte) (int, error) {
	err := s.fill()
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, err
}

// WriteTo passes stripes on whole, where io.Copy would cut each into eight.
func (s *Striped) WriteTo(w io.Writer) (total int64, err error) {
	for {
		if err := s.fill(); errors.Is(err, io.EOF) {
			return total, nil
		} else if err != nil {
			return total, err
		}
		n, err := w.Write(s.unread)
		s.unread, total = s.unread[n:], total+int64(n)
		if err != nil {
			return total, err
		}
	}
}

// CloseWrite implements Duplex.
func (s *Striped) CloseWrite() (err error) {
	for _, lane := range s.lanes {
		err = errors.Join(err, lane.CloseWrite())
	}
	return err
}

// Close ends every lane, and with them a blocked Read or Write.
func (s *Striped) Close() (err error) {
	for _, lane := range s.lanes {
		err = errors.Join(err, lane.Close())
	}
	return err
}

func errCut() *fault.Error { return fault.Errorf(CodeTransferCut, "the connection was cut") }

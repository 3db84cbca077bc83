package api

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"sync"
	"sync/atomic"

	"alicectl/agent/api/fault"
)

// markedPipe hides what a machine prints up to and including the marker.
type markedPipe struct {
	io.WriteCloser
	reader *bufio.Reader

	skip    sync.Once
	settled chan struct{} // closed once noise and failure are final
	noise   bytes.Buffer
	failure error

	heard atomic.Bool // set by every read
	cause atomic.Pointer[fault.Error]
}

func (p *markedPipe) Read(data []byte) (int, error) {
	p.skip.Do(func() {
		p.failure = p.skipNoise()
		close(p.settled)
	})
	if p.failure != nil {
		return 0, p.failure
	}
	n, err := p.reader.Read(data)
	p.heard.Store(true)
	if err != nil {
		p.end(err)
	}
	return n, err
}

// Write holds back a failure until the marker is settled. A shell that found
// no agent has exited, and what it printed must be read before the pipe is closed.
func (p *markedPipe) Write(data []byte) (int, error) {
	n, err := p.WriteCloser.Write(data)
	if err != nil {
		<-p.settled
	}
	return n, err
}

// end records why the link was lost. The first reason wins.
func (p *markedPipe) end(err error) {
	if known, ok := errors.AsType[*fault.Error](err); ok && known.Code == fault.CodeLinkLost {
		p.cause.CompareAndSwap(nil, known)
	}
}

// loss returns a copy of the reason, since each caller may add its own advice.
func (p *markedPipe) loss() error {
	if cause := p.cause.Load(); cause != nil {
		loss := *cause
		return &loss
	}
	return errLinkLost()
}

func (p *markedPipe) skipNoise() error {
	for {
		line, err := readLine(p.reader, maxNoise-p.noise.Len())
		before, version, found := bytes.Cut(line, []byte(marker))
		p.noise.Write(before)
		known, explained := errors.AsType[*fault.Error](err)
		switch {
		case errors.Is(err, errLineTooLong):
			return fault.Errorf(fault.CodeInvalidResponse, "the machine printed over %d KiB and no agent answered", maxNoise>>10).
				WithHint("keep the shell's start-up files quiet when it is not interactive")
		case explained:
			return known
		case errors.Is(err, io.EOF) && !found:
			return fault.Errorf(fault.CodeAgentStart, "the agent did not start")
		case err != nil:
			return errLinkLost()
		case !found:
		case string(version) == strconv.Itoa(Version)+"\n":
			return nil
		default:
			return fault.Errorf(fault.CodeIncompatible, "the agent speaks protocol %.20q, not %d", bytes.TrimSpace(version), Version)
		}
	}
}

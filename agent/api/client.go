package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"

	"github.com/hashicorp/yamux"
)

// Caller carries one request to an agent and returns its result.
type Caller interface {
	Do(ctx context.Context, request Request, options CallOptions) (json.RawMessage, error)
}

// CallOptions are the optional parts of a call.
type CallOptions struct {
	// Operation is set for a change.
	Operation *Operation
	// Watch receives events, on the caller's goroutine.
	Watch Watcher
	// HangUp, once closed, asks the agent to end the request while the caller
	// goes on waiting for its answer. Cancelling the context does not wait.
	HangUp <-chan struct{}
}

// Call makes one typed request.
func Call[Params, Result any](ctx context.Context, caller Caller, method Method[Params, Result], params Params, options CallOptions) (Result, error) {
	var result Result
	request, err := NewRequest(method, params)
	if err != nil {
		return result, err
	}
	request.Operation = options.Operation
	raw, err := caller.Do(ctx, request, options)
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(raw, &result); err != nil {
		return result, Errorf(CodeInvalidResponse, "the agent's answer to %s has the wrong shape: %w", method, err)
	}
	return result, nil
}

// NewRequest encodes a typed request for the wire.
func NewRequest[Params, Result any](method Method[Params, Result], params Params) (Request, error) {
	raw, err := json.Marshal(params)
	return Request{Protocol: Version, Method: string(method), Params: raw}, err
}

// Client is the origin's end of the wire. It is safe for concurrent use.
type Client struct {
	pipe    *markedPipe
	session *yamux.Session
	workers sync.WaitGroup
}

// NewClient starts to speak on pipe, whose Close must end a blocked Read or Write.
func NewClient(pipe io.ReadWriteCloser) (*Client, error) {
	marked := &markedPipe{WriteCloser: pipe, reader: bufio.NewReader(pipe), settled: make(chan struct{})}
	session, err := yamux.Client(marked, muxConfig())
	if err != nil {
		return nil, err
	}
	return &Client{pipe: marked, session: session}, nil
}

// Close ends the link and every call on it.
func (c *Client) Close() error {
	err := c.session.Close()
	c.workers.Wait()
	return err
}

// Done is closed when the link has ended.
func (c *Client) Done() <-chan struct{} { return c.session.CloseChan() }

// Greeting waits until the marker has come or can no longer come, and returns
// what the machine printed before it. An error of CodeAgentStart means that no
// agent ran, so that no request was acted on.
func (c *Client) Greeting(ctx context.Context) (noise string, err error) {
	select {
	case <-c.pipe.settled:
		return c.pipe.noise.String(), c.pipe.failure
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// Do implements Caller.
func (c *Client) Do(ctx context.Context, request Request, options CallOptions) (json.RawMessage, error) {
	result, stream, err := c.exchange(ctx, request, options)
	if err == nil {
		c.workers.Go(func() { stream.Close() })
	}
	return result, err
}

// Open makes a request whose stream carries raw bytes after the result.
func (c *Client) Open(ctx context.Context, request Request) (*Stream, error) {
	_, stream, err := c.exchange(ctx, request, CallOptions{})
	return stream, err
}

// delivery is a frame on its way from a stream's worker to the caller.
type delivery struct {
	frame
	stream *Stream
}

// exchange leaves all I/O to a worker, so that it obeys ctx even on a frozen link.
func (c *Client) exchange(ctx context.Context, request Request, options CallOptions) (json.RawMessage, *Stream, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	deliveries := make(chan delivery)
	deliver := func(d delivery) bool {
		select {
		case deliveries <- d:
			return true
		case <-ctx.Done():
			return false
		}
	}
	c.workers.Go(func() {
		if err := c.converse(ctx, request, options.HangUp, deliver); err != nil {
			deliver(delivery{frame: frame{Error: AsError(err)}})
		}
	})
	for {
		select {
		case <-ctx.Done():
			return nil, nil, context.Cause(ctx)
		case d := <-deliveries:
			switch {
			case d.Error != nil:
				return nil, nil, d.Error
			case d.Result != nil:
				return d.Result, d.stream, nil
			case d.Event != nil:
				options.Watch.Send(*d.Event)
			}
		}
	}
}

// converse sends the request and delivers frames up to the result, whose receiver takes over the stream.
func (c *Client) converse(ctx context.Context, request Request, hangUp <-chan struct{}, deliver func(delivery) bool) error {
	opened, err := c.session.OpenStream()
	if err != nil {
		return c.lost(ctx)
	}
	stream := newStream(opened)
	if err := writeLine(stream, request); err != nil {
		stream.Close()
		return c.lost(ctx)
	}
	last, err := c.readFrames(ctx, stream, hangUp, deliver)
	if err != nil || !deliver(delivery{frame: last, stream: stream}) || last.Error != nil {
		stream.Close()
	}
	return err
}

// readFrames delivers events, and returns the frame that ends the answer.
func (c *Client) readFrames(ctx context.Context, stream *Stream, hangUp <-chan struct{}, deliver func(delivery) bool) (frame, error) {
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	c.workers.Go(func() {
		select {
		case <-hangUp:
			_ = stream.CloseWrite() // a broken link shows in the read below
		case <-ctx.Done():
		}
	})
	for {
		var next frame
		line, err := readLine(stream.reader, maxLine)
		if errors.Is(err, errLineTooLong) {
			return next, Errorf(CodeResponseTooLarge, "the agent's answer is over %d MiB", maxLine>>20)
		}
		if err != nil {
			return next, c.lost(ctx)
		}
		if err := json.Unmarshal(line, &next); err != nil {
			return next, Errorf(CodeInvalidResponse, "the agent's answer cannot be read: %w", err)
		}
		if next.Error != nil || next.Result != nil {
			return next, nil
		}
		if !deliver(delivery{frame: next}) {
			return next, context.Cause(ctx)
		}
	}
}

func (c *Client) lost(ctx context.Context) error {
	if _, err := c.Greeting(ctx); err != nil {
		return err
	}
	return Errorf(CodeLinkLost, "the link to the agent was lost")
}

// markedPipe hides what a machine prints up to and including the marker.
type markedPipe struct {
	io.WriteCloser
	reader *bufio.Reader

	skip    sync.Once
	settled chan struct{} // closed once noise and failure are final
	noise   bytes.Buffer
	failure error
}

func (p *markedPipe) Read(data []byte) (int, error) {
	p.skip.Do(func() {
		p.failure = p.skipNoise()
		close(p.settled)
	})
	if p.failure != nil {
		return 0, p.failure
	}
	return p.reader.Read(data)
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

func (p *markedPipe) skipNoise() error {
	for {
		line, err := readLine(p.reader, maxNoise-p.noise.Len())
		before, version, found := bytes.Cut(line, []byte(marker))
		p.noise.Write(before)
		switch {
		case errors.Is(err, errLineTooLong):
			return Errorf(CodeAgentStart, "the machine printed over %d KiB and no agent answered", maxNoise>>10).
				WithHint("keep the shell's start-up files quiet when it is not interactive")
		case err != nil:
			return Errorf(CodeAgentStart, "the agent did not start")
		case !found:
		case string(version) == strconv.Itoa(Version)+"\n":
			return nil
		default:
			return Errorf(CodeIncompatible, "the agent speaks protocol %.20q, not %d", bytes.TrimSpace(version), Version)
		}
	}
}

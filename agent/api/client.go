package api

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/hashicorp/yamux"

	"alicectl/agent/api/fault"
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
func Call[Params, Result any](
	ctx context.Context, caller Caller, method Method[Params, Result], params Params, options CallOptions,
) (Result, error) {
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
		return result, fault.Errorf(fault.CodeInvalidResponse, "the agent's answer to %s has the wrong shape: %w", method, err)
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
}

// NewClient starts to speak on pipe, whose Close must end a blocked Read or Write.
func NewClient(pipe io.ReadWriteCloser) (*Client, error) {
	marked := &markedPipe{WriteCloser: pipe, reader: bufio.NewReader(pipe), settled: make(chan struct{})}
	session, err := yamux.Client(marked, muxConfig(originWindow))
	if err != nil {
		return nil, err
	}
	return &Client{pipe: marked, session: session}, nil
}

// Close ends the link, and with it every call and every goroutine of the
// client's. It does not wait for them, so that a watcher may call it.
func (c *Client) Close() error { return c.session.Close() }

// KeepAlive returns when the link has ended, and ends it once the agent has been
// silent for about that long.
func (c *Client) KeepAlive(silence time.Duration) {
	const ticks = 6
	ticker := time.NewTicker(silence / ticks)
	defer ticker.Stop()
	for quiet := 0; quiet < ticks-1; {
		select {
		case <-c.Done():
			return
		case <-ticker.C:
		}
		if c.pipe.heard.Swap(false) {
			quiet = 0
			continue
		}
		quiet++
		if quiet == 1 {
			go func() { _, _ = c.session.Ping() }() // the reply resets the count, as any incoming bytes do
		}
	}
	c.pipe.end(fault.Errorf(fault.CodeLinkLost, "the link to the agent was lost: no answer for %v", silence))
	c.Close()
}

// Done is closed when the link has ended.
func (c *Client) Done() <-chan struct{} { return c.session.CloseChan() }

// Greeting waits until the marker has come or can no longer come, and returns
// what the machine printed before it. An error of CodeAgentStart means that the
// pipe came to its proper end first: no agent ran, and no request was acted on.
// Any other leaves that open, since a marker can be lost on its way.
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
	if request.Operation == nil {
		request.Operation = options.Operation
	}
	result, stream, err := c.exchange(ctx, request, options)
	if err == nil {
		stream.Close()
	}
	return result, err
}

// Open makes a request whose stream carries raw bytes after the result.
func (c *Client) Open(ctx context.Context, request Request) (*Stream, error) {
	return c.OpenWatched(ctx, request, nil)
}

// OpenWatched is Open for a request that has events before its result.
func (c *Client) OpenWatched(ctx context.Context, request Request, watch Watcher) (*Stream, error) {
	_, stream, err := c.exchange(ctx, request, CallOptions{Watch: watch})
	return stream, err
}

// delivery is a frame on its way from a stream's worker to the caller.
type delivery struct {
	frame
	stream *Stream
}

// exchange leaves all I/O to a worker, so that it obeys ctx even on a frozen
// link. The worker ends with the call, or as soon after as the link lets it.
func (c *Client) exchange(ctx context.Context, request Request, options CallOptions) (json.RawMessage, *Stream, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, nil, err
	}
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
	go func() {
		if err := c.sendAndReceive(ctx, request, options.HangUp, deliver); err != nil {
			deliver(delivery{frame: frame{Error: fault.AsError(err)}})
		}
	}()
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

// sendAndReceive sends the request and delivers frames up to the result, whose receiver takes over the stream.
func (c *Client) sendAndReceive(ctx context.Context, request Request, hangUp <-chan struct{}, deliver func(delivery) bool) error {
	stream, err := c.send(ctx, request)
	if err != nil {
		return err
	}
	last, err := c.readFrames(ctx, stream, hangUp, deliver)
	if err != nil || !deliver(delivery{frame: last, stream: stream}) || last.Error != nil {
		stream.Close()
	}
	return err
}

// send opens a stream, and writes the request on it.
func (c *Client) send(ctx context.Context, request Request) (*Stream, error) {
	opened, err := c.session.OpenStream()
	if err != nil {
		return nil, c.lost(ctx)
	}
	stream := newStream(opened)
	// Opening can take long, and a request that was given up meanwhile must not be sent.
	if ctx.Err() != nil || writeLine(stream, request) != nil {
		stream.Close()
		return nil, c.lost(ctx)
	}
	return stream, nil
}

// readFrames delivers events, and returns the frame that ends the answer.
func (c *Client) readFrames(ctx context.Context, stream *Stream, hangUp <-chan struct{}, deliver func(delivery) bool) (frame, error) {
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	go func() {
		select {
		case <-hangUp:
			_ = stream.CloseWrite() // a broken link shows in the read below
		case <-ctx.Done():
		}
	}()
	for {
		var next frame
		line, err := readLine(stream.reader, maxLine)
		if errors.Is(err, errLineTooLong) {
			return next, fault.Errorf(fault.CodeResponseTooLarge, "the agent's answer is over %d MiB", maxLine>>20)
		}
		if err != nil {
			return next, c.lost(ctx)
		}
		if err := json.Unmarshal(line, &next); err != nil {
			return next, fault.Errorf(fault.CodeInvalidResponse, "the agent's answer cannot be read: %w", err)
		}
		if next.Error != nil && next.Error.Code == "" {
			next.Error.Code = fault.CodeFailed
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
	return c.pipe.loss()
}

package api

import (
	"context"
	"sync"
	"sync/atomic"

	"alicectl/agent/api/fault"
)

// EarlyStream is a request's stream that can be written to before the agent has answered.
// Its first Read waits for the result, and fails if the agent refused the request.
type EarlyStream struct {
	*Stream
	awaitResult func() error
	refusal     atomic.Pointer[fault.Error]
}

// OpenEarly is Open without the wait for the result. It blocks only while the link takes no more data.
func (c *Client) OpenEarly(ctx context.Context, request Request) (*EarlyStream, error) {
	stream, err := c.send(ctx, request)
	if err != nil {
		return nil, err
	}
	early := &EarlyStream{Stream: stream}
	early.awaitResult = sync.OnceValue(func() error {
		reading, cancel := context.WithCancel(context.WithoutCancel(ctx)) // Close ends the wait
		defer cancel()
		last, err := c.readFrames(reading, stream, nil, func(delivery) bool { return true })
		if err == nil && last.Error != nil {
			early.refusal.Store(last.Error)
			return last.Error
		}
		return err
	})
	return early, nil
}

func (s *EarlyStream) Read(p []byte) (int, error) {
	if err := s.awaitResult(); err != nil {
		return 0, err
	}
	return s.Stream.Read(p)
}

// Refusal is the agent's error, once a Read has found it. Nothing that was written has then been used.
func (s *EarlyStream) Refusal() *fault.Error { return s.refusal.Load() }

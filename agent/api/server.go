package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"alicectl/agent/api/fault"
)

// requestTimeout bounds the wait for a stream's one request line.
const requestTimeout = 30 * time.Second

// Handler serves one typed request.
type Handler[Params, Result any] func(ctx context.Context, params Params, watch Watcher) (Result, error)

// Server is the agent's end of the wire.
type Server struct {
	// Heartbeat, if set, is how often the origin is pinged. One that stays
	// silent for a minute is taken to be gone.
	Heartbeat time.Duration

	routes map[string]func(context.Context, *exchange)
}

// exchange is one request being served.
type exchange struct {
	request Request
	stream  *Stream
	writing sync.Mutex
}

// send ignores write errors, since a change must finish even if the client has gone.
func (x *exchange) send(f frame) {
	x.writing.Lock()
	defer x.writing.Unlock()
	_ = writeLine(x.stream, f)
}

func (x *exchange) watch(event Event) { x.send(frame{Event: &event}) }

func (x *exchange) finish(result json.RawMessage, err error) {
	if err != nil {
		x.send(frame{Error: fault.Explain(err)})
		return
	}
	x.send(frame{Result: result})
}

func (s *Server) route(method string, serve func(context.Context, *exchange)) {
	if s.routes == nil {
		s.routes = map[string]func(context.Context, *exchange){}
	}
	s.routes[method] = serve
}

// Methods lists what the server answers.
func (s *Server) Methods() []string { return slices.Sorted(maps.Keys(s.routes)) }

// Handle serves a request that lasts only while the client is connected: the
// handler's context ends when the origin hangs up or the link is lost.
func Handle[Params, Result any](s *Server, method Method[Params, Result], handler Handler[Params, Result]) {
	s.route(string(method), func(ctx context.Context, x *exchange) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() { // ends when the stream is closed, which follows this function's return
			_, _ = io.Copy(io.Discard, x.stream)
			cancel()
		}()
		x.finish(invoke(ctx, x, handler))
	})
}

// Ledger runs a change at most once for its operation id: it calls do, or
// returns what do returned before. do sends its events to the watcher that it is given.
type Ledger[Params any] func(
	ctx context.Context, request Request, params Params, watch Watcher, do func(Watcher) (json.RawMessage, error),
) (json.RawMessage, error)

// HandleChange serves a request that runs to its end once accepted. Its
// context ends only when the agent itself is told to stop.
func HandleChange[Params, Result any](s *Server, method Method[Params, Result], ledger Ledger[Params], handler Handler[Params, Result]) {
	s.route(string(method), func(ctx context.Context, x *exchange) {
		x.finish(invoke(ctx, x, func(ctx context.Context, params Params, watch Watcher) (json.RawMessage, error) {
			return ledger(ctx, x.request, params, watch, func(watch Watcher) (json.RawMessage, error) {
				result, err := handler(ctx, params, watch)
				if err != nil {
					return nil, err
				}
				return json.Marshal(result)
			})
		}))
	})
}

// HandleStream serves a request by joining its stream to the connection that open returns.
func HandleStream[Params any](s *Server, method Method[Params, None], open func(context.Context, Params) (Duplex, error)) {
	s.route(string(method), func(ctx context.Context, x *exchange) {
		var peer Duplex
		x.finish(invoke(ctx, x, func(ctx context.Context, params Params, _ Watcher) (_ None, err error) {
			peer, err = open(ctx, params)
			return None{}, err
		}))
		if peer != nil {
			x.join(ctx, peer)
		}
	})
}

// Session has the rest of a request's stream, until it returns.
type Session func(ctx context.Context, stream io.ReadWriteCloser)

// HandleSession serves a request by giving its stream to the session that open returns.
func HandleSession[Params any](s *Server, method Method[Params, None], open Handler[Params, Session]) {
	s.route(string(method), func(ctx context.Context, x *exchange) {
		var session Session
		x.finish(invoke(ctx, x, func(ctx context.Context, params Params, watch Watcher) (_ None, err error) {
			session, err = open(ctx, params, watch)
			return None{}, err
		}))
		if session != nil {
			session(ctx, x.stream)
		}
	})
}

// join gives the rest of the stream to peer, for as long as the link lasts.
func (x *exchange) join(ctx context.Context, peer Duplex) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-x.stream.Session().CloseChan():
			cancel()
		case <-ctx.Done():
		}
	}()
	Join(ctx, x.stream, peer)
}

func invoke[Params, Result any](ctx context.Context, x *exchange, handler Handler[Params, Result]) (json.RawMessage, error) {
	var params Params
	if err := json.Unmarshal(x.request.Params, &params); err != nil {
		return nil, fault.Errorf(fault.CodeUsage, "bad parameters for %s: %w", x.request.Method, err)
	}
	result, err := handler(ctx, params, x.watch)
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}

// Serve answers requests on pipe until the link or ctx ends, and returns once
// every handler has. The pipe's Close must end a blocked Read or Write.
func (s *Server) Serve(ctx context.Context, pipe io.ReadWriteCloser) error {
	defer pipe.Close()
	if _, err := fmt.Fprintf(pipe, "%s%d\n", marker, Version); err != nil {
		return err
	}
	config := muxConfig(agentWindow)
	if s.Heartbeat > 0 {
		config.EnableKeepAlive, config.KeepAliveInterval = true, s.Heartbeat
	}
	session, err := yamux.Server(pipe, config)
	if err != nil {
		return err
	}
	defer session.Close()
	var handlers sync.WaitGroup
	defer handlers.Wait()
	for {
		stream, err := session.AcceptStreamWithContext(ctx)
		if err != nil {
			return nil // however the link ended, the agent's work is over
		}
		handlers.Go(func() { s.serveStream(ctx, newStream(stream)) })
	}
}

func (s *Server) serveStream(ctx context.Context, stream *Stream) {
	defer stream.Close()
	x := &exchange{stream: stream}
	serve, err := s.accept(x)
	if err != nil {
		x.finish(nil, err)
		return
	}
	serve(ctx, x)
}

func (s *Server) accept(x *exchange) (func(context.Context, *exchange), error) {
	_ = x.stream.SetReadDeadline(time.Now().Add(requestTimeout)) // cannot fail
	line, err := readLine(x.stream.reader, maxLine)
	_ = x.stream.SetReadDeadline(time.Time{})
	if err == nil {
		err = json.Unmarshal(line, &x.request)
	}
	if err != nil {
		return nil, fault.Errorf(fault.CodeUsage, "a request must be one JSON line: %w", err)
	}
	if x.request.Protocol != Version {
		return nil, fault.Errorf(fault.CodeIncompatible, "this agent speaks protocol %d, not %d", Version, x.request.Protocol)
	}
	serve, known := s.routes[x.request.Method]
	if !known {
		return nil, fault.Errorf(fault.CodeUnknownMethod, "the agent on this machine has no method %q", x.request.Method)
	}
	return serve, nil
}

package linkmaster

import (
	"context"
	"net"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/link"
	"alicectl/probe/tempdir"
)

// pollInterval is how often a master checks its idle time, and whether it still owns its socket.
const pollInterval = 500 * time.Millisecond

// server shares one link.
type server struct {
	link    *link.Link
	methods []string
	socket  *ownedListener

	mu    sync.Mutex
	state State
	// clients counts the open connections, and users those of them that use the link.
	clients, users int
	// closing is set once the link is no longer wanted, so that no new client is accepted.
	closing bool
}

// serve returns when the link has ended or is no longer wanted, and leaves nothing open.
func (s *server) serve(ctx context.Context) {
	ctx, end := context.WithCancel(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer end()
	defer s.link.Close()
	defer s.socket.Close()
	defer tempdir.Keep(s.socket.path)()

	// Leave the starter time to attach, however short the idle time is.
	s.state.Until = wallClock().Add(max(s.state.Idle, answerTimeout))
	workers.Go(func() {
		defer end()
		for {
			conn, err := s.socket.Accept()
			if err != nil {
				return
			}
			if s.admit() {
				workers.Go(func() { s.serveClient(ctx, conn, end) })
			} else {
				conn.Close()
			}
		}
	})
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for !s.closeIfUnwanted() {
		select {
		case <-ticker.C:
		case <-s.link.Done():
			return
		case <-ctx.Done():
			return
		}
	}
}

// wallClock has no monotonic reading, which would leave out the time that a laptop sleeps.
func wallClock() time.Time { return time.Now().Round(0) }

func (s *server) update(change func()) State {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	return s.state
}

func (s *server) admit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing {
		s.clients++
	}
	return !s.closing
}

func (s *server) closeIfUnwanted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closing = s.clients == 0 && (!wallClock().Before(s.state.Until) || !s.socket.isHeld())
	return s.closing
}

// serveClient serves one command.
func (s *server) serveClient(ctx context.Context, conn net.Conn, end func()) {
	var handlers api.Server
	var using bool
	s.link.Share(&handlers, s.methods)
	api.Handle(&handlers, methodState, func(context.Context, api.None, api.Watcher) (State, error) { return s.update(func() {}), nil })
	api.Handle(&handlers, methodUse, func(_ context.Context, idle time.Duration, _ api.Watcher) (api.None, error) {
		s.update(func() {
			if !using {
				using, s.users, s.state.Until = true, s.users+1, time.Time{}
			}
			if idle > 0 {
				s.state.Idle = idle
			}
		})
		return api.None{}, nil
	})
	api.Handle(&handlers, methodEnd, func(context.Context, api.None, api.Watcher) (api.None, error) {
		defer end()
		return api.None{}, s.link.Close()
	})
	_ = handlers.Serve(ctx, conn) // a command may hang up at any time
	s.update(func() {
		s.clients--
		if using {
			s.users--
			if s.users == 0 {
				s.state.Until = wallClock().Add(s.state.Idle)
			}
		}
	})
}

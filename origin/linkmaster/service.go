package linkmaster

import (
	"context"
	"net"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/link"
)

// lookEvery is how often a keeper looks at the clock, and at whether its socket is still its own.
const lookEvery = 500 * time.Millisecond

// service shares one link.
type service struct {
	link    *link.Link
	methods []string
	socket  *claim

	mu    sync.Mutex
	state State
	// visitors are the connections that are open, and users those of them that use the link.
	visitors, users int
	// retired is set once the link is no longer wanted, so that no late visitor is promised it.
	retired bool
}

// serve returns when the link has ended or is no longer wanted, and leaves nothing open.
func (s *service) serve(ctx context.Context) {
	ctx, end := context.WithCancel(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer end()
	defer s.link.Close()
	defer s.socket.Close()

	// The starter has yet to attach, however short the idle time is.
	s.state.Until = wallClock().Add(max(s.state.Idle, patience))
	workers.Go(func() {
		defer end()
		for {
			conn, err := s.socket.Accept()
			if err != nil {
				return
			}
			if s.admit() {
				workers.Go(func() { s.receive(ctx, conn, end) })
			} else {
				conn.Close()
			}
		}
	})
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for !s.retireIfUnwanted() {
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

func (s *service) update(change func()) State {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	return s.state
}

func (s *service) admit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.retired {
		s.visitors++
	}
	return !s.retired
}

func (s *service) retireIfUnwanted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = s.visitors == 0 && (!wallClock().Before(s.state.Until) || !s.socket.isHeld())
	return s.retired
}

// receive serves one command.
func (s *service) receive(ctx context.Context, conn net.Conn, end func()) {
	var server api.Server
	var using bool
	s.link.Share(&server, s.methods)
	api.Handle(&server, methodState, func(context.Context, api.None, api.Watcher) (State, error) { return s.update(func() {}), nil })
	api.Handle(&server, methodUse, func(_ context.Context, idle time.Duration, _ api.Watcher) (api.None, error) {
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
	api.Handle(&server, methodEnd, func(context.Context, api.None, api.Watcher) (api.None, error) {
		defer end()
		return api.None{}, s.link.Close()
	})
	_ = server.Serve(ctx, conn) // a command that left at once was only looking
	s.update(func() {
		if s.visitors--; using {
			if s.users--; s.users == 0 {
				s.state.Until = wallClock().Add(s.state.Idle)
			}
		}
	})
}

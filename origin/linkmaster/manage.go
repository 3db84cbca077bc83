package linkmaster

import (
	"context"
	"sync"

	"alicectl/agent/api"
	"alicectl/transport"
)

// State returns the state of the master for target, or nil if there is none.
func (m *Masters) State(ctx context.Context, target transport.Target) *State {
	master := m.connect(ctx, m.sockets.of(target))
	if master == nil {
		return nil
	}
	master.Close()
	return &master.state
}

// Withdraw hides the link kept for target from new commands. It ends when no command is using it.
func (m *Masters) Withdraw(target transport.Target) {
	if checkPrivate(m.sockets.dir) == nil {
		withdraw(m.sockets.of(target))
	}
}

// Tally counts the links that were ended, and those left because a command is using them.
type Tally struct{ Ended, InUse int }

// End ends the link kept for target. One that is in use is ended only by force.
func (m *Masters) End(ctx context.Context, target transport.Target, force bool) Tally {
	return m.end(ctx, force, m.sockets.of(target))
}

// EndAll is End for every kept link.
func (m *Masters) EndAll(ctx context.Context, force bool) Tally {
	return m.end(ctx, force, m.sockets.all()...)
}

func (m *Masters) end(ctx context.Context, force bool, sockets ...string) (tally Tally) {
	var counting sync.Mutex
	var ending sync.WaitGroup
	for _, socket := range sockets {
		ending.Go(func() {
			master := m.connect(ctx, socket)
			if master == nil {
				return
			}
			defer master.Close()
			count := &tally.InUse
			if force || !master.state.Until.IsZero() {
				count = &tally.Ended
				withdraw(socket) // if the request below fails, the master still exits once it is unused
				asking, cancel := context.WithTimeout(ctx, answerTimeout)
				defer cancel()
				_, _ = api.Call(asking, master, methodEnd, api.None{}, api.CallOptions{}) // it may exit before it answers
			}
			counting.Lock()
			defer counting.Unlock()
			*count++
		})
	}
	ending.Wait()
	return tally
}

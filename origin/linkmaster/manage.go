package linkmaster

import (
	"context"
	"sync"

	"alicectl/agent/api"
	"alicectl/transport"
)

// State is that of the keeper for target, or nil.
func (k *Masters) State(ctx context.Context, target transport.Target) *State {
	keeper := k.reach(ctx, k.sockets.of(target))
	if keeper == nil {
		return nil
	}
	keeper.Close()
	return &keeper.state
}

// Withdraw has the link kept for target end once the commands that are using it have.
func (k *Masters) Withdraw(target transport.Target) {
	if checkPrivate(k.sockets.dir) == nil {
		withdraw(k.sockets.of(target))
	}
}

// Tally counts the links that were ended, and those left because a command is using them.
type Tally struct{ Ended, InUse int }

// End ends the link kept for target. One that is in use is ended only by force.
func (k *Masters) End(ctx context.Context, target transport.Target, force bool) Tally {
	return k.end(ctx, force, k.sockets.of(target))
}

// EndAll is End for every kept link.
func (k *Masters) EndAll(ctx context.Context, force bool) Tally {
	return k.end(ctx, force, k.sockets.all()...)
}

func (k *Masters) end(ctx context.Context, force bool, sockets ...string) (tally Tally) {
	var counting sync.Mutex
	var ending sync.WaitGroup
	for _, socket := range sockets {
		ending.Go(func() {
			keeper := k.reach(ctx, socket)
			if keeper == nil {
				return
			}
			defer keeper.Close()
			count := &tally.InUse
			if force || !keeper.state.Until.IsZero() {
				count = &tally.Ended
				withdraw(socket) // which is enough, in time, if the rest fails
				asking, cancel := context.WithTimeout(ctx, patience)
				defer cancel()
				_, _ = api.Call(asking, keeper, methodEnd, api.None{}, api.CallOptions{}) // it may go before it answers
			}
			counting.Lock()
			defer counting.Unlock()
			*count++
		})
	}
	ending.Wait()
	return tally
}

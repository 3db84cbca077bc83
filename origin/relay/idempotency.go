package relay

import (
	"context"
	"slices"
	"sync"

	"alicectl/agent/api/fault"
	"alicectl/origin/tunnel"
)

// keptKeys bounds the commands that are remembered.
const keptKeys = 1024

// request is what an Idempotency-Key stands for.
type request struct {
	route string
	body  commandBody
}

// idempotency answers a duplicate of a command that succeeded without doing it again.
// A selection is recorded only here. An operation is also in its machine's journal, which outlasts the relay.
type idempotency struct {
	mu      sync.Mutex
	entries []*entry
}

type entry struct {
	key     string
	request request
	// done is closed once outcome and err are set.
	done    chan struct{}
	outcome commandDone
	err     error
}

// once calls do, unless key has been seen: then it returns that command's result, waiting for it if need be.
func (i *idempotency) once(ctx context.Context, key string, asked request, do func() (commandDone, error)) (commandDone, error) {
	if key == "" {
		return do()
	}
	e, first := i.enter(key, asked)
	if first {
		// A superseded connect is remembered, because repeating it would undo the later choice.
		e.outcome, e.err = do()
		if e.err != nil && !tunnel.IsSuperseded(e.err) {
			i.forget(e) // it may never have reached its machine, and can be tried again
		}
		close(e.done)
		return e.outcome, e.err
	}
	if e.request != asked {
		return commandDone{}, fault.Errorf(fault.CodeOperationConflict, "operation id %s was used for another request", key).
			WithHint("give each change an id of its own")
	}
	select {
	case <-e.done:
		return e.outcome, e.err
	case <-ctx.Done():
		return commandDone{}, context.Cause(ctx)
	}
}

func (i *idempotency) enter(key string, asked request) (e *entry, first bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if index := slices.IndexFunc(i.entries, func(e *entry) bool { return e.key == key }); index >= 0 {
		return i.entries[index], false
	}
	e = &entry{key: key, request: asked, done: make(chan struct{})}
	i.entries = append(i.entries[max(0, len(i.entries)+1-keptKeys):], e)
	return e, true
}

func (i *idempotency) forget(failed *entry) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.entries = slices.DeleteFunc(i.entries, func(e *entry) bool { return e == failed })
}

package relay

import (
	"context"
	"slices"
	"sync"

	"alicectl/agent/api/fault"
	"alicectl/origin/tunnel"
)

// keptKeys bounds the commands that a ledger remembers.
const keptKeys = 1024

// request is what an Idempotency-Key stands for.
type request struct {
	route string
	order commandBody
}

// ledger answers a duplicate of a command that succeeded without doing it again.
// It is all that a selection has; a change is also in its machine's journal, which outlasts us.
type ledger struct {
	mu      sync.Mutex
	entries []*entry
}

type entry struct {
	key     string
	request request
	// done is closed once outcome and err are set.
	done    chan struct{}
	outcome string
	err     error
}

// once calls do, unless key has been seen: then it returns that command's result, waiting for it if need be.
func (l *ledger) once(ctx context.Context, key string, asked request, do func() (string, error)) (string, error) {
	if key == "" {
		return do()
	}
	e, first := l.enter(key, asked)
	if first {
		// The duplicate of a choice that a later one has overtaken would undo that one.
		if e.outcome, e.err = do(); e.err != nil && !tunnel.IsOvertaken(e.err) {
			l.forget(e) // it may never have reached its machine, and can be tried again
		}
		close(e.done)
		return e.outcome, e.err
	}
	if e.request != asked {
		return "", fault.Errorf(fault.CodeOperationConflict, "operation id %s was used for another request", key).WithHint("give each change an id of its own")
	}
	select {
	case <-e.done:
		return e.outcome, e.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (l *ledger) enter(key string, asked request) (e *entry, first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if index := slices.IndexFunc(l.entries, func(e *entry) bool { return e.key == key }); index >= 0 {
		return l.entries[index], false
	}
	e = &entry{key: key, request: asked, done: make(chan struct{})}
	l.entries = append(l.entries[max(0, len(l.entries)+1-keptKeys):], e)
	return e, true
}

func (l *ledger) forget(failed *entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = slices.DeleteFunc(l.entries, func(e *entry) bool { return e == failed })
}

package transport

import (
	"context"
	"sync"

	"alicectl/agent/api"
)

// bastions holds one connection to each jump host, for as long as it or the Dialer lasts.
type bastions struct {
	mutex  sync.Mutex
	closed bool
	byName map[string]*bastion
}

// bastion is a login to a jump host that others may wait for.
type bastion struct {
	settled chan struct{}
	// The rest is final once settled is closed.
	conn *nativeConn
	err  error
	// abandoned and attended say whether a failure would also be another's.
	abandoned, attended bool
}

func errDialerClosed() error { return api.Errorf(api.CodeCancelled, "the dialer is closed") }

// share returns the connection of that name, dialling it if need be. Those who
// wait for a login share its failure, so a dead jump host costs one deadline.
func (b *bastions) share(ctx context.Context, name string, attended bool, dial func() (*nativeConn, error)) (*nativeConn, error) {
	for {
		entry, isOurs, err := b.claim(name)
		if err != nil {
			return nil, err
		}
		if isOurs {
			conn, err := dial()
			b.settle(entry, bastion{conn: conn, err: err, abandoned: ctx.Err() != nil, attended: attended})
			return entry.conn, entry.err
		}
		select {
		case <-entry.settled:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		couldAsk := attended && !entry.attended && api.CodeOf(entry.err) != api.CodeSSHUnavailable
		if entry.err == nil || !entry.abandoned && !couldAsk {
			return entry.conn, entry.err
		}
	}
}

// claim finds a login that is live or under way, or else enters one for the caller to make.
func (b *bastions) claim(name string) (entry *bastion, isOurs bool, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.closed {
		return nil, false, errDialerClosed()
	}
	if entry := b.byName[name]; entry != nil && (!isClosed(entry.settled) || entry.err == nil && entry.conn.failure() == nil) {
		return entry, false, nil
	}
	if b.byName == nil {
		b.byName = map[string]*bastion{}
	}
	b.byName[name] = &bastion{settled: make(chan struct{})}
	return b.byName[name], true, nil
}

func (b *bastions) settle(entry *bastion, outcome bastion) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.closed && outcome.err == nil {
		outcome.conn.Close()
		outcome.conn, outcome.err = nil, errDialerClosed()
	}
	entry.conn, entry.err, entry.abandoned, entry.attended = outcome.conn, outcome.err, outcome.abandoned, outcome.attended
	close(entry.settled)
}

func (b *bastions) close() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.closed = true
	for _, entry := range b.byName {
		if entry.conn != nil {
			entry.conn.Close()
		}
	}
}

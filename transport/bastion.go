package transport

import (
	"context"
	"errors"
	"sync"

	"alicectl/agent/api/fault"
)

// jumpConn is a connection of either transport that others run through.
type jumpConn interface {
	// failure is nil for as long as it lasts.
	failure() error
	Close() error
}

// bastions holds one connection to each jump host, for as long as it or the Dialer lasts.
type bastions[C jumpConn] struct {
	mutex  sync.Mutex
	closed bool
	byName map[string]*bastion[C]
}

// bastion is a login to a jump host that others may wait for.
type bastion[C jumpConn] struct {
	settled chan struct{}
	// The rest is final once settled is closed.
	conn C
	err  error
	// abandoned says that the login was cancelled, and attended that it could ask the user. A waiter uses them to decide
	// whether to try for itself.
	abandoned, attended bool
}

func errDialerClosed() error { return fault.Errorf(fault.CodeCancelled, "the dialer is closed") }

// lastHop returns the shared connection to the last of jumps, and names that host in a failure.
func (b *bastions[C]) lastHop(ctx context.Context, jumps path, who caller, dial func() (C, error)) (C, error) {
	conn, err := b.share(ctx, jumps.account(), who.prompter != nil, dial)
	switch {
	case err == nil:
		return conn, nil
	case ctx.Err() != nil && !errors.Is(err, errAwaitsUser):
		return conn, context.Cause(ctx)
	default:
		return conn, fault.Wrap(err, "jump host %s", jumps.last().Query.Host)
	}
}

// share returns the connection of that name, dialling it if need be. Those who
// wait for a login share its failure, so a dead jump host costs one deadline.
func (b *bastions[C]) share(ctx context.Context, name string, attended bool, dial func() (C, error)) (C, error) {
	var none C
	for {
		entry, isOurs, err := b.claim(name)
		if err != nil {
			return none, err
		}
		if isOurs {
			conn, err := dial()
			b.settle(entry, bastion[C]{conn: conn, err: err, abandoned: ctx.Err() != nil, attended: attended})
			return entry.conn, entry.err
		}
		select {
		case <-entry.settled:
		case <-ctx.Done():
			return none, context.Cause(ctx)
		}
		couldAsk := attended && !entry.attended && fault.CodeOf(entry.err) != fault.CodeSSHUnavailable
		if entry.err == nil || !entry.abandoned && !couldAsk {
			return entry.conn, entry.err
		}
	}
}

// claim finds a login that is live or under way, or else enters one for the caller to make.
func (b *bastions[C]) claim(name string) (entry *bastion[C], isOurs bool, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.closed {
		return nil, false, errDialerClosed()
	}
	if entry := b.byName[name]; entry != nil && (!isClosed(entry.settled) || entry.err == nil && entry.conn.failure() == nil) {
		return entry, false, nil
	}
	if b.byName == nil {
		b.byName = map[string]*bastion[C]{}
	}
	b.byName[name] = &bastion[C]{settled: make(chan struct{})}
	return b.byName[name], true, nil
}

func (b *bastions[C]) settle(entry *bastion[C], outcome bastion[C]) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.closed && outcome.err == nil {
		outcome.conn.Close()
		outcome = bastion[C]{err: errDialerClosed()}
	}
	entry.conn, entry.err, entry.abandoned, entry.attended = outcome.conn, outcome.err, outcome.abandoned, outcome.attended
	close(entry.settled)
}

func (b *bastions[C]) close() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.closed = true
	for _, entry := range b.byName {
		if isClosed(entry.settled) && entry.err == nil {
			entry.conn.Close()
		}
	}
}

package transport

import (
	"context"
	"strings"
	"sync"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/transport/logins"
)

const (
	// maxHandshakes stays below the ten logins in progress at which sshd starts to drop more.
	maxHandshakes = 8
	// provenTime is how long one successful login lets others to the same server count as likely to succeed.
	provenTime = 10 * time.Second
)

// gate counts this process's logins to one server.
type gate struct {
	mutex    sync.Mutex
	underWay int
	// succeeded is when the last login did, or zero if one has failed since.
	succeeded time.Time
	// changed is closed, and replaced, when a login ends.
	changed chan struct{}
}

func (d *Dialer) gateOf(server string) *gate {
	d.gatesMutex.Lock()
	defer d.gatesMutex.Unlock()
	if d.gates[server] == nil {
		d.gates[server] = &gate{changed: make(chan struct{})}
	}
	return d.gates[server]
}

// admit waits until one more login cannot get this address turned away. It refuses a background login that keeps failing.
func (d *Dialer) admit(ctx context.Context, path path, who caller, credentials func() string) (leave func(succeeded bool), err error) {
	g, told := d.gateOf(path.server()), false
	for ctx.Err() == nil {
		changed := g.nextChange()
		record := d.logins.Read(path.server())
		if who.background {
			if last, until, held := record.Held(credentials); held {
				return nil, errHeld(last, until)
			}
		}
		wait := record.Wait(time.Now(), 0, d.timing.Penalty)
		if g.enter(record, changed, d.timing.Penalty, who.background) {
			return g.leave, nil
		}
		var due <-chan time.Time
		if wait > 0 {
			if !who.background && !told && wait >= time.Second {
				d.notice("", "waiting %v, since %s would block this address after another failed login",
					wait.Round(time.Second), endpointOf(path.last()).address())
				told = true
			}
			due = time.After(wait)
		}
		select {
		case <-changed:
		case <-due:
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

func (g *gate) nextChange() <-chan struct{} {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.changed
}

// enter reports whether a login may begin. It may not if another has ended since record was read, which closes changed.
func (g *gate) enter(record logins.Record, changed <-chan struct{}, penalty time.Duration, background bool) bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	mayFail := g.underWay
	if time.Since(g.succeeded) < provenTime {
		mayFail = 0
	}
	if isClosed(changed) || g.underWay == maxHandshakes || record.Wait(time.Now(), mayFail, penalty) > 0 {
		return false
	}
	if background && record.IsCrowded(g.underWay) {
		return false
	}
	g.underWay++
	return true
}

func (g *gate) leave(succeeded bool) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.underWay--
	g.succeeded = time.Time{}
	if succeeded {
		g.succeeded = time.Now()
	}
	close(g.changed)
	g.changed = make(chan struct{})
}

// errHeld repeats a refusal, for a login that is not made.
func errHeld(last logins.Failure, until time.Time) error {
	hint := last.Refusal.Hint
	if !strings.Contains(hint, "for this machine alone") {
		hint += "; a command for this machine alone is tried at once"
	}
	return fault.Errorf(last.Refusal.Code, "%s (at %s; it is not tried again before %s, or the server might ban this address)",
		last.Refusal.Message, last.At.Local().Format(time.TimeOnly), until.Local().Format(time.TimeOnly)).
		WithHint("%s", strings.TrimPrefix(hint, "; ")).Try(fault.OnMachine("status"))
}

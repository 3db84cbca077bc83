// Package tunnel keeps one selected project within reach of this computer,
// through sleep, bad networks and starts. It forwards and probes, and never starts or stops a Runtime.
// The relay and the workbench both use its Controller, and draw the State that it publishes.
package tunnel

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/feed"
	"alicectl/origin/op"
	"alicectl/probe"
	"alicectl/probe/health"
)

// Options configure a Controller.
type Options struct {
	// Serve answers on a target's port until ctx ends, and returns once it has closed the listener.
	Serve  func(ctx context.Context, listener net.Listener, forward *Forward)
	Timing Timing
}

// Controller has at most one selected target. It is safe for concurrent use.
type Controller struct {
	machines Machines
	options  Options
	state    feed.Feed[State]
	// begun counts Work, to tell one from the next.
	begun atomic.Int64

	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup

	// mu orders selections. It is never held while a machine is asked.
	mu     sync.Mutex
	active *Forward
	// pending is the connect that is under way, if any.
	pending *pendingConnect
}

type pendingConnect struct{ cancel context.CancelCauseFunc }

// Request asks for a target to be selected. SSH may ask questions unless its machine is Unattended.
type Request struct {
	Target origin.Target
	// Remember saves the target as the Default if it is attached. It is for the
	// user's own choice of a registered project, and not for a restore or an override.
	Remember bool
}

// New makes a Controller with no target. It must be closed before the Origin is.
func New(machines Machines, options Options) *Controller {
	options.Timing = options.Timing.withDefaults()
	c := &Controller{machines: machines, options: options}
	c.life, c.end = context.WithCancel(context.Background())
	c.workers.Go(func() { probe.OnWake(c.life, options.Timing.WakeTick, options.Timing.Clock, c.woke) })
	return c
}

// Close ends the forward, and never the Runtime.
func (c *Controller) Close() {
	c.end()
	c.Disconnect()
	c.workers.Wait()
}

// State is the feed of all that a surface draws.
func (c *Controller) State() feed.Reader[State] { return &c.state }

// Forward is the way to the selected target.
func (c *Controller) Forward() (*Forward, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.active == nil {
		return nil, errNoTarget()
	}
	return c.active, nil
}

func errNoTarget() error {
	return fault.Errorf(CodeNoTarget, "no project is selected").WithHint("open one from the dashboard")
}

// Connect checks a target's health and identity, and only then selects it in
// place of the old one. It starts nothing. A later Connect or Disconnect cancels it.
func (c *Controller) Connect(ctx context.Context, request Request, watch api.Watcher) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	ours := &pendingConnect{cancel: cancel}
	c.mu.Lock()
	c.setPending(ours)
	c.mu.Unlock()
	watch, finish := c.begin(op.Description{Verb: "Connect", Doing: "Connecting"}, request.Target, watch)
	defer func() {
		finish()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.pending == ours {
			c.setPending(nil)
		}
	}()

	forward := &Forward{secret: rand.Text(), nudges: make(chan struct{}, 1), checkRequests: make(chan checkRequest)}
	forward.life, forward.end = context.WithCancel(c.life)
	checker := checker{machines: c.machines, limit: c.options.Timing.Check, life: forward.life, watch: watch}
	found := checker.check(ctx, request.Target, nil)
	err = found.err
	if err == nil {
		watch.Stage("taking its address")
		forward.target = found.path.target
		err = c.selectChecked(ctx, forward, found, request.Remember)
	}
	if err != nil {
		forward.end()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return err
}

type superseded struct{}

func (superseded) Error() string {
	return "cancelled, because another project was selected or the relay was disconnected meanwhile"
}

// IsSuperseded reports whether a Connect failed because a later Connect or Disconnect cancelled it.
func IsSuperseded(err error) bool { return errors.Is(err, superseded{}) }

// setPending cancels the connect that is under way, if any. The caller holds mu.
func (c *Controller) setPending(next *pendingConnect) {
	if c.pending != nil {
		c.pending.cancel(fault.Errorf(fault.CodeCancelled, "%w", superseded{}))
	}
	c.pending = next
	c.state.Update(func(s *State) { s.Switching = next != nil })
}

func (c *Controller) selectChecked(ctx context.Context, forward *Forward, found checkResult, remember bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil || c.life.Err() != nil {
		return context.Canceled
	}
	if old := c.active; old != nil && old.life.Err() == nil && old.leadsTo(forward.target) {
		// The target is already selected, so keep its forward and its open tabs. Its next check will use the link that just worked.
		forward.end()
		if old.Attachment().Issue != nil {
			c.workers.Go(func() { _ = old.checkNow(c.life, checkRequest{}) })
		}
	} else if err := c.replace(ctx, forward, found); err != nil {
		return err
	}
	var unsaved *fault.Error
	if remember {
		if err := c.machines.SaveDefault(c.life, forward.target.Pair()); err != nil {
			unsaved = fault.Wrap(err, "the Default was not saved")
			c.notices(forward.target).Notice(unsaved.Advice, "%s", unsaved.Message)
		}
	}
	c.state.Update(func(s *State) { s.DefaultSaveError = unsaved })
	return nil
}

// replace makes forward the active one, and closes the old. The caller holds mu.
func (c *Controller) replace(ctx context.Context, forward *Forward, found checkResult) error {
	target, timing := forward.target, c.options.Timing
	if c.active != nil && c.active.life.Err() != nil {
		c.active.close() // it has ended by itself, and may still hold the port
	}
	listener, address, err := c.machines.Listen(ctx, target)
	if err != nil {
		return err
	}
	if c.active != nil {
		c.active.close()
	}
	c.active, forward.address = forward, address
	now := time.Now()
	attachment := Attachment{
		Target: target, Address: address, Transport: found.session.Transport(), Open: true, Health: health.Healthy,
		Runtime: *found.runtime, ReadAt: now, NextCheck: now.Add(timing.Interval),
		RoundTrip: found.roundTrip,
	}
	forward.condition.Update(func(first *condition) {
		*first = condition{Attachment: attachment, path: found.path, hold: timing.Hold}
	})
	c.publish(attachment, []Event{{Kind: EventConnected, Target: target, Text: "connected at " + address.URL()}})

	loop := &healthLoop{
		Forward: forward, machines: c.machines, timing: timing, publish: c.publish, session: found.session, redials: timing.redials(),
	}
	forward.workers.Go(func() { c.options.Serve(forward.life, listener, forward) })
	forward.workers.Go(func() {
		if loop.run() {
			c.workers.Go(func() { c.deselectGone(forward) })
		}
	})

	port := address.Port
	if address.UsualPort != 0 {
		port = address.UsualPort
		advice := fault.Advice{Hint: "old tabs and bookmarks need the usual port: free it, disconnect, and open the project again"}
		c.notices(target).Notice(advice, "its usual port, %d, is taken, so it is at port %d for now", address.UsualPort, address.Port)
	}
	if err := c.machines.RememberPort(c.life, target, port); err != nil {
		c.notices(target).Notice(fault.Advice{}, "its port will not be remembered: %v", err)
	}
	return nil
}

// publish is called only for the active forward, since a forward is closed before another is.
func (c *Controller) publish(attachment Attachment, events []Event) {
	c.state.Update(func(s *State) {
		s.Attachment = &attachment
		for _, event := range events {
			s.record(event)
			if event.Kind == EventConnected || event.Kind == EventRecovered {
				s.Generation++
			}
		}
	})
}

// notices turns what the user should hear into events.
func (c *Controller) notices(target origin.Target) api.Watcher {
	return func(event api.Event) {
		if event.Kind == api.EventNotice {
			c.state.Update(func(s *State) {
				s.record(Event{Kind: EventNotice, Target: target, Text: event.Text, Advice: event.Advice})
			})
		}
	}
}

// Reconnect checks the link and the Runtime now, and redials if need be. With attended, SSH may ask questions.
func (c *Controller) Reconnect(ctx context.Context, attended bool, watch api.Watcher) error {
	forward, err := c.Forward()
	if err != nil {
		return err
	}
	watch, finish := c.begin(op.Description{Verb: "Reconnect", Doing: "Reconnecting"}, forward.target, watch)
	defer finish()
	return forward.checkNow(ctx, checkRequest{pingFirst: true, attended: attended, watch: watch})
}

func (c *Controller) woke() {
	if forward, err := c.Forward(); err == nil {
		c.state.Update(func(s *State) {
			s.record(Event{Kind: EventWoke, Target: forward.target, Text: "checking the link after a sleep"})
		})
		_ = forward.checkNow(c.life, checkRequest{pingFirst: true}) // the result is published
	}
}

// Disconnect closes the forward, and never the Runtime. The Default stays.
func (c *Controller) Disconnect() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setPending(nil)
	if c.active != nil {
		c.deselect(Event{Kind: EventDisconnected, Text: "disconnected; its Runtime was left as it is"})
	}
}

func (c *Controller) deselectGone(forward *Forward) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.active == forward {
		advice := forward.Attachment().Runtime.Advice
		c.deselect(Event{Kind: EventEnded, Text: "its Runtime has stopped, so it is no longer selected", Advice: advice})
	}
}

// deselect closes the active forward. The caller holds mu.
func (c *Controller) deselect(event Event) {
	c.active.close()
	event.Target, c.active = c.active.target, nil
	c.state.Update(func(s *State) {
		s.Generation++
		s.Attachment, s.DefaultSaveError = nil, nil
		s.record(event)
	})
}

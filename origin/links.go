package origin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
	"alicectl/origin/linkmaster"
)

// slot holds the link to one machine.
type slot struct {
	// turn is held while link is read or replaced. Unlike a mutex, the wait for it can be cancelled.
	turn chan struct{}
	link *link.Link
	// found is set if link was kept by an earlier command.
	found *linkmaster.Found
	// keep is how long that link was to be kept, which goes for its replacement too.
	keep time.Duration
}

func (s *slot) close() {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if s.link != nil {
		s.link.Close()
		s.link, s.found = nil, nil
	}
}

func (o *Origin) slotOf(machine Machine) *slot {
	name := fmt.Sprint(machine.Key, "\x00", machine.Target, "\x00", machine.SSHPort, "\x00", machine.IdentityFile, "\x00", machine.noUpload && !machine.IsLocal())
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.links[name] == nil {
		o.links[name] = &slot{turn: make(chan struct{}, 1)}
	}
	return o.links[name]
}

// linkTo is the live link to a machine, which is made if there is none.
func (o *Origin) linkTo(ctx context.Context, machine Machine, watch api.Watcher) (*link.Link, error) {
	for {
		agent, found, err := o.likelyLinkTo(ctx, machine, watch)
		if !found.IsUnfit(ctx) {
			return agent, err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

// likelyLinkTo does not spend a round trip on learning whether a kept link, if it finds one, is fit.
// After one that was not, it logs in.
func (o *Origin) likelyLinkTo(ctx context.Context, machine Machine, watch api.Watcher) (*link.Link, *linkmaster.Found, error) {
	if !machine.Enabled {
		return nil, nil, fault.Errorf(fault.CodeMachineDisabled, "machine %s is disabled", machine.Label).Try(fault.Command("machine", "enable", machine.Key))
	}
	held := o.slotOf(machine)
	select {
	case held.turn <- struct{}{}:
		defer func() { <-held.turn }()
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	if held.link != nil {
		select {
		case <-held.link.Done():
			held.link.Close()
		default:
			return held.link, held.found, nil
		}
	}
	var err error
	if machine.IsLocal() {
		held.link, err = link.Local(o.options.ServeLocal)
	} else if o.findKept(ctx, machine, held); held.link == nil {
		held.link, err = o.logIn(ctx, machine, held.keep, watch)
	}
	return held.link, held.found, err
}

// findKept puts a kept link in the slot, or empties it.
func (o *Origin) findKept(ctx context.Context, machine Machine, held *slot) {
	lastWasUnfit := held.found.IsUnfit(ctx)
	held.link, held.found = nil, nil
	var idle, was time.Duration
	if o.options.Keep != nil {
		idle = *o.options.Keep
	}
	if lastWasUnfit {
		was = held.keep
	} else if idle > 0 || o.options.Keep == nil {
		if held.found, was = o.masters.Find(ctx, machine.sshTarget(), idle); held.found != nil {
			held.link = held.found.Link
		}
	}
	held.keep = cmp.Or(idle, was)
}

// logIn makes a new link, and leaves it to a keeper unless keep is zero.
func (o *Origin) logIn(ctx context.Context, machine Machine, keep time.Duration, watch api.Watcher) (*link.Link, error) {
	watch.Stage("connecting to %s", machine.Name())
	options := link.Options{Dialer: o.dialer, Builds: o.builds, NoUpload: machine.noUpload, Watch: watch}
	if !machine.unattended {
		options.Prompter = o.options.Prompter
	}
	// Without an upload the agent may be of another build, which later commands must not get.
	if keep > 0 && !machine.noUpload {
		kept, err := o.masters.Start(ctx, machine.sshTarget(), keep, options.Prompter, watch)
		if !errors.Is(err, linkmaster.ErrUnkept) {
			return kept, err
		}
		o.options.Watch.Notice(fault.AsError(err).Advice, "%s: %v", machine.Name(), err)
	}
	return link.Remote(ctx, machine.sshTarget(), options)
}

// Release ends the link to a machine that is no longer wanted. It is made again if it is needed after all.
func (o *Origin) Release(machine Machine) { o.slotOf(machine).close() }

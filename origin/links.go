package origin

import (
	"context"
	"fmt"

	"alicectl/agent/api"
	"alicectl/origin/link"
	"alicectl/transport"
)

// slot holds the link to one machine.
type slot struct {
	// turn is held while link is read or replaced. Unlike a mutex, the wait for it can be cancelled.
	turn chan struct{}
	link *link.Link
}

func (s *slot) close() {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if s.link != nil {
		s.link.Close()
		s.link = nil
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
	if !machine.Enabled {
		return nil, api.Errorf(api.CodeMachineDisabled, "machine %s is disabled", machine.Label).Try(api.Command("machine", "enable", machine.Key))
	}
	held := o.slotOf(machine)
	select {
	case held.turn <- struct{}{}:
		defer func() { <-held.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if held.link != nil {
		select {
		case <-held.link.Done():
			held.link.Close()
		default:
			return held.link, nil
		}
	}
	var err error
	held.link, err = o.connect(ctx, machine, watch)
	return held.link, err
}

func (o *Origin) connect(ctx context.Context, machine Machine, watch api.Watcher) (*link.Link, error) {
	if machine.IsLocal() {
		return link.Local(o.options.ServeLocal)
	}
	watch.Stage("connecting to %s", machine.Name())
	options := link.Options{Dialer: o.dialer, Builds: o.builds, NoUpload: machine.noUpload, Watch: watch}
	if !machine.unattended {
		options.Prompter = o.options.Prompter
	}
	return link.Remote(ctx, transport.Target{Destination: machine.Target, Port: machine.SSHPort, IdentityFile: machine.IdentityFile}, options)
}

// Release ends the link to a machine that is no longer wanted. It is made again if it is needed after all.
func (o *Origin) Release(machine Machine) { o.slotOf(machine).close() }

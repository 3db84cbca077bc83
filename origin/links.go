package origin

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
	"alicectl/origin/linkpool"
)

func (m Machine) host() linkpool.Host {
	return linkpool.Host{
		Key: m.Key, Name: m.Name(), Target: m.sshTarget(), Unattended: m.unattended, NoUpload: m.noUpload, Background: m.background,
	}
}

func (m Machine) checkEnabled() error {
	if m.Enabled {
		return nil
	}
	return fault.Errorf(fault.CodeMachineDisabled, "machine %s is disabled", m.Label).Try(fault.Command("machine", "enable", m.Key))
}

// linkTo is the live link to a machine, which is made if there is none.
// Any request can be sent on a link, so a read-only Origin gets none, and has only Ask.
func (o *Origin) linkTo(ctx context.Context, machine Machine, watch api.Watcher) (*link.Link, error) {
	if o.options.ReadOnly {
		return nil, errReadOnly("act on " + machine.Name())
	}
	return o.anyLinkTo(ctx, machine, watch)
}

// routeTo logs in like linkTo, and gives only the means to learn the link's route.
func (o *Origin) routeTo(ctx context.Context, machine Machine, watch api.Watcher) (func() link.Route, error) {
	agent, err := o.anyLinkTo(ctx, machine, watch)
	if err != nil {
		return nil, err
	}
	return agent.Route, nil
}

func (o *Origin) anyLinkTo(ctx context.Context, machine Machine, watch api.Watcher) (*link.Link, error) {
	if err := machine.checkEnabled(); err != nil {
		return nil, err
	}
	return o.links.Get(ctx, machine.host(), watch)
}

// ReadyLink is the live link to a machine, once its agent has answered.
func (o *Origin) ReadyLink(ctx context.Context, machine Machine, watch api.Watcher) (*link.Link, error) {
	agent, err := o.linkTo(ctx, machine, watch)
	if err != nil {
		return nil, err
	}
	if err := agent.Ready(ctx); err != nil {
		return nil, err
	}
	return agent, nil
}

// Release ends the link to a machine that is no longer wanted. It is made again if it is needed after all.
func (o *Origin) Release(machine Machine) { o.links.Release(machine.host()) }

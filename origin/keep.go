package origin

import (
	"context"
	"sync"
	"time"

	"alicectl/origin/linkmaster"
)

// KeepForm says what ParseKeep takes.
const KeepForm = "a time such as 90s, 10m or 8h, up to 168h, or 0"

// ParseKeep reads a value for Options.Keep, or returns nil.
func ParseKeep(text string) *time.Duration {
	idle, err := time.ParseDuration(text)
	if err != nil || idle < 0 || idle > linkmaster.MaxIdle {
		return nil
	}
	return &idle
}

// KeptLink is a link that a command has left open.
type KeptLink = linkmaster.State

// KeptLinks returns the kept link of each machine, or nil. It opens no SSH connection and does not reset the idle timers.
func (o *Origin) KeptLinks(ctx context.Context, machines []Machine) []*KeptLink {
	links := make([]*KeptLink, len(machines))
	var asking sync.WaitGroup
	for i, machine := range machines {
		asking.Go(func() { links[i] = o.links.Masters().State(ctx, machine.sshTarget()) })
	}
	asking.Wait()
	return links
}

// Disconnected counts the kept links that were ended, and those that were not.
type Disconnected = linkmaster.Tally

// Disconnect ends the kept link to a machine. One that a command is using is ended only by force.
func (o *Origin) Disconnect(ctx context.Context, machine Machine, force bool) Disconnected {
	return o.links.Masters().End(ctx, machine.sshTarget(), force)
}

// DisconnectAll is Disconnect for every kept link, those to hosts that are not registered too.
func (o *Origin) DisconnectAll(ctx context.Context, force bool) Disconnected {
	return o.links.Masters().EndAll(ctx, force)
}

package link

import (
	"context"
	"net"
	"slices"
	"sync"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// extraChannels are opened beside a link's own. Four carry about 120 MB/s at a round trip of 50 ms.
const extraChannels = 3

// Channels are the connections that a bulk transfer is spread over: the link itself and, over SSH, more agents on the same
// login.
type Channels struct {
	link    *Link
	opening sync.WaitGroup
	cancel  context.CancelFunc
	extra   [extraChannels]*api.Client
}

// Channels begins to open them, and does not wait. A server that allows fewer sessions gives fewer.
func (l *Link) Channels(ctx context.Context) *Channels {
	c := &Channels{link: l}
	ctx, c.cancel = context.WithCancel(ctx)
	if l.startAgent == nil {
		return c
	}
	for i := range c.extra {
		c.opening.Go(func() {
			if l.Ready(ctx) != nil {
				return
			}
			if agent, err := l.startAgent(ctx); err == nil {
				c.extra[i], _ = newClient(agent) // nil is a channel that does not work
			}
		})
	}
	return c
}

// Join connects to the socket that a bulk request has announced, with one lane on each channel that works.
func (c *Channels) Join(ctx context.Context, socket string) (*api.Striped, error) {
	params := api.LaneParams{Socket: socket}
	c.opening.Wait()
	lanes := make([]api.Duplex, 1+extraChannels)
	joinCtx, cancel := context.WithTimeout(ctx, optionalStepTimeout)
	defer cancel()
	var joining sync.WaitGroup
	for i, client := range c.extra {
		if client != nil {
			joining.Go(func() { lanes[1+i], _ = openStream(joinCtx, client, api.MethodLane, params) })
		}
	}
	own, err := c.ownLane(ctx, params)
	lanes[0] = own
	joining.Wait()
	lanes = slices.DeleteFunc(lanes, func(lane api.Duplex) bool { return lane == nil })
	for i := 0; err == nil && i < len(lanes); i++ {
		if _, failure := lanes[i].Write([]byte{byte(i), byte(len(lanes))}); failure != nil {
			err = fault.Errorf(api.CodeTransferCut, "the connection was cut")
		}
	}
	pipe := api.Stripe(lanes)
	if err != nil {
		pipe.Close()
		return nil, err
	}
	return pipe, nil
}

// ownLane goes straight to a socket on this machine, which spares each byte two copies.
func (c *Channels) ownLane(ctx context.Context, params api.LaneParams) (api.Duplex, error) {
	if c.link.startAgent != nil {
		return openStream(ctx, c.link, api.MethodLane, params)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", params.Socket)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// Close ends the further agents. The link stays.
func (c *Channels) Close() {
	c.cancel()
	c.opening.Wait()
	for _, client := range c.extra {
		if client != nil {
			client.Close()
		}
	}
}

package link

import (
	"io"
	"net"

	"golang.org/x/sync/errgroup"

	"alicectl/transport"
)

// Local links to an agent in this process, over the same wire as a remote one.
// Close returns what serve does.
func Local(serve func(pipe io.ReadWriteCloser) error) (*Link, error) {
	ours, theirs := net.Pipe()
	client, err := newClient(ours)
	if err != nil {
		return nil, err
	}
	var agent errgroup.Group
	agent.Go(func() error {
		defer theirs.Close()
		return serve(theirs)
	})
	return readyLink(client, Route{Route: transport.Route{Transport: LocalTransport}}, func() error {
		client.Close()
		return agent.Wait()
	}), nil
}

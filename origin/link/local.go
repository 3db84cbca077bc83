package link

import (
	"io"
	"net"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
)

// Local links to an agent in this process, over the same wire as a remote one.
// Close returns what serve does.
func Local(serve func(pipe io.ReadWriteCloser) error) (*Link, error) {
	ours, theirs := net.Pipe()
	client, err := api.NewClient(ours)
	if err != nil {
		return nil, err
	}
	var workers errgroup.Group
	link := newLink(nil, client, func() error {
		client.Close()
		return workers.Wait()
	})
	link.client, link.route.Transport = client, LocalTransport
	close(link.ready)
	workers.Go(func() error {
		defer theirs.Close()
		return serve(theirs)
	})
	workers.Go(func() error {
		<-client.Done()
		close(link.done)
		return nil
	})
	return link, nil
}

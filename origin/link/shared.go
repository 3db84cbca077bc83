package link

import (
	"context"
	"io"
	"sync"
	"time"

	"alicectl/agent/api"
)

// methodChannel joins a stream to the standard input and output of a further agent on a shared link.
const methodChannel api.Method[api.None, api.None] = "link.channel"

// Share makes server forward the agent's methods to l, which must be remote and ready.
func (l *Link) Share(server *api.Server, methods []string) {
	for _, method := range methods {
		server.Forward(method, l.client)
	}
	api.HandleStream(server, api.MethodDial, func(ctx context.Context, params api.DialParams) (api.Duplex, error) {
		return l.Dial(ctx, params.Port)
	})
	api.HandleStream(server, methodChannel, func(ctx context.Context, _ api.None) (api.Duplex, error) { return l.startAgent(ctx) })
}

// Shared is a link that another process holds and serves to client. It ends if that process does not answer within silence.
// Close leaves the process's own link open.
func Shared(client *api.Client, route Route, silence time.Duration) *Link {
	var watcher sync.WaitGroup
	watcher.Go(func() { client.KeepAlive(silence) })
	link := readyLink(client, route, func() error {
		defer watcher.Wait()
		return client.Close()
	})
	link.startAgent = func(ctx context.Context) (api.Duplex, error) {
		return openStream(ctx, client, methodChannel, api.None{})
	}
	return link
}

// opener is a Link or an api.Client.
type opener interface {
	Open(ctx context.Context, request api.Request) (*api.Stream, error)
}

func openStream[Params any](ctx context.Context, via opener, method api.Method[Params, api.None], params Params) (api.Duplex, error) {
	request, err := api.NewRequest(method, params)
	if err != nil {
		return nil, err
	}
	stream, err := via.Open(ctx, request)
	if err != nil {
		return nil, err // and not a nil *api.Stream, which is not a nil Duplex
	}
	return stream, nil
}

// newClient makes a client that owns pipe.
func newClient(pipe io.ReadWriteCloser) (*api.Client, error) {
	client, err := api.NewClient(pipe)
	if err != nil {
		pipe.Close()
	}
	return client, err
}

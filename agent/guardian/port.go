package guardian

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"alicectl/agent/api"
	"alicectl/probe"
)

// webPort is the Runtime's port, held by the Guardian until a child needs it.
type webPort struct {
	port     int
	listener *net.TCPListener
}

func claimPort(ctx context.Context, port int) (*webPort, error) {
	listener, err := probe.Listen(ctx, port)
	if err != nil {
		return nil, err
	}
	return &webPort{port: port, listener: listener.(*net.TCPListener)}, nil
}

func (w *webPort) URL() string { return api.LoopbackURL(w.port) }

// Share is a descriptor for the built-in Runtime to serve on. The port stays
// ours between its runs, so nothing else can take it or answer in its name.
func (w *webPort) Share() (*os.File, error) { return w.listener.File() }

// Release frees the port for a command to listen on. It fails if another
// program has taken it, whose answers would pass for the command's.
func (w *webPort) Release(ctx context.Context) error {
	w.Close()
	if err := probe.Port(ctx, w.port); err != nil {
		return fmt.Errorf("port %d is not free: %w", w.port, errors.Unwrap(err))
	}
	return nil
}

func (w *webPort) Close() { w.listener.Close() }

package probe

import (
	"context"
	"net"
	"strconv"
)

// Listen listens on a port of 127.0.0.1, the only address that a Runtime is served on.
func Listen(ctx context.Context, port int) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp4", loopback(port))
}

// Port checks that a port of 127.0.0.1 can be listened on.
func Port(ctx context.Context, port int) error {
	listener, err := Listen(ctx, port)
	if err != nil {
		return err
	}
	return listener.Close()
}

// Dial connects to a port of 127.0.0.1.
func Dial(ctx context.Context, port int) (*net.TCPConn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp4", loopback(port))
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

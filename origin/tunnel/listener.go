package tunnel

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"syscall"

	"alicectl/probe"
)

// listenLoopback takes a port at both 127.0.0.1 and ::1. A browser tries ::1 first for a
// name under localhost, so another account that listened there would be sent the project's requests.
func listenLoopback(ctx context.Context, port int) (net.Listener, error) {
	ipv4, err := probe.Listen(ctx, port)
	if err != nil {
		return nil, err
	}
	ipv6, err := probe.ListenOn(ctx, netip.IPv6Loopback(), port)
	if errors.Is(err, syscall.EADDRINUSE) {
		ipv4.Close()
		return nil, err
	}
	if err != nil {
		return ipv4, nil //nolint:nilerr // this computer has no IPv6
	}
	both := &dualListener{Listener: ipv4, ipv6: ipv6, accepted: make(chan accepted), closed: make(chan struct{})}
	both.workers.Go(func() { both.acceptFrom(ipv4) })
	both.workers.Go(func() { both.acceptFrom(ipv6) })
	return both, nil
}

// dualListener accepts from two listeners. Its address is the IPv4 one.
type dualListener struct {
	net.Listener
	ipv6     net.Listener
	accepted chan accepted
	closed   chan struct{}
	closing  sync.Once
	workers  sync.WaitGroup
}

type accepted struct {
	conn net.Conn
	err  error
}

func (l *dualListener) acceptFrom(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		select {
		case l.accepted <- accepted{conn, err}:
		case <-l.closed:
			if err == nil {
				conn.Close()
			}
			return
		}
	}
}

func (l *dualListener) Accept() (net.Conn, error) {
	select {
	case next := <-l.accepted:
		return next.conn, next.err
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close returns once both addresses are free.
func (l *dualListener) Close() (err error) {
	l.closing.Do(func() {
		close(l.closed)
		err = errors.Join(l.Listener.Close(), l.ipv6.Close())
		l.workers.Wait()
	})
	return err
}

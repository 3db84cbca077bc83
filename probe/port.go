package probe

import (
	"context"
	"net"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

// answerLimit bounds a connection on loopback, which a listener with a full queue leaves waiting.
const answerLimit = 500 * time.Millisecond

// Loopback4 is 127.0.0.1.
func Loopback4() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

// Listen listens on a port of 127.0.0.1, the only address that a Runtime is served on.
func Listen(ctx context.Context, port int) (net.Listener, error) {
	return ListenOn(ctx, Loopback4(), port)
}

// ListenOn listens on a port of a loopback address. It fails with EADDRINUSE if the port is held for all addresses.
func ListenOn(ctx context.Context, host netip.Addr, port int) (net.Listener, error) {
	return listenOn(ctx, runtime.GOOS, host, port, new(net.ListenConfig).Listen)
}

type listenFunc func(ctx context.Context, network, address string) (net.Listener, error)

func listenOn(ctx context.Context, platform string, host netip.Addr, port int, listen listenFunc) (net.Listener, error) {
	// macOS lets one address be taken from under a program that listens on all, which then loses its local clients.
	if address := netip.AddrPortFrom(host, uint16(port)); platform == "darwin" && port != 0 && Answers(ctx, address) {
		return nil, &net.OpError{
			Op: "listen", Net: "tcp", Addr: net.TCPAddrFromAddrPort(address), Err: os.NewSyscallError("bind", syscall.EADDRINUSE),
		}
	}
	network := "tcp4"
	if host.Is6() {
		network = "tcp6"
	}
	return listen(ctx, network, net.JoinHostPort(host.String(), strconv.Itoa(port)))
}

// Port checks that a port of 127.0.0.1 can be listened on.
func Port(ctx context.Context, port int) error {
	listener, err := Listen(ctx, port)
	if err != nil {
		return err
	}
	return listener.Close()
}

// Answers reports whether something accepts connections at a loopback address.
func Answers(ctx context.Context, address netip.AddrPort) bool {
	conn, err := (&net.Dialer{Timeout: answerLimit}).DialContext(ctx, "tcp", address.String())
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// Dial connects to a port of 127.0.0.1.
func Dial(ctx context.Context, port int) (*net.TCPConn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp4", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

// Package peer asks the kernel which account owns the other end of a TCP
// connection on this machine.
//
// The kernel cannot always tell, and a forwarder hides who is behind it. So a
// server that refuses a peer must also have a way in that does not depend on this answer.
package peer

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
)

var errNoSocket = errors.New("no process on this machine holds the other end of the connection")

// UID is the account that owns the other end of conn.
func UID(conn net.Conn) (int, error) {
	ours, isTCP := conn.LocalAddr().(*net.TCPAddr)
	theirs, hasPeer := conn.RemoteAddr().(*net.TCPAddr)
	if !isTCP || !hasPeer {
		return 0, errors.New("the connection is not TCP")
	}
	return socketOwner(unmapped(theirs), unmapped(ours))
}

func unmapped(address *net.TCPAddr) netip.AddrPort {
	return netip.AddrPortFrom(address.AddrPort().Addr().Unmap(), address.AddrPort().Port())
}

type verdictKey struct{}

// ConnContext is for an http.Server whose handlers call IsOwner. The kernel is
// asked once for each connection, at the first call, so that accepting is never held up.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, verdictKey{}, sync.OnceValue(func() bool {
		uid, err := UID(conn)
		return err == nil && uid == os.Geteuid()
	}))
}

// IsOwner reports whether a request is known to come from the account that runs this process.
// Root is no exception: a forwarder that runs as root carries every account's connections.
func IsOwner(request context.Context) bool {
	verdict, found := request.Value(verdictKey{}).(func() bool)
	return found && verdict()
}

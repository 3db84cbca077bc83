// Package account lets a test connect as a second account of the machine, which needs root on Linux.
package account

import (
	"context"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"testing"

	"alicectl/testenv/need"
)

// OtherUID is the second account. It needs no entry in the password file.
const OtherUID = 54321

// Dialer is the type of http.Transport's DialContext.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Other returns a dialer whose sockets belong to OtherUID, or ends the test. It takes numeric addresses only.
func Other(tb testing.TB) Dialer {
	tb.Helper()
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		need.Missing(tb, "root on Linux, to act as a second account")
	}
	return func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		// A socket belongs to the file-system uid of the thread that made it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		setThreadUID(OtherUID)
		defer setThreadUID(0)
		return new(net.Dialer).DialContext(ctx, network, address)
	}
}

// Forwarder passes each connection on to the IPv4 address target as the second
// account, as WSL's forwarder does. It returns its own address, and ends with the test.
func Forwarder(tb testing.TB, target string) string {
	tb.Helper()
	dial := Other(tb)
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp4", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	var workers sync.WaitGroup
	tb.Cleanup(func() {
		listener.Close()
		workers.Wait()
	})
	workers.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			workers.Go(func() { forward(tb.Context(), near, dial, target) })
		}
	})
	return listener.Addr().String()
}

func forward(ctx context.Context, near net.Conn, dial Dialer, target string) {
	defer near.Close()
	far, err := dial(ctx, "tcp4", target)
	if err != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { far.Close() })()
	var sending sync.WaitGroup
	sending.Go(func() {
		_, _ = io.Copy(far, near) // either end may hang up
		far.Close()
	})
	_, _ = io.Copy(near, far)
	near.Close()
	sending.Wait()
}

package peer_test

import (
	"net"
	"os"
	"runtime"
	"testing"

	"alicectl/probe/peer"
	"alicectl/testenv/account"
	"alicectl/testenv/need"
)

// connect returns both ends of a new connection.
func connect(t *testing.T, host string, dial account.Dialer) (client, server net.Conn) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", host+":0")
	if err != nil {
		need.Missing(t, "the address "+host)
	}
	defer listener.Close()
	client, err = dial(t.Context(), "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	server, err = listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	return client, server
}

func wantUID(t *testing.T, conn net.Conn, want int) {
	t.Helper()
	if got, err := peer.UID(conn); got != want || err != nil {
		t.Fatalf("the peer is %d (%v), want %d", got, err, want)
	}
	if got := peer.IsOwner(peer.ConnContext(t.Context(), conn)); got != (want == os.Geteuid()) {
		t.Fatalf("IsOwner is %v for uid %d", got, want)
	}
}

func TestThePeersAccountIsFound(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "[::1]"} {
		t.Run("ours at "+host, func(t *testing.T) {
			client, server := connect(t, host, new(net.Dialer).DialContext)
			wantUID(t, server, os.Geteuid())
			if err := client.(*net.TCPConn).CloseWrite(); err != nil {
				t.Fatal(err)
			}
			wantUID(t, server, os.Geteuid())
		})
		t.Run("another at "+host, func(t *testing.T) {
			_, server := connect(t, host, account.Other(t))
			wantUID(t, server, account.OtherUID)
		})
	}
}

func TestAPeerThatHasGoneIsNobody(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux forgets whose a closed socket was")
	}
	client, server := connect(t, "127.0.0.1", new(net.Dialer).DialContext)
	client.Close()
	if uid, err := peer.UID(server); err == nil {
		t.Errorf("a closed socket belongs to %d", uid)
	}

	client, server = connect(t, "127.0.0.1", new(net.Dialer).DialContext)
	if err := client.(*net.TCPConn).SetLinger(0); err != nil {
		t.Fatal(err)
	}
	client.Close()
	// If the port cannot be had, another program has it, which serves as well.
	if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp4", client.LocalAddr().String()); err == nil {
		defer listener.Close()
	}
	if uid, err := peer.UID(server); err == nil {
		t.Errorf("a listener on the peer's port makes it %d's", uid)
	}
}

func TestTheKernelIsAskedOnceForAConnection(t *testing.T) {
	client, server := connect(t, "127.0.0.1", new(net.Dialer).DialContext)
	ctx := peer.ConnContext(t.Context(), server)
	first := peer.IsOwner(ctx)
	client.Close()
	if !first || !peer.IsOwner(ctx) || peer.IsOwner(t.Context()) {
		t.Fatal("the verdict does not belong to the connection")
	}
}

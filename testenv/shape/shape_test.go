package shape_test

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"

	"alicectl/testenv/shape"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// connect returns both ends of one connection through a new proxy.
func connect(t *testing.T, roundTrip time.Duration) (proxy *shape.Proxy, client, server *net.TCPConn) {
	t.Helper()
	t.Parallel()
	loopback := net.IPv4(127, 0, 0, 1)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback})
	must(t, err)
	defer listener.Close()
	proxy = shape.Start(t, listener.Addr().String(), roundTrip)
	client, err = net.DialTCP("tcp", nil, &net.TCPAddr{IP: loopback, Port: proxy.Port})
	must(t, err)
	server, err = listener.AcceptTCP()
	must(t, err)
	t.Cleanup(func() { client.Close(); server.Close() })
	return proxy, client, server
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func finish(t *testing.T, conn *net.TCPConn, text string) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	must(t, errors.Join(err, conn.CloseWrite()))
}

func wantAll(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	if got, _ := io.ReadAll(conn); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPassesDataAndHalfCloses(t *testing.T) {
	proxy, client, server := connect(t, 10*time.Millisecond)
	finish(t, client, "question")
	wantAll(t, server, "question")
	finish(t, server, "answer")
	wantAll(t, client, "answer")
	if proxy.Accepted() != 1 || proxy.Sent() != int64(len("question")) {
		t.Errorf("%d connections and %d bytes", proxy.Accepted(), proxy.Sent())
	}
}

func TestFreezeHoldsBackUntilThaw(t *testing.T) {
	proxy, client, server := connect(t, 0)
	proxy.Freeze()
	finish(t, client, "held")
	must(t, server.SetDeadline(time.Now().Add(50*time.Millisecond)))
	if _, err := server.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a frozen link gave %v", err)
	}
	must(t, server.SetDeadline(time.Time{}))
	proxy.Thaw()
	wantAll(t, server, "held")
}

func TestCutLosesWhatIsInFlight(t *testing.T) {
	proxy, client, server := connect(t, 0)
	proxy.CutAfter(2)
	finish(t, client, "lost")
	wantAll(t, server, "")
	wantAll(t, client, "")
}

func TestDropRepliesLetsRequestsThrough(t *testing.T) {
	proxy, client, server := connect(t, 0)
	proxy.DropReplies()
	finish(t, client, "question")
	wantAll(t, server, "question")
	finish(t, server, "answer")
	wantAll(t, client, "")
}

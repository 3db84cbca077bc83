package link_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
	"alicectl/testenv/sshd"
	"alicectl/transport"
)

// TestConformance holds every kind of link to one behaviour. The cases share a link, and the last closes it.
func TestConformance(t *testing.T) {
	t.Parallel()
	remote := func(kind string, options sshd.Options) func(*testing.T) *link.Link {
		return func(t *testing.T) *link.Link { return plainFixture(t, kind, options).open(t) }
	}
	for _, kind := range []struct {
		name, transport string
		open            func(*testing.T) *link.Link
	}{
		{"local", link.LocalTransport, openLocal},
		{"native", transport.Native, remote(transport.Native, sshd.Options{})},
		{"forwarding disabled", transport.Native, remote(transport.Native, sshd.Options{NoForwarding: true})},
		{"system", transport.System, remote(transport.System, sshd.Options{})},
		{"Dropbear and BusyBox", transport.Native, remote(transport.Native, sshd.Options{Dropbear: true})},
		{"Dropbear without forwarding", transport.Native, remote(transport.Native, sshd.Options{Dropbear: true, NoForwarding: true})},
		{"system to Dropbear", transport.System, remote(transport.System, sshd.Options{Dropbear: true})},
	} {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			opened := kind.open(t)
			if got := opened.Route().Transport; got != kind.transport {
				t.Errorf("the transport is %q, want %q", got, kind.transport)
			}
			for _, c := range []struct {
				name string
				run  func(*testing.T, *link.Link)
			}{
				{"first requests run once each", firstRequestsRunOnce},
				{"text arrives intact", textArrivesIntact},
				{"errors arrive whole", errorsArriveWhole},
				{"hanging up and cancelling", hangUpAndCancel},
				{"ports pass data and half-closes", portsPassHalfCloses},
				{"a closed port is refused", closedPortIsRefused},
				{"closing ends calls and ports", closingEndsEverything},
			} {
				t.Run(c.name, func(t *testing.T) { c.run(t, opened) })
			}
		})
	}
}

func openLocal(t *testing.T) *link.Link {
	opened, err := link.Local(serve)
	must(t, err)
	t.Cleanup(func() { opened.Close() })
	return opened
}

func firstRequestsRunOnce(t *testing.T, opened *link.Link) {
	file := filepath.Join(t.TempDir(), "count")
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			if _, err := api.Call(t.Context(), opened, methodAppend, file, api.CallOptions{}); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if got := len(read(file)); got != 20 {
		t.Errorf("20 changes ran %d times", got)
	}
}

func textArrivesIntact(t *testing.T, opened *link.Link) {
	wantEcho(t, opened, "a 'b' \"c\" $(d) `e` ! \\ \n~. 日本語 \x00")
	wantEcho(t, opened, strings.Repeat("long ", 100_000))
}

func errorsArriveWhole(t *testing.T, opened *link.Link) {
	_, err := api.Call(t.Context(), opened, methodFail, "it broke", api.CallOptions{})
	wantError(t, err, fault.CodeAgentStart, "it broke", "a hint")
	_, err = api.Call(t.Context(), opened, api.Method[int, int]("test.absent"), 0, api.CallOptions{})
	wantError(t, err, fault.CodeUnknownMethod)
}

func hangUpAndCancel(t *testing.T, opened *link.Link) {
	hangUp := make(chan struct{})
	var events []string
	got, err := api.Call(t.Context(), opened, methodWait, api.None{}, api.CallOptions{HangUp: hangUp, Watch: func(event api.Event) {
		events = append(events, event.Text)
		close(hangUp)
	}})
	must(t, err)
	if got != "hung up" || !slices.Equal(events, []string{"waiting"}) {
		t.Errorf("got %q after %q", got, events)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = api.Call(ctx, opened, methodWait, api.None{}, api.CallOptions{Watch: func(api.Event) { cancel() }})
	wantError(t, err, fault.CodeCancelled)
	wantEcho(t, opened, "still there")
}

// listenMirror serves a port that sends back all it got, only after the client has finished.
func listenMirror(tb testing.TB) *net.TCPListener {
	return listen(tb, func(conn net.Conn) {
		data, _ := io.ReadAll(conn)
		_, _ = conn.Write(data)
	})
}

func listen(tb testing.TB, handle func(net.Conn)) *net.TCPListener {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(tb, err)
	tb.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener
}

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }

func mirror(ctx context.Context, opened *link.Link, port int, data []byte) error {
	conn, err := opened.Dial(ctx, port)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Write(data); err != nil {
		return err
	}
	if err := conn.CloseWrite(); err != nil {
		return err
	}
	if back, err := io.ReadAll(conn); err != nil || !bytes.Equal(back, data) {
		return fmt.Errorf("sent %d bytes, and %d came back: %w", len(data), len(back), err)
	}
	return nil
}

func portsPassHalfCloses(t *testing.T, opened *link.Link) {
	port := portOf(listenMirror(t))
	var clients sync.WaitGroup
	// More at once than sshd allows sessions, and one larger than any window.
	for _, size := range append(slices.Repeat([]int{100}, 30), 5<<20) {
		clients.Go(func() {
			data := make([]byte, size)
			rand.Read(data)
			if err := mirror(t.Context(), opened, port, data); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
}

// closedPort belongs to a connection of ours, so that nothing else can come to listen on it.
func closedPort(tb testing.TB) int {
	conn, err := net.DialTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, listenMirror(tb).Addr().(*net.TCPAddr))
	must(tb, err)
	tb.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().(*net.TCPAddr).Port
}

func closedPortIsRefused(t *testing.T, opened *link.Link) {
	_, err := opened.Dial(t.Context(), closedPort(t))
	wantError(t, err, "ECONNREFUSED")
	_, err = opened.Dial(t.Context(), 70000)
	wantError(t, err, fault.CodeUsage)
	wantEcho(t, opened, "still there")
}

func closingEndsEverything(t *testing.T, opened *link.Link) {
	conn, err := opened.Dial(t.Context(), portOf(listenMirror(t)))
	must(t, err)
	defer conn.Close()
	_, err = api.Call(t.Context(), opened, methodWait, api.None{}, api.CallOptions{Watch: func(api.Event) { must(t, opened.Close()) }})
	wantError(t, err, fault.CodeLinkLost)
	<-opened.Done()
	_, err = io.ReadAll(conn)
	wantError(t, err, fault.CodeLinkLost)
	_, err = api.Call(t.Context(), opened, methodEcho, "late", api.CallOptions{})
	wantError(t, err, fault.CodeLinkLost)
	must(t, opened.Close())
}

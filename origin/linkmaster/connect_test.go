package linkmaster

import (
	"context"
	"io"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/link"
	"alicectl/testenv/scratch"
)

// fixture is one socket path, for masters in this process to take from each other.
type fixture struct {
	t       *testing.T
	masters *Masters
	socket  string
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	dir := scratch.SocketDir(t)
	return fixture{t: t, masters: &Masters{sockets: sockets{dir: dir}}, socket: filepath.Join(dir, "box")}
}

func (s fixture) listen() *ownedListener {
	s.t.Helper()
	socket, err := listen(s.t.Context(), s.socket)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { socket.Close() })
	return socket
}

// server takes the name for a master that reports pid, and does not serve yet.
func (s fixture) server(pid int) *server {
	s.t.Helper()
	held, err := link.Local(func(pipe io.ReadWriteCloser) error { return new(api.Server).Serve(s.t.Context(), pipe) })
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { held.Close() })
	return &server{link: held, socket: s.listen(), state: State{PID: pid, Idle: time.Hour}}
}

func (s fixture) background(work func(context.Context)) {
	var worker sync.WaitGroup
	worker.Go(func() { work(s.t.Context()) })
	s.t.Cleanup(worker.Wait)
}

// connectLater returns a function that waits for the result.
func (s fixture) connectLater() func() *masterConn {
	reached := make(chan *masterConn, 1)
	s.background(func(ctx context.Context) { reached <- s.masters.connect(ctx, s.socket) })
	return func() *masterConn { return <-reached }
}

func (s fixture) awaitClient(socket *ownedListener) io.Closer {
	s.t.Helper()
	conn, err := socket.Accept()
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

func TestAKeeperThatHangsUpIsFollowedToItsSuccessor(t *testing.T) {
	s := newFixture(t)
	old := s.listen()
	reached := s.connectLater()
	client := s.awaitClient(old)
	s.background(s.server(2).serve)
	client.Close()

	master := reached()
	if master == nil {
		t.Fatal("no master was found")
	}
	defer master.Close()
	if master.state.PID != 2 || !master.socket.isHeld() {
		t.Fatalf("found %+v, holding its name: %v", master.state, master.socket.isHeld())
	}
}

func TestASilentKeeperDoesNotCostItsSuccessorTheName(t *testing.T) {
	s := newFixture(t)
	old := s.listen()
	reached := s.connectLater()
	s.awaitClient(old)
	successor := s.listen()
	if reached() != nil || !successor.isHeld() {
		t.Fatal("the silent master answered, or its successor's name was removed")
	}
}

func TestADeadKeepersNameIsRemoved(t *testing.T) {
	s := newFixture(t)
	dead := s.listen()
	dead.Listener.Close()
	if s.masters.connect(t.Context(), s.socket) != nil || dead.isHeld() {
		t.Fatal("the dead master answered, or its name is still there")
	}
}

func TestAReplacedKeeperStaysForAVisitorAndAdmitsNoneOnceRetired(t *testing.T) {
	s := newFixture(t)
	old := s.server(1)
	old.state.Until = wallClock().Add(time.Hour)
	if old.closeIfUnwanted() || !old.admit() {
		t.Fatal("a master that holds its name turned a client away")
	}
	s.listen()
	if old.closeIfUnwanted() {
		t.Fatal("it retired between telling its state and being used")
	}
	old.clients--
	if !old.closeIfUnwanted() || old.admit() {
		t.Fatal("it stayed for nobody, or admitted a client on its way out")
	}
}

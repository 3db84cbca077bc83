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

// stage is one socket name, for keepers in this process to take from each other.
type stage struct {
	t       *testing.T
	keepers *Masters
	socket  string
}

func newStage(t *testing.T) stage {
	t.Parallel()
	dir := scratch.SocketDir(t)
	return stage{t: t, keepers: &Masters{sockets: sockets{dir: dir}}, socket: filepath.Join(dir, "box")}
}

func (s stage) claim() *claim {
	s.t.Helper()
	socket, err := listen(s.t.Context(), s.socket)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { socket.Close() })
	return socket
}

// service takes the name for a keeper that reports pid, and does not serve yet.
func (s stage) service(pid int) *service {
	s.t.Helper()
	held, err := link.Local(func(pipe io.ReadWriteCloser) error { return new(api.Server).Serve(s.t.Context(), pipe) })
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { held.Close() })
	return &service{link: held, socket: s.claim(), state: State{PID: pid, Idle: time.Hour}}
}

func (s stage) background(work func(context.Context)) {
	var worker sync.WaitGroup
	worker.Go(func() { work(s.t.Context()) })
	s.t.Cleanup(worker.Wait)
}

// reachLater returns a function that waits for the result.
func (s stage) reachLater() func() *visit {
	reached := make(chan *visit, 1)
	s.background(func(ctx context.Context) { reached <- s.keepers.reach(ctx, s.socket) })
	return func() *visit { return <-reached }
}

func (s stage) awaitVisitor(socket *claim) io.Closer {
	s.t.Helper()
	conn, err := socket.Accept()
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

func TestAKeeperThatHangsUpIsFollowedToItsSuccessor(t *testing.T) {
	s := newStage(t)
	old := s.claim()
	reached := s.reachLater()
	visitor := s.awaitVisitor(old)
	s.background(s.service(2).serve)
	visitor.Close()

	keeper := reached()
	if keeper == nil {
		t.Fatal("no keeper was found")
	}
	defer keeper.Close()
	if keeper.state.PID != 2 || !keeper.name.isHeld() {
		t.Fatalf("found %+v, holding its name: %v", keeper.state, keeper.name.isHeld())
	}
}

func TestASilentKeeperDoesNotCostItsSuccessorTheName(t *testing.T) {
	s := newStage(t)
	old := s.claim()
	reached := s.reachLater()
	s.awaitVisitor(old)
	successor := s.claim()
	if reached() != nil || !successor.isHeld() {
		t.Fatal("the silent keeper answered, or its successor's name was removed")
	}
}

func TestADeadKeepersNameIsRemoved(t *testing.T) {
	s := newStage(t)
	dead := s.claim()
	dead.Listener.Close()
	if s.keepers.reach(t.Context(), s.socket) != nil || dead.isHeld() {
		t.Fatal("the dead keeper answered, or its name is still there")
	}
}

func TestAReplacedKeeperStaysForAVisitorAndAdmitsNoneOnceRetired(t *testing.T) {
	s := newStage(t)
	old := s.service(1)
	old.state.Until = wallClock().Add(time.Hour)
	if old.retireIfUnwanted() || !old.admit() {
		t.Fatal("a keeper that holds its name turned a visitor away")
	}
	s.claim()
	if old.retireIfUnwanted() {
		t.Fatal("it retired between telling its state and being used")
	}
	old.visitors--
	if !old.retireIfUnwanted() || old.admit() {
		t.Fatal("it stayed for nobody, or admitted a visitor on its way out")
	}
}

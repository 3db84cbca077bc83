package tunnel

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
	"alicectl/probe"
	"alicectl/probe/health"
)

// world is what a test changes about the one machine and its one project.
type world struct {
	class api.Class
	pid   int
	// servedID is the project that the Web port says it serves.
	servedID string
	sick     bool
	loginErr error
	logins   int
	session  *fakeSession
}

// fakeMachines is a machine in memory, so that a test runs on synctest's clock with the real default Timing.
type fakeMachines struct {
	mu    sync.Mutex
	world world
}

func (m *fakeMachines) with(use func(*world)) world {
	m.mu.Lock()
	defer m.mu.Unlock()
	if use != nil {
		use(&m.world)
	}
	return m.world
}

func (m *fakeMachines) Login(context.Context, origin.Machine, api.Watcher) (Session, error) {
	w := m.with(func(w *world) {
		if w.session != nil {
			return
		}
		w.logins++
		if w.loginErr == nil {
			w.session = &fakeSession{machines: m, done: make(chan struct{})}
		}
	})
	if w.session == nil {
		return nil, w.loginErr
	}
	return w.session, nil
}

func (*fakeMachines) MachineByKey(context.Context, string) (origin.Machine, error) {
	return origin.Local(), nil
}

func (*fakeMachines) Listen(context.Context, origin.Target) (net.Listener, Address, error) {
	return nil, Address{Host: "lab.localhost", Port: firstPort}, nil
}

func (*fakeMachines) RememberPort(context.Context, origin.Target, int) error { return nil }
func (*fakeMachines) SaveDefault(context.Context, api.Pair) error            { return nil }

type fakeSession struct {
	machines *fakeMachines
	done     chan struct{}
}

func (s *fakeSession) Status(context.Context, api.Selection, time.Duration) (api.StatusResult, error) {
	w := s.machines.with(nil)
	status := api.Status{Class: w.class, Home: "/lab", AliceProject: api.Identity{ID: "lab", Key: "lab"}}
	if w.class != api.ClassAbsent {
		status.Owner = &api.Owner{PID: w.pid, Surface: api.SurfaceCLI}
		status.Endpoints.Web = api.LoopbackURL(4000)
	}
	return api.StatusResult{Status: status}, nil
}

func (s *fakeSession) Dial(context.Context, int) (api.Duplex, error) {
	near, far := net.Pipe()
	go s.answerOnce(far)
	return pipe{near}, nil
}

func (*fakeSession) OpenWeb(context.Context, api.WebParams) (*api.EarlyStream, error) {
	return nil, errors.ErrUnsupported
}

func (s *fakeSession) answerOnce(conn net.Conn) {
	defer conn.Close()
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return
	}
	w := s.machines.with(nil)
	body := `{"authed":true,"tokenConfigured":false}`
	if request.URL.Path == probe.ProjectPath {
		body = `{"project":{"id":"` + w.servedID + `"}}`
	} else if w.sick {
		body = "{}"
	}
	fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

func (*fakeSession) BuiltinKey(context.Context, api.Selection) (string, error) { return "", nil }
func (*fakeSession) DropIfSilent(context.Context, time.Duration)               {}
func (*fakeSession) Transport() string                                         { return "ssh" }
func (s *fakeSession) Done() <-chan struct{}                                   { return s.done }

type pipe struct{ net.Conn }

func (pipe) CloseWrite() error { return nil }

// fixture is a Controller that has selected the project.
type fixture struct {
	*Controller
	*fakeMachines
	t      *testing.T
	target origin.Target
}

func whileConnected(t *testing.T, test func(f fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := fixture{t: t, fakeMachines: &fakeMachines{world: world{class: api.ClassRunning, pid: 1, servedID: "lab"}}}
		f.target = origin.Target{Machine: origin.Local(), Selection: api.Selection{Project: "lab"}}
		f.Controller = New(f.fakeMachines, Options{Serve: func(context.Context, net.Listener, *Forward) {}})
		defer f.Close()
		if err := f.Connect(t.Context(), Request{Target: f.target}, nil); err != nil {
			t.Fatal(err)
		}
		test(f)
	})
}

// after lets time pass on the fake clock, and then checks how the target is doing.
func (f fixture) after(d time.Duration, want string) {
	f.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	got := "deselected"
	if a := f.State().Get().Attachment; a != nil {
		got = fmt.Sprintf("%s open=%v repair=%v", fleet.StandingOf(a.Facts(), time.Now()).State.Word(), a.Open, a.NeedsRepair())
	}
	if got != want {
		f.t.Fatalf("the target is %q, want %q", got, want)
	}
}

func (f fixture) wantEvents(want string) {
	f.t.Helper()
	var kinds []string
	for _, event := range f.State().Get().Events {
		kinds = append(kinds, string(event.Kind))
	}
	if got := strings.Join(kinds, " "); got != want {
		f.t.Fatalf("the events are %q, want %q", got, want)
	}
}

func (f fixture) cutLink(loginErr error) {
	f.with(func(w *world) {
		close(w.session.done)
		w.session, w.loginErr, w.logins = nil, loginErr, 0
	})
}

const (
	serving  = "running open=true repair=false"
	stopped  = "stopped open=false repair=false"
	interval = 3 * time.Second
)

func TestAnUnhealthyRuntimeKeepsItsForward(t *testing.T) {
	whileConnected(t, func(f fixture) {
		f.with(func(w *world) { w.sick = true })
		f.after(interval, "unhealthy open=true repair=false")
		f.after(interval, "unhealthy open=true repair=false")
		f.after(interval, "unhealthy open=true repair=true")
		f.after(time.Hour, "unhealthy open=true repair=true")
		f.with(func(w *world) { w.sick = false })
		f.after(interval, serving)
		f.wantEvents("connected health health health")
	})
}

func TestOnlyALastingAbsenceDeselects(t *testing.T) {
	whileConnected(t, func(f fixture) {
		f.with(func(w *world) { w.class = api.ClassAbsent })
		f.after(interval+2*time.Second, stopped)
		f.with(func(w *world) { w.class, w.pid = api.ClassRunning, 2 })
		f.after(interval, serving)
		f.with(func(w *world) { w.class = api.ClassAbsent })
		f.after(4*time.Second, stopped)
		f.after(time.Minute, "deselected")
		f.wantEvents("connected lost recovered lost ended")
	})
}

func TestARestartKeepsTheSelectionAndAStopEndsItAtOnce(t *testing.T) {
	whileConnected(t, func(f fixture) {
		request := op.Request{Target: f.target}
		_, finished := f.Observe(f.t.Context(), op.Restart{}.Describe(), request)
		f.with(func(w *world) { w.class = api.ClassAbsent })
		f.after(time.Minute, stopped)
		if work := f.State().Get().Work; work == nil || work.State != health.Restarting {
			f.t.Fatalf("the work is %+v", work)
		}
		f.with(func(w *world) { w.class, w.pid = api.ClassRunning, 2 })
		finished(nil)
		f.after(0, serving)

		_, finished = f.Observe(f.t.Context(), op.Stop{}.Describe(), request)
		f.with(func(w *world) { w.class = api.ClassAbsent })
		finished(nil)
		if state := f.State().Get(); state.Attachment != nil || state.Work != nil {
			f.t.Fatalf("after the stop the state is %+v", state)
		}
	})
}

func TestAnOutageIsRedialledUntilItEnds(t *testing.T) {
	whileConnected(t, func(f fixture) {
		f.cutLink(fault.Errorf(fault.CodeSSHUnavailable, "no route"))
		f.after(0, "unknown open=false repair=false")
		f.after(time.Hour, "unknown open=false repair=false")
		// The pause grows to 15 s, with a fifth of jitter.
		if logins := f.with(func(w *world) { w.loginErr = nil }).logins; logins < 200 || logins > 330 {
			f.t.Fatalf("there were %d logins in an hour", logins)
		}
		f.after(18*time.Second, serving)
	})
}

func TestARefusedLoginIsTriedSeldomUnlessTheUserAsks(t *testing.T) {
	whileConnected(t, func(f fixture) {
		forward, _ := f.Forward()
		f.cutLink(fault.Errorf(fault.CodeSSHAuth, "refused"))
		for range 150 {
			f.after(time.Second, "unknown open=false repair=true")
			forward.Nudge()
		}
		if logins := f.with(func(w *world) { w.loginErr = nil }).logins; logins != 2 {
			f.t.Fatalf("there were %d logins in 150 s, want 2", logins)
		}
		if err := f.Reconnect(f.t.Context(), false, nil); err != nil {
			f.t.Fatal(err)
		}
		f.after(0, serving)
	})
}

func TestNoRequestReachesAnotherProjectOnThePort(t *testing.T) {
	whileConnected(t, func(f fixture) {
		forward, _ := f.Forward()
		f.with(func(w *world) { w.pid, w.servedID = 2, "other" })
		f.after(interval, "unhealthy open=false repair=false")
		began := time.Now()
		if _, err := forward.Enter(f.t.Context()); fault.CodeOf(err) != api.CodeIdentity || time.Since(began) != 2*time.Second {
			f.t.Fatalf("after %s a request got %v", time.Since(began), err)
		}
	})
}

package e2e

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/uniseg"

	"alicectl/agent"
	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/relay"
	"alicectl/origin/tunnel"
	"alicectl/origin/workbench"
	"alicectl/testenv/testuser"
)

// tuiDriver is a user at a workbench that runs in this process, on a simulated screen.
type tuiDriver struct {
	user
	screen *recordingScreen
	left   chan struct{}
}

// recordingScreen is a screen whose latest frame can be read while the workbench is busy.
type recordingScreen struct {
	tcell.SimulationScreen
	latest atomic.Pointer[string]
}

func (f *recordingScreen) Show() {
	f.SimulationScreen.Show()
	var text strings.Builder
	width, height := f.Size()
	for y := range height {
		for x := 0; x < width; {
			cluster, _, cells := f.Get(x, y)
			text.WriteString(cluster)
			x += cells
		}
		text.WriteByte('\n')
	}
	f.latest.Store(new(text.String()))
}

func (u user) sit(launch workbench.Launch, environ ...string) tuiDriver {
	u.t.Helper()
	self := agent.Options{Environ: slices.Concat(u.Env, environ), Executable: programs.Path("alicectl"), Build: api.Build{Version: api.Release, Identity: testuser.Identity}}
	must := func(err error) {
		if err != nil {
			u.t.Fatal(err)
		}
	}
	local, err := agent.New(self)
	must(err)
	desk := workbench.NewPrompter()
	o, err := origin.New(origin.Options{
		Environ: self.Environ, Executable: self.Executable, Build: self.Build, FleetLimit: time.Minute, Prompter: desk, Watch: desk.Watch,
		ServeLocal: func(pipe io.ReadWriteCloser) error { return local.Serve(context.Background(), pipe) },
	})
	must(err)
	u.t.Cleanup(o.Close)
	running, err := relay.Start(u.t.Context(), o, relay.Options{
		FleetInterval: 300 * time.Millisecond,
		Timing:        tunnel.Timing{Interval: 300 * time.Millisecond, Check: time.Minute, Ping: time.Minute, LongestRetry: 300 * time.Millisecond, Absence: time.Millisecond},
	})
	must(err)
	u.t.Cleanup(running.Close)
	s := tuiDriver{user: u, screen: &recordingScreen{SimulationScreen: tcell.NewSimulationScreen("UTF-8")}, left: make(chan struct{})}
	s.screen.latest.Store(new(""))
	must(s.screen.Init())
	s.screen.SetSize(80, 24)
	go func() {
		defer close(s.left)
		workbench.Run(u.t.Context(), workbench.Options{
			Screen: s.screen, Origin: o, Desk: desk, Relay: running, Launch: launch, Environ: self.Environ,
			Spell: func([]fault.Action, origin.Target) []string { return nil },
		})
	}()
	u.t.Cleanup(func() { <-s.left })
	return s
}

func (s tuiDriver) post(event tcell.Event) {
	s.screen.PostEventWait(event) //nolint:staticcheck // its successor drops the event when the queue is full
}

// whenIdle runs look on the workbench's own goroutine, once what was pressed has been done.
func (s tuiDriver) whenIdle(look func()) {
	s.t.Helper()
	looked := make(chan struct{})
	s.post(tcell.NewEventInterrupt(workbench.WhenIdle(func() { look(); close(looked) })))
	select {
	case <-looked:
	case <-s.left:
		s.t.Fatal("the workbench has ended")
	case <-time.After(3 * time.Minute):
		s.t.Fatal("the workbench never came to rest")
	}
}

func (s tuiDriver) read() (screen string) {
	s.t.Helper()
	s.whenIdle(func() { screen = s.glance() })
	return screen
}

// glance does not wait for idle.
func (s tuiDriver) glance() string { return *s.screen.latest.Load() }

// send presses each named key, and types any other word.
func (s tuiDriver) send(keys ...string) {
	for _, key := range keys {
		named := false
		for code, name := range tcell.KeyNames {
			if name == key && !named {
				named = true
				s.post(tcell.NewEventKey(code, 0, tcell.ModNone))
			}
		}
		for _, r := range key {
			if !named {
				s.post(tcell.NewEventKey(tcell.KeyRune, r, tcell.ModNone))
			}
		}
	}
}

// drain returns once the keys so far have been handled, by sending more empty events than the queues hold.
func (s tuiDriver) drain() {
	for range 200 {
		s.post(tcell.NewEventInterrupt(nil))
	}
}

// press waits for idle after each key, and returns the screen.
func (s tuiDriver) press(keys ...string) (screen string) {
	s.t.Helper()
	for _, key := range keys {
		s.send(key)
		screen = s.read()
	}
	return screen
}

func (s tuiDriver) paste(text string) string {
	s.t.Helper()
	s.post(tcell.NewEventPaste(true))
	s.send(text, "Enter")
	s.post(tcell.NewEventPaste(false))
	return s.read()
}

// click clicks that many columns to the right of where text begins.
func (s tuiDriver) click(text string, right int) string {
	s.t.Helper()
	screen := s.read()
	s.Contains(screen, text)
	before, _, _ := strings.Cut(screen, text)
	x, y := uniseg.StringWidth(before[strings.LastIndexByte(before, '\n')+1:])+right, strings.Count(before, "\n")
	s.post(tcell.NewEventMouse(x, y, tcell.Button1, tcell.ModNone))
	s.post(tcell.NewEventMouse(x, y, tcell.ButtonNone, tcell.ModNone))
	return s.read()
}

func (s tuiDriver) resize(width, height int) string {
	s.t.Helper()
	s.whenIdle(func() { s.screen.SetSize(width, height) })
	s.post(tcell.NewEventResize(width, height))
	return s.read()
}

// await is for what comes by polling, and not by a key. Runs of spaces count as one.
func (s tuiDriver) await(texts ...string) string {
	s.t.Helper()
	return s.awaitBy(s.read, texts...)
}

func (s tuiDriver) awaitBy(look func() string, texts ...string) (screen string) {
	s.t.Helper()
	shown := false
	defer func() {
		if !shown {
			s.t.Log("\n" + screen)
		}
	}()
	s.Until("the screen shows "+strings.Join(texts, " and "), func() bool {
		screen = look()
		squeezed := strings.Join(strings.Fields(screen), " ")
		shown = !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(squeezed, text) })
		return shown
	})
	return screen
}

func spineOf(screen string) string {
	spine, _, _ := strings.Cut(screen, "\n")
	return spine
}

func footerOf(screen string) string {
	lines := strings.Split(strings.TrimSuffix(screen, "\n"), "\n")
	return lines[len(lines)-1]
}

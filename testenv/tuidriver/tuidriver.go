// Package tuidriver runs the workbench in a test's process, on a simulated screen, and presses its keys.
package tuidriver

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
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

// Driver is a user at a workbench that runs in this process, on a simulated screen.
type Driver struct {
	t      *testing.T
	user   *testuser.User
	Screen *Screen
	// Ended is closed when the workbench has returned.
	Ended chan struct{}
}

// Screen is a screen whose latest frame can be read while the workbench is busy.
type Screen struct {
	tcell.SimulationScreen
	latest atomic.Pointer[string]
}

// Show records the frame that it shows.
func (s *Screen) Show() {
	s.SimulationScreen.Show()
	var text strings.Builder
	width, height := s.Size()
	for y := range height {
		for x := 0; x < width; {
			cluster, _, cells := s.Get(x, y)
			text.WriteString(cluster)
			x += cells
		}
		text.WriteByte('\n')
	}
	s.latest.Store(new(text.String()))
}

// Open runs a workbench of 80x24 until the test ends. environ is added to the user'd.
func Open(t *testing.T, u *testuser.User, launch workbench.Launch, environ ...string) Driver {
	t.Helper()
	self := agent.Options{
		Environ:    slices.Concat(u.Env, environ),
		Executable: u.Programs.Path("alicectl"),
		Build:      api.Build{Version: api.Release, Identity: testuser.Identity},
	}
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	local, err := agent.New(self)
	must(err)
	prompter := workbench.NewPrompter()
	o, err := origin.New(origin.Options{
		Environ: self.Environ, Executable: self.Executable, Build: self.Build, FleetLimit: time.Minute,
		Prompter: prompter, Watch: prompter.Watch,
		ServeLocal: func(pipe io.ReadWriteCloser) error { return local.Serve(context.Background(), pipe) },
	})
	must(err)
	t.Cleanup(o.Close)
	running, err := relay.Start(t.Context(), o, relay.Options{
		FleetInterval: 300 * time.Millisecond,
		Timing: tunnel.Timing{
			Interval: 300 * time.Millisecond, Check: 20 * time.Second, Ping: time.Minute,
			LongestRetry: 300 * time.Millisecond, Absence: time.Millisecond,
		},
	})
	must(err)
	t.Cleanup(running.Close)
	d := Driver{t: t, user: u, Screen: &Screen{SimulationScreen: tcell.NewSimulationScreen("UTF-8")}, Ended: make(chan struct{})}
	d.Screen.latest.Store(new(""))
	must(d.Screen.Init())
	d.Screen.SetSize(80, 24)
	go func() {
		defer close(d.Ended)
		workbench.Run(t.Context(), workbench.Options{
			Screen: d.Screen, Origin: o, Runner: running.Runner, Prompter: prompter, Relay: running, Launch: launch,
			Environ: self.Environ,
			FormatCommands: func(actions []fault.Action, _ origin.Target) (commands []string) {
				for _, action := range actions {
					commands = append(commands, "alicectl "+strings.Join(action.Args, " "))
				}
				return commands
			},
		})
	}()
	t.Cleanup(func() { <-d.Ended })
	return d
}

func (d Driver) post(event tcell.Event) {
	d.Screen.PostEventWait(event) //nolint:staticcheck // its successor drops the event when the queue is full
}

// WhenIdle runs look on the workbench's own goroutine, once what was pressed has been done.
func (d Driver) WhenIdle(look func()) {
	d.t.Helper()
	looked := make(chan struct{})
	d.post(tcell.NewEventInterrupt(workbench.WhenIdle(func() {
		look()
		close(looked)
	})))
	select {
	case <-looked:
	case <-d.Ended:
		d.t.Fatal("the workbench has ended")
	case <-time.After(3 * time.Minute):
		d.t.Fatal("the workbench never came to rest")
	}
}

// Read waits until the workbench is idle, and returns the screen.
func (d Driver) Read() (screen string) {
	d.t.Helper()
	d.WhenIdle(func() { screen = d.Glance() })
	return screen
}

// Glance returns the screen without waiting for the workbench to be idle.
func (d Driver) Glance() string { return *d.Screen.latest.Load() }

// Send presses each named key, and types any other word.
func (d Driver) Send(keys ...string) {
	for _, key := range keys {
		named := false
		for code, name := range tcell.KeyNames {
			if name == key && !named {
				named = true
				d.post(tcell.NewEventKey(code, 0, tcell.ModNone))
			}
		}
		for _, r := range key {
			if !named {
				d.post(tcell.NewEventKey(tcell.KeyRune, r, tcell.ModNone))
			}
		}
	}
}

// Drain returns once the keys so far have been handled, by sending more empty events than the queues hold.
func (d Driver) Drain() {
	for range 200 {
		d.post(tcell.NewEventInterrupt(nil))
	}
}

// Press waits for idle after each key, and returns the screen.
func (d Driver) Press(keys ...string) (screen string) {
	d.t.Helper()
	for _, key := range keys {
		d.Send(key)
		screen = d.Read()
	}
	return screen
}

// Paste pastes text and a line break, and returns the screen.
func (d Driver) Paste(text string) string {
	d.t.Helper()
	d.post(tcell.NewEventPaste(true))
	d.Send(text, "Enter")
	d.post(tcell.NewEventPaste(false))
	return d.Read()
}

// Click clicks that many columns to the right of where text begins.
func (d Driver) Click(text string, right int) string {
	d.t.Helper()
	screen := d.Read()
	d.user.Contains(screen, text)
	before, _, _ := strings.Cut(screen, text)
	x, y := uniseg.StringWidth(before[strings.LastIndexByte(before, '\n')+1:])+right, strings.Count(before, "\n")
	d.post(tcell.NewEventMouse(x, y, tcell.Button1, tcell.ModNone))
	d.post(tcell.NewEventMouse(x, y, tcell.ButtonNone, tcell.ModNone))
	return d.Read()
}

// Resize changes the size of the screen, and returns it.
func (d Driver) Resize(width, height int) string {
	d.t.Helper()
	d.WhenIdle(func() { d.Screen.SetSize(width, height) })
	d.post(tcell.NewEventResize(width, height))
	return d.Read()
}

// Await is for what comes by polling, and not by a key. Runs of spaces count as one.
func (d Driver) Await(texts ...string) string {
	d.t.Helper()
	return d.AwaitBy(d.Read, texts...)
}

// AwaitBy is Await with another way to read the screen, such as Glance.
func (d Driver) AwaitBy(look func() string, texts ...string) (screen string) {
	d.t.Helper()
	shown := false
	defer func() {
		if !shown {
			d.t.Log("\n" + screen)
		}
	}()
	d.user.Until("the screen shows "+strings.Join(texts, " and "), func() bool {
		screen = look()
		squeezed := strings.Join(strings.Fields(screen), " ")
		shown = !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(squeezed, text) })
		return shown
	})
	return screen
}

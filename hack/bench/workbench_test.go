package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/creack/pty"

	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

// bigScreen is the workbench in a pseudo-terminal of 200x60.
type bigScreen struct {
	t       trial
	command *exec.Cmd
	tty     *os.File
}

func (t trial) openWorkbench(u *testuser.User) *bigScreen {
	t.Helper()
	command := u.Command("alicectl")
	command.Env = append(slices.Clone(command.Env), "TERM=xterm-256color", "COLORTERM=truecolor", "LANG=C.UTF-8")
	tty, err := pty.StartWithSize(command, &pty.Winsize{Cols: 200, Rows: 60})
	if err != nil {
		t.Fatal(err)
	}
	return &bigScreen{t: t, command: command, tty: tty}
}

// until reads the output as far as text.
func (w *bigScreen) until(text string) {
	w.t.Helper()
	defer time.AfterFunc(2*time.Minute, func() { _ = w.command.Process.Kill() }).Stop()
	var seen []byte
	for buffer := make([]byte, 64<<10); !bytes.Contains(seen, []byte(text)); {
		n, err := w.tty.Read(buffer)
		if err != nil {
			w.t.Fatalf("the workbench never drew %q: %v", text, err)
		}
		seen = append(seen[max(0, len(seen)-len(text)):], buffer[:n]...)
	}
}

func (w *bigScreen) press(keys string) {
	if _, err := w.tty.WriteString(keys); err != nil {
		w.t.Fatal(err)
	}
}

// watch takes the output for a while, as a terminal would. The clock that it shows makes sure that there is some.
func (w *bigScreen) watch(length time.Duration) {
	for end := time.Now().Add(length); time.Now().Before(end); {
		w.until("\x1b")
	}
}

func (w *bigScreen) close() {
	_ = w.command.Process.Signal(syscall.SIGTERM) // Wait has the result
	w.until("\x1b[?1049l")
	if err := w.command.Wait(); err != nil {
		w.t.Fatal(err)
	}
	w.tty.Close()
}

// registerMachines makes a fleet whose first machine runs its project. Those that hang never answer.
func (t trial) registerMachines(u *testuser.User, answering, hanging int) {
	t.Helper()
	server := startFleetServer(u, sshd.Options{Embedded: true})
	frozen := shape.Start(t, server.Address(), 0)
	frozen.Freeze()
	var aliases, blocks []string
	for i := range answering + hanging {
		alias, port := fmt.Sprintf("m%04d-up", i), server.Port
		if i%2 == 1 && i < 2*hanging {
			alias, port = fmt.Sprintf("m%04d-hung", i), frozen.Port
		}
		aliases = append(aliases, alias)
		blocks = append(blocks, server.addMachine(t, alias, port))
	}
	server.register(u, aliases, blocks)
	u.Must("--machine", "m0000-up", "up")
}

// workbenchStart runs from starting the program to the last line of its first frame.
func workbenchStart(t trial) {
	u := t.newUser()
	t.registerMachines(u, 10*t.scale, 0)
	var frames series
	for range 30 {
		var w *bigScreen
		frames.time(func() {
			w = t.openWorkbench(u)
			w.until("detach")
		})
		w.close()
	}
	what := t.sized("workbench, first frame, %d machines", 10)
	t.within(what, frames.median(), 50)
	t.within(what+": 95th percentile", frames.percentile(95), 50)
}

// workbenchKey runs from a key to the frame with the highlight moved.
func workbenchKey(t trial) {
	u := t.newUser()
	t.registerMachines(u, 100*t.scale, 100*t.scale)
	w := t.openWorkbench(u)
	defer w.close()
	w.until("›")
	w.watch(8 * time.Second)
	var keys series
	for i := range 600 {
		// Thirty rows down and up again: the list does not scroll, so each frame draws the mark once.
		keys.time(func() {
			w.press([]string{"j", "k"}[i/30%2])
			w.until("›")
		})
	}
	what := t.sized("workbench, key to frame, %d machines, half hanging", 200)
	t.within(what, keys.median(), 16)
	t.within(what+": 95th percentile", keys.percentile(95), 16)
}

// workbenchIdle leaves it on Connections, connected to one of its machines.
func workbenchIdle(t trial) {
	u := t.newUser()
	t.registerMachines(u, 10*t.scale, 0)
	u.Must("project", "use", "m0000-up/default")
	w := t.openWorkbench(u)
	defer w.close()
	w.until("History")
	w.watch(5 * time.Second)
	what, pid := t.sized("workbench, idle, %d machines", 10), w.command.Process.Pid
	t.within(what+": share of a core", t.load(pid, func() { w.watch(idleTime) }), 1)
	t.within(what+": memory", t.peak(pid), 40)
}

package bench

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"alicectl/registry"
	"alicectl/testenv/seat"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
)

// bigScreen is the workbench in a pseudo-terminal of 200x60.
type bigScreen struct {
	b       *testing.B
	command *exec.Cmd
	tty     *os.File
}

func openWorkbench(b *testing.B, s *seat.Seat) *bigScreen {
	b.Helper()
	command := s.Command("alicectl")
	command.Env = append(slices.Clone(command.Env), "TERM=xterm-256color", "COLORTERM=truecolor", "LANG=C.UTF-8")
	tty, err := pty.StartWithSize(command, &pty.Winsize{Cols: 200, Rows: 60})
	if err != nil {
		b.Fatal(err)
	}
	return &bigScreen{b: b, command: command, tty: tty}
}

// until reads the output as far as text.
func (w *bigScreen) until(text string) {
	w.b.Helper()
	defer time.AfterFunc(2*time.Minute, func() { _ = w.command.Process.Kill() }).Stop()
	var seen []byte
	for buffer := make([]byte, 64<<10); !bytes.Contains(seen, []byte(text)); {
		n, err := w.tty.Read(buffer)
		if err != nil {
			w.b.Fatalf("the workbench never drew %q: %v", text, err)
		}
		seen = append(seen[max(0, len(seen)-len(text)):], buffer[:n]...)
	}
}

func (w *bigScreen) press(keys string) {
	if _, err := w.tty.WriteString(keys); err != nil {
		w.b.Fatal(err)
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
		w.b.Fatal(err)
	}
	w.tty.Close()
}

// figure is the number after label in one of the process's files in /proc.
func (w *bigScreen) figure(file, label string) float64 {
	text, err := os.ReadFile(file)
	if err != nil {
		w.b.Fatal(err)
	}
	_, after, _ := strings.Cut(string(text), label)
	number, _ := strconv.ParseFloat(strings.Fields(after)[0], 64)
	return number
}

// cpu adds up the time that the threads have run, which /proc has in nanoseconds.
func (w *bigScreen) cpu() (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", w.command.Process.Pid))
	if len(threads) == 0 {
		w.b.Skip("this needs Linux's /proc")
	}
	for _, thread := range threads {
		total += time.Duration(w.figure(thread, ""))
	}
	return total
}

// crowd registers machines that all lead to one server, each with its own login and agent. Those that hang never answer.
func crowd(b *testing.B, s *seat.Seat, answering, hanging int) {
	b.Helper()
	b.Setenv("ALICECTL_TEST_SSHD", "embedded")
	server := s.Machine(sshd.Options{})
	hole := shape.Start(b, server.Address(), 0)
	hole.Freeze()
	s.AddHost(server.HostBlock("*-up") + server.HostBlock("*-hung", server.Via(hole.Port)...))
	s.Must("machine", "add", "m000-up", "--label", "m000-up", "--yes")
	s.Must("--machine", "m000-up", "up")
	machines, err := registry.Open(s.Env.Get)
	for i := 1; i < answering+hanging && err == nil; i++ {
		name := fmt.Sprintf("m%03d-up", i)
		if i%2 == 1 && i < 2*hanging {
			name = fmt.Sprintf("m%03d-hung", i)
		}
		_, err = machines.AddMachine(context.Background(), registry.Machine{Label: name, Target: name, Enabled: true})
	}
	if err != nil {
		b.Fatal(err)
	}
}

func reportSpread(b *testing.B, r *series) {
	sorted := slices.Sorted(slices.Values(r.times))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(r.ms(), "ms")
	b.ReportMetric(float64(sorted[len(sorted)*95/100])/float64(time.Millisecond), "p95-ms")
}

// BenchmarkWorkbenchFirstFrame runs from starting the program to the last line of its first frame, with 10 machines.
func BenchmarkWorkbenchFirstFrame(b *testing.B) {
	s := newSeat(b)
	crowd(b, s, 10, 0)
	var frames series
	for b.Loop() {
		began := time.Now()
		w := openWorkbench(b, s)
		w.until("detach")
		frames.times = append(frames.times, time.Since(began))
		w.close()
	}
	reportSpread(b, &frames)
}

// BenchmarkWorkbenchKey runs from a key to the frame with the highlight moved, among 200 machines of which half hang.
func BenchmarkWorkbenchKey(b *testing.B) {
	s := newSeat(b)
	crowd(b, s, 100, 100)
	w := openWorkbench(b, s)
	defer w.close()
	w.until("›")
	w.watch(8 * time.Second)
	var keys series
	before := w.cpu()
	for b.Loop() {
		// Thirty rows down and up again: the list does not scroll, so each frame draws the mark once.
		began := time.Now()
		w.press([]string{"j", "k"}[len(keys.times)/30%2])
		w.until("›")
		keys.times = append(keys.times, time.Since(began))
	}
	reportSpread(b, &keys)
	b.ReportMetric(float64(w.cpu()-before)/float64(time.Millisecond)/float64(b.N), "cpu-ms")
}

// BenchmarkWorkbenchIdle leaves it on Connections with 10 machines, connected to one of them.
func BenchmarkWorkbenchIdle(b *testing.B) {
	s := newSeat(b)
	crowd(b, s, 10, 0)
	s.Must("project", "use", "m000-up/default")
	w := openWorkbench(b, s)
	defer w.close()
	w.until("History")
	w.watch(3 * time.Second)
	before := w.cpu()
	for b.Loop() {
		w.watch(20 * time.Second)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*float64(w.cpu()-before)/float64(b.Elapsed()), "%core")
	b.ReportMetric(w.figure(fmt.Sprintf("/proc/%d/status", w.command.Process.Pid), "VmHWM:")/1024, "peak-MiB")
}

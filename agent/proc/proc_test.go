package proc

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"alicectl/probe"
)

// start runs a shell script, and returns once it has printed a line.
func start(t *testing.T, script string) (*exec.Cmd, Process) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", script)
	cmd.Env = []string{"GREETING=a b=c"}
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stdin.Close(); _ = cmd.Wait() })
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	process, found := Find(cmd.Process.Pid)
	if !found {
		t.Fatal("it is not running")
	}
	return cmd, process
}

func TestFind(t *testing.T) {
	before := time.Now().Add(-time.Second)
	_, p := start(t, "echo; read line")
	if p.Parent != os.Getpid() || p.Group != syscall.Getpgrp() || p.Started.Before(before) || p.Started.After(time.Now().Add(time.Second)) {
		t.Errorf("%+v", p)
	}
	if p.Environ().Get("GREETING") != "a b=c" || !slices.Equal(p.Args(), []string{"/bin/sh", "-c", "echo; read line"}) ||
		!slices.ContainsFunc(List(), p.Is) {
		t.Errorf("environment %q, arguments %q", p.Environ(), p.Args())
	}
}

func TestAReusedPidIsNotSignalled(t *testing.T) {
	cmd, p := start(t, "echo; read line")
	predecessor := p
	predecessor.birth--
	if err := errors.Join(predecessor.Signal(syscall.SIGKILL), p.Signal(syscall.SIGUSR1)); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()
	if ExitStatus(cmd.ProcessState) != 128+int(syscall.SIGUSR1) {
		t.Errorf("it %s", ExitText(cmd.ProcessState))
	}
}

func TestEndAsksFirstAndThenKills(t *testing.T) {
	for name, c := range map[string]struct {
		script  string
		suspend bool
		grace   time.Duration
		want    syscall.Signal
	}{
		"willing":   {"echo; read line", false, time.Hour, syscall.SIGTERM},
		"suspended": {"echo; read line", true, time.Hour, syscall.SIGTERM},
		"stubborn":  {"trap '' TERM; echo; read line", false, 20 * time.Millisecond, syscall.SIGKILL},
	} {
		cmd, p := start(t, c.script)
		if c.suspend {
			_ = p.Signal(syscall.SIGSTOP)
			_ = probe.Until(t.Context(), func() bool { now, _ := Find(p.PID); return now.Suspended })
		}
		// It is not reaped meanwhile, so this also shows that a zombie counts as gone.
		if err := End(t.Context(), c.grace, func() []Process { return []Process{p} }); err != nil {
			t.Fatal(err)
		}
		_ = cmd.Wait()
		if ExitStatus(cmd.ProcessState) != 128+int(c.want) {
			t.Errorf("the %s process %s", name, ExitText(cmd.ProcessState))
		}
	}
}

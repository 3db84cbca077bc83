package sshd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const startTimeout = 30 * time.Second

// lifeline runs a program until our end of its standard input closes, as it does even if the test is killed.
const lifeline = `exec 3<&0; { read -r _ <&3; kill 0; } & exec "$@" </dev/null 3<&-`

var errPortTaken = errors.New("the port was taken meanwhile")

// program is an SSH server to run.
type program struct {
	args, environ []string
	// ready is what it logs once it listens, and count finds the logins in its log.
	ready string
	count func(log string) int
}

// daemon is a running program.
type daemon struct {
	program
	log      func() string
	lifeline io.Closer
	exited   chan struct{}
}

// onFreePort runs a server that cannot be told to pick a port, on one that another may take first.
func onFreePort(s *Server, run func(*Server) (backend, error)) (backend, error) {
	for attempt := 1; ; attempt++ {
		listener, err := listen()
		if err != nil {
			return nil, err
		}
		s.Port = listener.Addr().(*net.TCPAddr).Port
		listener.Close()
		server, err := run(s)
		if !errors.Is(err, errPortTaken) || attempt == 5 {
			return server, err
		}
	}
}

func listen() (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
}

func startDaemon(s *Server, p program) (backend, error) {
	log, err := os.OpenFile(s.logFile(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	d := &daemon{program: p, log: s.Log, exited: make(chan struct{})}
	command := exec.CommandContext(context.Background(), "/bin/sh", append([]string{"-c", lifeline, "sh"}, p.args...)...)
	command.Env, command.Stderr = append([]string{}, p.environ...), log
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if d.lifeline, err = command.StdinPipe(); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(d.exited)
		_ = command.Wait() // the log says why
	}()
	for timeout := time.After(startTimeout); !strings.Contains(d.log(), p.ready); {
		select {
		case <-time.After(2 * time.Millisecond):
			continue
		case <-d.exited:
		case <-timeout:
		}
		d.stop()
		if strings.Contains(d.log(), "Address already in use") {
			return nil, errPortTaken
		}
		return nil, fmt.Errorf("%s did not start: %s", p.args[0], d.log())
	}
	return d, nil
}

func (d *daemon) logins() int { return d.count(d.log()) }

func (d *daemon) stop() {
	d.lifeline.Close()
	<-d.exited
}

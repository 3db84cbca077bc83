package sshd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"alicectl/testenv/need"
)

const startTimeout = 30 * time.Second

// lifeline runs a program until our end of its standard input closes, as it does even if the test is killed.
const lifeline = `exec 3<&0; { read -r _ <&3; kill 0; } & exec "$@" </dev/null 3<&-`

var errPortTaken = errors.New("the port was taken meanwhile")

// openSSH is a running sshd.
type openSSH struct {
	log      func() string
	lifeline io.Closer
	exited   chan struct{}
}

func startOpenSSH(m *Machine) (server, error) {
	if os.Getuid() == 0 && runtime.GOOS == "linux" {
		// Run by root, Debian's sshd needs the empty directory that its service would have made.
		if err := os.MkdirAll("/run/sshd", 0o755); err != nil {
			return nil, err
		}
	}
	// sshd cannot be told to pick a port, so we pick one that another may take first.
	for attempt := 1; ; attempt++ {
		listener, err := listen()
		if err != nil {
			return nil, err
		}
		m.Port = listener.Addr().(*net.TCPAddr).Port
		listener.Close()
		server, err := runOpenSSH(m)
		if !errors.Is(err, errPortTaken) || attempt == 5 {
			return server, err
		}
	}
}

func listen() (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
}

func (m *Machine) sshdConfig() string {
	lines := slices.Concat(m.options.Config, []string{
		fmt.Sprint("Port ", m.Port),
		"ListenAddress 127.0.0.1",
		"PidFile none",
		"AuthorizedKeysFile " + quote(m.AuthorizedKeysFile),
		"StrictModes no",
		"PasswordAuthentication no",
		"KbdInteractiveAuthentication no",
		"PermitUserRC no",
		// The account's real shell runs our script, and must not read the user's own start-up files.
		"SetEnv " + quote("HOME="+filepath.Join(m.dir, "no-home")),
		"ForceCommand exec /bin/sh " + shellQuote(m.loginScript()),
	})
	for _, file := range m.hostKeyFiles() {
		lines = append(lines, "HostKey "+quote(file))
	}
	if !m.options.NoSFTP {
		lines = append(lines, "Subsystem sftp "+need.Find("sftp-server"))
	}
	// Since 9.8 sshd shuts out an address after a few failed logins, which tests make on purpose.
	if defaults, _ := exec.CommandContext(context.Background(), need.Find("sshd"), "-G", "-f", os.DevNull).Output(); strings.Contains(string(defaults), "persourcepenalties") {
		lines = append(lines, "PerSourcePenalties no")
	}
	if m.options.NoForwarding {
		lines = append(lines, "AllowTcpForwarding no")
	}
	return strings.Join(lines, "\n") + "\n"
}

func runOpenSSH(m *Machine) (server, error) {
	configFile := filepath.Join(m.dir, "sshd_config")
	s := &openSSH{log: m.Log, exited: make(chan struct{})}
	if err := errors.Join(os.WriteFile(configFile, []byte(m.sshdConfig()), 0o600), os.WriteFile(m.logFile(), nil, 0o600)); err != nil {
		return nil, err
	}
	command := exec.CommandContext(context.Background(), "/bin/sh", "-c", lifeline, "sh", need.Find("sshd"), "-D", "-f", configFile, "-E", m.logFile())
	command.Env = []string{}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var err error
	if s.lifeline, err = command.StdinPipe(); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(s.exited)
		_ = command.Wait() // the log says why
	}()
	for timeout := time.After(startTimeout); !strings.Contains(s.log(), "Server listening on 127.0.0.1"); {
		select {
		case <-time.After(2 * time.Millisecond):
			continue
		case <-s.exited:
		case <-timeout:
		}
		s.stop()
		if strings.Contains(s.log(), "Address already in use") {
			return nil, errPortTaken
		}
		return nil, fmt.Errorf("sshd did not start: %s", s.log())
	}
	return s, nil
}

func (s *openSSH) logins() int { return strings.Count("\n"+s.log(), "\nAccepted ") }

func (s *openSSH) stop() {
	s.lifeline.Close()
	<-s.exited
}

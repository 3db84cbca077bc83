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

func startOpenSSH(s *Server) (backend, error) {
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
		s.Port = listener.Addr().(*net.TCPAddr).Port
		listener.Close()
		server, err := runOpenSSH(s)
		if !errors.Is(err, errPortTaken) || attempt == 5 {
			return server, err
		}
	}
}

func listen() (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
}

func (s *Server) sshdConfig() string {
	lines := slices.Concat(s.options.Config, []string{
		fmt.Sprint("Port ", s.Port),
		"ListenAddress 127.0.0.1",
		"PidFile none",
		"AuthorizedKeysFile " + quote(s.AuthorizedKeysFile),
		"StrictModes no",
		"PasswordAuthentication no",
		"KbdInteractiveAuthentication no",
		"PermitUserRC no",
		// The account's real shell runs our script, and must not read the user's own start-up files.
		"SetEnv " + quote("HOME="+filepath.Join(s.dir, "no-home")),
		"ForceCommand exec /bin/sh " + shellQuote(s.loginScript()),
	})
	for _, file := range s.hostKeyFiles() {
		lines = append(lines, "HostKey "+quote(file))
	}
	if !s.options.NoSFTP {
		lines = append(lines, "Subsystem sftp "+need.Find("sftp-server"))
	}
	// Since 9.8 sshd shuts out an address after a few failed logins, which tests make on purpose.
	defaults, _ := exec.CommandContext(context.Background(), need.Find("sshd"), "-G", "-f", os.DevNull).Output()
	if strings.Contains(string(defaults), "persourcepenalties") {
		lines = append(lines, "PerSourcePenalties no")
	}
	if s.options.AcceptEnv != "" {
		lines = append(lines, "AcceptEnv "+s.options.AcceptEnv)
	}
	if s.options.NoForwarding {
		lines = append(lines, "AllowTcpForwarding no")
	}
	return strings.Join(lines, "\n") + "\n"
}

func runOpenSSH(s *Server) (backend, error) {
	configFile := filepath.Join(s.dir, "sshd_config")
	daemon := &openSSH{log: s.Log, exited: make(chan struct{})}
	if err := errors.Join(os.WriteFile(configFile, []byte(s.sshdConfig()), 0o600), os.WriteFile(s.logFile(), nil, 0o600)); err != nil {
		return nil, err
	}
	command := exec.CommandContext(context.Background(), "/bin/sh", "-c", lifeline, "sh", need.Find("sshd"), "-D", "-f",
		configFile, "-E", s.logFile())
	command.Env = []string{}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var err error
	if daemon.lifeline, err = command.StdinPipe(); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(daemon.exited)
		_ = command.Wait() // the log says why
	}()
	for timeout := time.After(startTimeout); !strings.Contains(daemon.log(), "Server listening on 127.0.0.1"); {
		select {
		case <-time.After(2 * time.Millisecond):
			continue
		case <-daemon.exited:
		case <-timeout:
		}
		daemon.stop()
		if strings.Contains(daemon.log(), "Address already in use") {
			return nil, errPortTaken
		}
		return nil, fmt.Errorf("sshd did not start: %s", daemon.log())
	}
	return daemon, nil
}

func (daemon *openSSH) logins() int { return strings.Count("\n"+daemon.log(), "\nAccepted ") }

func (daemon *openSSH) stop() {
	daemon.lifeline.Close()
	<-daemon.exited
}

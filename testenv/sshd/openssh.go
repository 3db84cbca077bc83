package sshd

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"alicectl/testenv/need"
)

func startOpenSSH(s *Server) (backend, error) {
	if os.Getuid() == 0 && runtime.GOOS == "linux" {
		// Run by root, sshd needs the empty directory that its service would have made. Debian has moved it.
		dir := "/run/sshd"
		if s.sshd() != need.Find("sshd") {
			dir = "/var/empty"
		}
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return nil, err
		}
	}
	return onFreePort(s, runOpenSSH)
}

// sshd is the server to run. ALICECTL_TEST_OPENSSH names one that has penalties, where the system's is too old for them.
func (s *Server) sshd() string {
	if newer := os.Getenv("ALICECTL_TEST_OPENSSH"); newer != "" && s.options.Penalties {
		return newer
	}
	return need.Find("sshd")
}

// FailedLogins counts the connections that have ended without a login, as fail2ban's strictest mode does.
func (s *Server) FailedLogins() int {
	const failure = `(?m)^(Connection (closed|reset) by|Disconnected from|Disconnecting|Unable to negotiate).*\[preauth\]`
	return len(regexp.MustCompile(failure).FindAllString(s.Log(), -1))
}

// HasBlocked reports whether a penalty has ever taken effect.
func (s *Server) HasBlocked() bool {
	return regexp.MustCompile(`activating \w+ penalty|active penalty|drop connection`).MatchString(s.Log())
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
	defaults, _ := exec.CommandContext(context.Background(), s.sshd(), "-G", "-f", os.DevNull).Output()
	if strings.Contains(strings.ToLower(string(defaults)), "persourcepenalties") && !s.options.Penalties {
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
	if err := os.WriteFile(configFile, []byte(s.sshdConfig()), 0o600); err != nil {
		return nil, err
	}
	return startDaemon(s, program{
		args:  []string{s.sshd(), "-D", "-f", configFile, "-E", s.logFile()},
		ready: "Server listening on 127.0.0.1",
		count: func(log string) int { return strings.Count("\n"+log, "\nAccepted ") },
	})
}

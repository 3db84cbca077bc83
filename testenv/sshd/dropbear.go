package sshd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/testenv/need"
)

// needDropbear ends a test on a machine that cannot run Dropbear with BusyBox.
func needDropbear(tb TB) {
	tb.Helper()
	for _, program := range []string{"dropbear", "dropbearconvert", "busybox"} {
		need.Program(tb, program)
	}
	if NSSWrapper() == "" {
		need.Missing(tb, "libnss_wrapper")
	}
}

// NSSWrapper is the library that gives a program accounts and host names from files of the test's own, or "".
func NSSWrapper() string {
	for _, pattern := range []string{"/usr/lib/*/libnss_wrapper.so", "/usr/lib*/libnss_wrapper.so"} {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return found[0]
		}
	}
	return ""
}

// installBusyBox makes BusyBox the machine's shell and all of its programs, as on Alpine or a router.
func (s *Server) installBusyBox() error {
	bin := filepath.Join(s.dir, "bin")
	if err := os.Mkdir(bin, 0o700); err != nil {
		return err
	}
	s.options.Shell = filepath.Join(bin, "sh")
	s.options.Env = append(slices.Clone(s.options.Env), "PATH="+bin)
	s.options.Startup = "case $SSH_ORIGINAL_COMMAND in */sftp-server) exit 127;; esac\n" + s.options.Startup
	return exec.CommandContext(context.Background(), need.Find("busybox"), "--install", "-s", bin).Run()
}

// runDropbear gives Dropbear a password database of its own, since it reads authorized_keys only in an account's real home.
func runDropbear(s *Server) (backend, error) {
	account, hostKey := filepath.Join(s.dir, "account"), filepath.Join(s.dir, "host_dropbear")
	passwd, group := filepath.Join(s.dir, "passwd"), filepath.Join(s.dir, "group")
	err := errors.Join(
		os.RemoveAll(account),
		os.MkdirAll(filepath.Join(account, ".ssh"), 0o700),
		os.Link(s.AuthorizedKeysFile, filepath.Join(account, ".ssh", "authorized_keys")),
		os.WriteFile(passwd, fmt.Appendf(nil, "%s:x:%d:%d::%s:/bin/sh\n", s.User, os.Getuid(), os.Getgid(), account), 0o600),
		os.WriteFile(group, fmt.Appendf(nil, "%s:x:%d:\n", s.User, os.Getgid()), 0o600),
		exec.CommandContext(context.Background(), need.Find("dropbearconvert"), "openssh", "dropbear", s.HostKeyFile, hostKey).Run(),
	)
	if err != nil {
		return nil, err
	}
	args := []string{need.Find("dropbear"), "-F", "-E", "-s", "-r", hostKey, "-p", s.Address(), "-P", filepath.Join(s.dir, "pid"),
		"-c", "exec /bin/sh " + shellQuote(s.loginScript())}
	if s.options.NoForwarding {
		args = append(args, "-j")
	}
	return startDaemon(s, program{
		args:    args,
		environ: []string{"LD_PRELOAD=" + NSSWrapper(), "NSS_WRAPPER_PASSWD=" + passwd, "NSS_WRAPPER_GROUP=" + group},
		ready:   "Not backgrounding",
		count:   func(log string) int { return strings.Count(log, "auth succeeded") },
	})
}

// Package sshd gives a test a machine to log in to: OpenSSH's sshd on loopback
// where it is installed, and an embedded server otherwise or with
// ALICECTL_TEST_SSHD=embedded. Commands run as the current user with a scratch
// HOME, and nothing of the user's own SSH set-up is read or changed.
package sshd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"alicectl/testenv/need"
)

// TB is the part of testing.TB that is needed here.
type TB interface {
	need.TB
	Cleanup(func())
	TempDir() string
}

// Options describe a machine. The zero value is an ordinary one.
type Options struct {
	// Alias is its name in ConfigFile; "box" if empty.
	Alias string
	// Home is the account's home, which servers may share; a new directory if empty.
	Home string
	// Env holds more NAME=value for remote commands.
	Env []string
	// AcceptEnv names a variable that a client may set.
	AcceptEnv string
	// Shell is the path of the login shell; /bin/sh if empty.
	Shell string
	// Startup is sh code that runs before the login shell of each session.
	Startup              string
	NoSFTP, NoForwarding bool

	// OpenSSH demands the real server, as Config does, and Embedded ours.
	OpenSSH, Embedded bool
	// Penalties demands the real server too, and leaves its penalties for failed logins on, if it has them.
	Penalties bool
	// Dropbear selects that server, with no SFTP, and with BusyBox as the shell and as every program.
	Dropbear bool
	// Dial, if set, makes the embedded server's forwarded connections, which some servers make as another account.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Config holds lines for sshd_config, which win over ours.
	Config []string

	// Password and Challenge replace the key as the way in, and select the
	// embedded server, since sshd would check them against real accounts.
	Password string
	// Challenge is asked by keyboard-interactive authentication.
	Challenge []Question
}

// Question is one prompt of keyboard-interactive authentication.
type Question struct {
	Prompt, Answer string
	Echo           bool
}

// Server is a running SSH server.
type Server struct {
	// Alias logs in with ConfigFile as ssh's -F, and nothing else set up.
	Alias, ConfigFile string
	// Home is the HOME and the working directory of remote commands.
	Home string
	User string
	Port int
	// IdentityFile and KnownHostsFile are the client's, AuthorizedKeysFile the server's.
	IdentityFile, KnownHostsFile, AuthorizedKeysFile string
	// HostKey is the one in KnownHostsFile. The server also has an ECDSA key.
	HostKey ssh.PublicKey
	// HostKeyFile is its private half.
	HostKeyFile string

	dir     string
	options Options
	backend backend
	stop    sync.Once
}

type backend interface {
	logins() int
	stop()
}

// Start runs a machine until the test ends.
func Start(tb TB, options Options) *Server {
	tb.Helper()
	if options.demandsOpenSSH() {
		need.Program(tb, "sshd")
		need.Program(tb, "sftp-server")
	}
	if options.Dropbear {
		needDropbear(tb)
	}
	machine, err := New(tb.TempDir(), options)
	if err != nil {
		tb.Fatalf("starting an SSH server: %v", err)
	}
	tb.Cleanup(machine.Stop)
	return machine
}

// New runs a machine, with its files in dir, until Stop.
func New(dir string, options Options) (*Server, error) {
	account, err := user.Current()
	if err != nil {
		return nil, err
	}
	s := &Server{
		Alias: cmp.Or(options.Alias, "box"), User: account.Username, dir: dir, options: options,
		ConfigFile:         filepath.Join(dir, "ssh_config"),
		Home:               cmp.Or(options.Home, filepath.Join(dir, "home")),
		IdentityFile:       filepath.Join(dir, "id_ed25519"),
		KnownHostsFile:     filepath.Join(dir, "known_hosts"),
		AuthorizedKeysFile: filepath.Join(dir, "authorized_keys"),
		HostKeyFile:        filepath.Join(dir, "host_ed25519"),
	}
	if options.Dropbear {
		if err := s.installBusyBox(); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(os.MkdirAll(s.Home, 0o700), s.writeKeys(), s.writeLoginScript()); err != nil {
		return nil, err
	}
	switch {
	case options.Dropbear:
		s.backend, err = onFreePort(s, runDropbear)
	case options.wantsEmbedded():
		s.backend, err = startEmbedded(s)
	default:
		s.backend, err = startOpenSSH(s)
	}
	if err != nil {
		return nil, err
	}
	if err := errors.Join(
		os.WriteFile(s.KnownHostsFile, fmt.Appendf(nil, "[127.0.0.1]:%d %s", s.Port, ssh.MarshalAuthorizedKey(s.HostKey)), 0o600),
		os.WriteFile(s.ConfigFile, []byte(s.HostBlock(s.Alias)), 0o600),
	); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (o Options) demandsOpenSSH() bool { return o.OpenSSH || o.Penalties || len(o.Config) > 0 }

func (o Options) wantsEmbedded() bool {
	return o.Embedded || o.Password != "" || len(o.Challenge) > 0 || !o.demandsOpenSSH() &&
		(os.Getenv("ALICECTL_TEST_SSHD") == "embedded" || need.Find("sshd") == "" || need.Find("sftp-server") == "")
}

// HostBlock is ssh_config text that reaches the machine as alias. The given
// lines replace ours of the same keyword. Blocks of several machines can be joined.
func (s *Server) HostBlock(alias string, lines ...string) string {
	given := "\n" + strings.Join(lines, "\n")
	block := "Host " + alias + given + "\n"
	for _, line := range []string{
		"HostName 127.0.0.1",
		fmt.Sprint("Port ", s.Port),
		"User " + s.User,
		"IdentityFile " + quote(s.IdentityFile),
		"IdentityAgent none",
		"UserKnownHostsFile " + quote(s.KnownHostsFile),
		"GlobalKnownHostsFile /dev/null",
		"UpdateHostKeys no",
	} {
		if keyword, _, _ := strings.Cut(line, " "); !strings.Contains(given, "\n"+keyword+" ") {
			block += line + "\n"
		}
	}
	return block
}

// Via is the lines for HostBlock that reach the machine through another port, such as a shaping proxy's.
func (s *Server) Via(port int) []string {
	return []string{fmt.Sprint("Port ", port), fmt.Sprintf("HostKeyAlias [127.0.0.1]:%d", s.Port)}
}

// Address is where the server listens.
func (s *Server) Address() string { return fmt.Sprint("127.0.0.1:", s.Port) }

// Connections counts the logins accepted so far. One is counted by the time that it has run a command.
func (s *Server) Connections() int { return s.backend.logins() }

// Log is what the server has logged. The embedded server logs nothing.
func (s *Server) Log() string {
	content, _ := os.ReadFile(s.logFile()) // unreadable is as good as empty
	return string(content)
}

func (s *Server) logFile() string { return filepath.Join(s.dir, "sshd.log") }

// Stop ends the server. Connections to OpenSSH's last until their clients close them.
func (s *Server) Stop() { s.stop.Do(s.backend.stop) }

func (s *Server) loginScript() string { return filepath.Join(s.dir, "login") }

// writeLoginScript stands in for the account's login shell, which only root could change.
func (s *Server) writeLoginScript() error {
	shell := cmp.Or(s.options.Shell, "/bin/sh")
	var script strings.Builder
	for _, entry := range append([]string{"HOME=" + s.Home, "SHELL=" + shell}, s.options.Env...) {
		fmt.Fprintf(&script, "export %s\n", shellQuote(entry))
	}
	// bash reads .bashrc for sshd only as the outermost shell.
	fmt.Fprintf(&script, "unset SHLVL\ncd\n%s\nexec %s -c \"$SSH_ORIGINAL_COMMAND\"\n", s.options.Startup, shellQuote(shell))
	return os.WriteFile(s.loginScript(), []byte(script.String()), 0o600)
}

func quote(value string) string { return `"` + value + `"` }

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

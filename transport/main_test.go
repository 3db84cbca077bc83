package transport_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/testenv/need"
	"alicectl/testenv/scratch"
	"alicectl/testenv/sshd"
	"alicectl/transport"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a user's SSH set-up.
type fixture struct {
	*transport.Dialer
	kind       string
	configFile string
	mutex      sync.Mutex
	notices    []string
}

// withoutSSH is a kind of fixture that has no ssh on its PATH.
const withoutSSH = "no ssh"

// quickKex spares the ssh program its default exchange, which costs a tenth of a second.
const quickKex = "Host *\nKexAlgorithms curve25519-sha256\n"

func newFixture(t *testing.T, kind, config string, adjust ...func(*transport.Options)) *fixture {
	t.Helper()
	s := &fixture{kind: kind, configFile: filepath.Join(t.TempDir(), "config")}
	write(t, s.configFile, config+quickKex)
	options := transport.Options{
		Environ:    []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")},
		ConfigFile: s.configFile,
		Timing:     transport.Timing{Retry: 20 * time.Millisecond, Penalty: time.Millisecond},
		Watch: func(event api.Event) {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.notices = append(s.notices, event.Text)
		},
	}
	switch kind {
	case transport.System:
		need.Program(t, "ssh")
		options.Environ = append(options.Environ, "ALICECTL_SSH=system")
	case withoutSSH:
		s.kind, options.Environ = transport.Native, append(options.Environ, "PATH=")
	}
	for _, change := range adjust {
		change(&options)
	}
	s.Dialer = transport.NewDialer(options)
	t.Cleanup(func() { s.Close() })
	return s
}

func withEnv(entries ...string) func(*transport.Options) {
	return func(options *transport.Options) { options.Environ = append(options.Environ, entries...) }
}

// connectOnce logs in, proves that a command runs, and leaves.
func (s *fixture) connectOnce(ctx context.Context, alias string, user transport.Prompter) (transport.Route, error) {
	conn, err := s.Dial(ctx, transport.Target{Destination: alias}, user)
	if err != nil {
		return transport.Route{}, err
	}
	defer conn.Close()
	if output, err := run(ctx, conn, "echo here"); err != nil || output != "here\n" {
		return conn.Route(), fmt.Errorf("the command printed %q: %w", output, err)
	}
	return conn.Route(), nil
}

// reach visits a machine, which must happen by the fixture's own transport.
func (s *fixture) reach(t *testing.T, alias string, user transport.Prompter) transport.Route {
	t.Helper()
	route, err := s.connectOnce(t.Context(), alias, user)
	must(t, err)
	if route.Transport != s.kind {
		t.Fatalf("the transport is %s (%s), want %s", route.Transport, route.Reason, s.kind)
	}
	return route
}

func (s *fixture) reachAtOnce(t *testing.T, user transport.Prompter, aliases ...string) {
	t.Helper()
	var logins sync.WaitGroup
	for _, alias := range aliases {
		logins.Go(func() {
			if _, err := s.connectOnce(t.Context(), alias, user); err != nil {
				t.Errorf("%s: %v", alias, err)
			}
		})
	}
	logins.Wait()
}

func (s *fixture) failure(t *testing.T, user transport.Prompter) error {
	t.Helper()
	_, err := s.connectOnce(t.Context(), "box", user)
	return err
}

func (s *fixture) open(t *testing.T) transport.Conn {
	t.Helper()
	conn, err := s.Dial(t.Context(), transport.Target{Destination: "box"}, nil)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func (s *fixture) noticeText() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return strings.Join(s.notices, "\n")
}

func run(ctx context.Context, conn transport.Conn, command string) (string, error) {
	process, err := conn.Exec(ctx, command)
	if err != nil {
		return "", err
	}
	defer process.Close()
	output, err := io.ReadAll(process)
	return string(output), err
}

func overSSH(t *testing.T, test func(t *testing.T, kind string)) {
	t.Helper()
	t.Parallel()
	for _, kind := range []string{transport.Native, transport.System} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

// user is a Prompter that gives prepared answers, and "yes" to confirm.
type user struct {
	answers []string
	// thinking runs before each answer.
	thinking func(context.Context)

	busy  sync.Mutex
	asked []string
}

func (u *user) Ask(ctx context.Context, prompt string, _ bool) (string, error) {
	if !u.busy.TryLock() {
		return "", errors.New("asked two questions at once")
	}
	defer u.busy.Unlock()
	if u.thinking != nil {
		u.thinking(ctx)
	}
	if u.asked = append(u.asked, prompt); len(u.asked) > len(u.answers) {
		return "", fmt.Errorf("asked too much: %q", u.asked)
	}
	return u.answers[len(u.asked)-1], ctx.Err()
}

func (u *user) Confirm(ctx context.Context, question string) (bool, error) {
	answer, err := u.Ask(ctx, question, true)
	return answer == "yes", err
}

func says(answers ...string) *user { return &user{answers: answers} }

// wantAsked checks that there was one question for each phrase, and that it held the phrase.
func (u *user) wantAsked(t *testing.T, phrases ...string) {
	t.Helper()
	if !slices.EqualFunc(u.asked, phrases, strings.Contains) {
		t.Errorf("asked %q, want %q", u.asked, phrases)
	}
}

// wantError checks the code, that there is a hint, and that it or the message has each phrase.
func wantError(t *testing.T, err error, code fault.Code, phrases ...string) {
	t.Helper()
	if fault.CodeOf(err) != code {
		t.Fatalf("got %s (%v), want %s", fault.CodeOf(err), err, code)
	}
	hint := fault.AsError(err).Hint
	t.Logf("%v [%s]", err, hint)
	if hint == "" && code != fault.CodeCancelled {
		t.Errorf("%q has no hint", err)
	}
	for _, phrase := range phrases {
		if text := err.Error() + "\n" + hint; !strings.Contains(text, phrase) {
			t.Errorf("%q lacks %q", text, phrase)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

// read is "" for a file that is not there.
func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func keygen(t *testing.T, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), need.Program(t, "ssh-keygen"), append([]string{"-q"}, args...)...).
		CombinedOutput(); err != nil {
		t.Fatalf("ssh-keygen: %v: %s", err, output)
	}
}

// newKey makes a key that no machine knows.
func newKey(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	_, err := sshd.WriteKey(path)
	must(t, err)
	return path
}

func socketPath(t *testing.T) string {
	t.Helper()
	return filepath.Join(scratch.SocketDir(t), "s")
}

// serve hands each connection to handle, and closes it afterwards.
func serve(t *testing.T, network, address string, handle func(net.Conn)) net.Addr {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr()
}

func servePort(t *testing.T, handle func(net.Conn)) int {
	t.Helper()
	return serve(t, "tcp", "127.0.0.1:0", handle).(*net.TCPAddr).Port
}

// closedPort belongs to a connection of ours, so that nothing else can come to listen on it.
func closedPort(t *testing.T) int {
	t.Helper()
	loopback := net.IPv4(127, 0, 0, 1)
	port := servePort(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	conn, err := net.DialTCP("tcp", &net.TCPAddr{IP: loopback}, &net.TCPAddr{IP: loopback, Port: port})
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().(*net.TCPAddr).Port
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

package link_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
	"alicectl/transport"
)

// The test agent's methods.
const (
	methodEcho api.Method[string, string] = "test.echo"
	methodFail api.Method[string, string] = "test.fail"
	// methodWait reports that it has begun, and answers once its asker hangs up.
	methodWait api.Method[api.None, string] = "test.wait"
	// methodAppend is a change that shows how often it ran: it adds an x to a file.
	methodAppend api.Method[string, api.None] = "test.append"
)

func TestMain(m *testing.M) {
	if slices.Equal(os.Args[1:], []string{api.RoleFlag, api.RoleAgent}) {
		_ = serve(stdio{os.Stdin, os.Stdout})
		return
	}
	goleak.VerifyTestMain(m)
}

type stdio struct {
	io.Reader
	io.Writer
}

func (stdio) Close() error { return nil }

func serve(pipe io.ReadWriteCloser) error {
	var server api.Server
	api.Handle(&server, methodEcho, func(_ context.Context, text string, watch api.Watcher) (string, error) {
		watch.Stage("echoing")
		return text, nil
	})
	api.Handle(&server, methodFail, func(_ context.Context, text string, _ api.Watcher) (string, error) {
		return "", fault.Errorf(fault.CodeAgentStart, "%s", text).WithHint("a hint")
	})
	api.Handle(&server, methodWait, func(ctx context.Context, _ api.None, watch api.Watcher) (string, error) {
		watch.Stage("waiting")
		<-ctx.Done()
		return "hung up", nil
	})
	api.Handle(&server, methodAppend, func(_ context.Context, path string, _ api.Watcher) (api.None, error) {
		return api.None{}, appendTo(path)
	})
	api.Handle(&server, api.MethodPruneAgents, func(context.Context, api.None, api.Watcher) (api.None, error) {
		return api.None{}, appendTo("pruned") // in the scratch home, where remote commands start
	})
	api.HandleStream(&server, api.MethodDial, func(_ context.Context, params api.DialParams) (api.Duplex, error) {
		conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: params.Port})
		if err != nil {
			return nil, err
		}
		return conn, nil
	})
	return server.Serve(context.Background(), pipe)
}

func appendTo(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString("x")
	return errors.Join(err, file.Close())
}

// agentScript is a small agent to upload, which runs this test program. Padding follows it.
func agentScript(tb testing.TB, padding int) string {
	tb.Helper()
	self, err := os.Executable()
	must(tb, err)
	return fmt.Sprintf("#!/bin/sh\nGORACE=atexit_sleep_ms=0 exec '%s' \"$@\"\n%s", self, strings.Repeat("#", padding))
}

func buildsOf(tb testing.TB, agent string) *link.Builds {
	tb.Helper()
	executable := filepath.Join(tb.TempDir(), "alicectl")
	write(tb, executable, agent)
	return link.NewBuilds(executable)
}

// fixture is an origin that is set up to reach one machine.
type fixture struct {
	machine *sshd.Server
	options link.Options
}

// newFixture uses the named transport, with lines added to the machine's SSH configuration.
func newFixture(tb testing.TB, kind string, machine *sshd.Server, timing transport.Timing, lines ...string) *fixture {
	tb.Helper()
	environ := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + tb.TempDir()}
	if kind == transport.System {
		need.Program(tb, "ssh")
		environ = append(environ, "ALICECTL_SSH=system")
		lines = append(lines, "KexAlgorithms curve25519-sha256") // the default costs a tenth of a second
	}
	config := filepath.Join(tb.TempDir(), "config")
	write(tb, config, machine.HostBlock(machine.Alias, lines...))
	dialer := transport.NewDialer(transport.Options{Environ: environ, ConfigFile: config, Timing: timing})
	tb.Cleanup(func() { dialer.Close() })
	return &fixture{machine: machine, options: link.Options{Dialer: dialer, Builds: buildsOf(tb, agentScript(tb, 0))}}
}

func plainFixture(tb testing.TB, kind string, options sshd.Options) *fixture {
	tb.Helper()
	return newFixture(tb, kind, sshd.Start(tb, options), transport.Timing{})
}

func (s *fixture) open(tb testing.TB) *link.Link {
	tb.Helper()
	opened, err := link.Remote(tb.Context(), transport.Target{Destination: s.machine.Alias}, s.options)
	must(tb, err)
	tb.Cleanup(func() { opened.Close() })
	return opened
}

// connectOnce makes one request on a link of its own.
func (s *fixture) connectOnce(tb testing.TB) link.Route {
	tb.Helper()
	opened := s.open(tb)
	defer opened.Close()
	wantEcho(tb, opened, "hello")
	return opened.Route()
}

func (s *fixture) failure(tb testing.TB) error {
	tb.Helper()
	_, err := api.Call(tb.Context(), s.open(tb), methodEcho, "hello", api.CallOptions{})
	return err
}

func (s *fixture) agentDir() string {
	return filepath.Join(s.machine.Home, ".local/share/alicectl/agents")
}

func overSSH(t *testing.T, test func(t *testing.T, kind string)) {
	t.Helper()
	for _, kind := range []string{transport.Native, transport.System} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

func wantEcho(tb testing.TB, caller api.Caller, text string) {
	tb.Helper()
	got, err := api.Call(tb.Context(), caller, methodEcho, text, api.CallOptions{})
	must(tb, err)
	if got != text {
		tb.Fatalf("echo of %.40q gave %.40q", text, got)
	}
}

// wantError checks the code, and that the message or the hint has each phrase.
func wantError(tb testing.TB, err error, code fault.Code, phrases ...string) {
	tb.Helper()
	if fault.CodeOf(err) != code {
		tb.Fatalf("got %s (%v), want %s", fault.CodeOf(err), err, code)
	}
	for _, phrase := range phrases {
		if text := err.Error() + "\n" + fault.AsError(err).Hint; !strings.Contains(text, phrase) {
			tb.Errorf("%q lacks %q", text, phrase)
		}
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func write(tb testing.TB, path, content string) {
	tb.Helper()
	must(tb, os.MkdirAll(filepath.Dir(path), 0o700))
	must(tb, os.WriteFile(path, []byte(content), 0o700))
}

// read is "" for a file that is not there.
func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func names(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var found []string
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	return found
}

func eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("waited in vain for %s", what)
		}
	}
}

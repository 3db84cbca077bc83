package release_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/api/archive"
	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/agent/release"
	"alicectl/testenv/mirror"
	"alicectl/testenv/need"
)

type store struct {
	release.Store
	t *testing.T
}

func newStore(t *testing.T) store {
	t.Parallel()
	need.Program(t, "git")
	need.Program(t, "bash")
	root := filepath.Join(t.TempDir(), "it's a $root")
	return store{release.Store{Root: root, Environ: proc.Environ{"PATH=" + os.Getenv("PATH")}}, t}
}

func fake(version string) mirror.Release { return mirror.Fake("env", version) }

func (s store) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// origin is the other end of Receive. It sends what the store lacks of content.
type origin struct {
	content []byte
	rest    io.Reader
	held    int64
}

func (o *origin) Write(p []byte) (int, error) {
	o.held = int64(binary.BigEndian.Uint64(p))
	o.rest = bytes.NewReader(o.content[o.held:])
	return len(p), nil
}

func (o *origin) Read(p []byte) (int, error) { return o.rest.Read(p) }

func (o *origin) connect(use func(io.ReadWriter) error) error { return use(o) }

func (s store) announce(packed []byte) api.ReceiveReleaseParams {
	s.t.Helper()
	found, err := archive.Check(s.t.Context(), bytes.NewReader(packed))
	s.must(err)
	return api.ReceiveReleaseParams{Archive: found, InstallerURL: "https://example.invalid/install"}
}

func (s store) stage(r mirror.Release) string {
	s.t.Helper()
	time.Sleep(2 * time.Millisecond) // the time of an install is kept in milliseconds
	_, err := s.Receive(s.t.Context(), s.announce(r.Archive()), (&origin{content: r.Archive()}).connect)
	s.must(err)
	return r.Name()
}

func (s store) activate(params api.ActivateParams) api.Activated {
	s.t.Helper()
	done, err := s.Activate(s.t.Context(), params)
	s.must(err)
	return done
}

func (s store) entries(dir string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(s.Root, "cli", dir))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (s store) wantReceipt(want string) {
	s.t.Helper()
	text, _ := os.ReadFile(s.Root + "/cli/activation.json")
	fields := gjson.GetManyBytes(text, "state", "activeRelease", "previousRelease")
	if got := strings.TrimSpace(fmt.Sprintf("%s %s %s", fields[0].Str, fields[1].Str, fields[2].Str)); got != want {
		s.t.Fatalf("the receipt is %q, want %q", got, want)
	}
}

func TestACutAtAnyByteIsResumed(t *testing.T) {
	s := newStore(t)
	packed := fake("1.0.0").Archive()
	params := s.announce(packed)
	var held int64
	for _, cut := range []int{0, 1, 100, len(packed) / 2, len(packed) - 1} {
		from := &origin{content: packed[:cut]}
		_, err := s.Receive(t.Context(), params, from.connect)
		if fault.CodeOf(err) != api.CodeTransferCut || from.held != held || len(s.entries("releases")) > 0 {
			t.Fatalf("cut at %d: %v; it held %d, want %d; releases: %v", cut, err, from.held, held, s.entries("releases"))
		}
		held = int64(cut)
	}
	outcome, err := s.Receive(t.Context(), params, (&origin{content: packed}).connect)
	if err != nil || outcome != api.ReleaseInstalled || len(s.entries("staging")) > 0 || s.HasCurrent() {
		t.Fatalf("%s, %v, staging: %v", outcome, err, s.entries("staging"))
	}
	if outcome, err := s.Receive(t.Context(), params, nil); outcome != api.ReleasePresent {
		t.Fatalf("a second time: %s, %v", outcome, err)
	}
}

func TestTheMachineChecksForItself(t *testing.T) {
	s := newStore(t)
	good := fake("1.0.0")
	params := s.announce(good.Archive())
	with := func(edit func(*api.ReleaseArchive)) api.ReceiveReleaseParams {
		changed := params
		edit(&changed.Archive)
		return changed
	}
	spoiled := mirror.Pack(append(good.Entries("top"), mirror.File("top/extra", 0o755, nil)))
	failing := good.With("bin/openalice", "#!/bin/sh\necho Illegal instruction\nexit 132\n").Archive()
	for name, test := range map[string]struct {
		params api.ReceiveReleaseParams
		// sent is nil where the refusal must come before any upload.
		sent []byte
		want fault.Code
	}{
		"no room":          {with(func(a *api.ReleaseArchive) { a.UnpackedBytes = 1 << 60 }), nil, api.CodeNoSpace},
		"another platform": {s.announce(good.WithPlatform(otherPlatform()).Archive()), nil, api.CodePlatform},
		"a path as a name": {with(func(a *api.ReleaseArchive) { a.Version = "../1.0.0" }), nil, fault.CodeUsage},
		"another checksum": {with(func(a *api.ReleaseArchive) { a.SHA256 = mirror.Checksum(nil) }), good.Archive(), api.CodeArchive},
		"another release":  {with(func(a *api.ReleaseArchive) { a.Version = "2.0.0" }), good.Archive(), api.CodeArchive},
		"an unlisted file": {
			with(func(a *api.ReleaseArchive) { a.SHA256, a.Bytes = mirror.Checksum(spoiled), int64(len(spoiled)) }), spoiled, api.CodeArchive,
		},
		"a program that does not run": {s.announce(failing), failing, api.CodePlatform},
	} {
		from := &origin{content: test.sent}
		_, err := s.Receive(t.Context(), test.params, from.connect)
		if fault.CodeOf(err) != test.want || (from.rest != nil) != (test.sent != nil) {
			t.Errorf("%s: %s: %v", name, fault.CodeOf(err), err)
		}
		if left := slices.Concat(s.entries("releases"), s.entries("staging"), s.entries("provenance")); len(left) > 0 {
			t.Errorf("%s left %v", name, left)
		}
	}
}

func otherPlatform() string {
	if release.Platform() == "linux-arm64" {
		return "linux-x64"
	}
	return "linux-arm64"
}

func TestActivationMovesThePointerAndKeepsTheReceipt(t *testing.T) {
	s := newStore(t)
	first, second, third := s.stage(fake("1.0.0")), s.stage(fake("2.0.0")), s.stage(fake("3.0.0"))
	s.activate(api.ActivateParams{Name: first, OnlyIfNone: true})
	s.wantReceipt("pending " + first)
	if done := s.activate(api.ActivateParams{Name: second, OnlyIfNone: true}); done != (api.Activated{Current: first}) {
		t.Fatalf("a pointer that existed was moved: %+v", done)
	}
	if done := s.activate(api.ActivateParams{Name: second}); done != (api.Activated{Current: second, Previous: first, Moved: true}) {
		t.Fatalf("%+v", done)
	}
	s.wantReceipt("pending " + second + " " + first)
	s.activate(api.ActivateParams{Name: second, Confirmed: true})
	s.wantReceipt("confirmed " + second + " " + first)

	// The fake release's program is env, which here prints what the launcher exports.
	out, err := exec.CommandContext(t.Context(), s.Root+"/bin/openalice").Output()
	s.must(err)
	for _, want := range []string{"INSTALL_ROOT=" + s.Root, "RELEASE_DIR=" + s.Root + "/cli/releases/" + second, "INSTALL_METHOD=direct",
		"INSTALL_SOURCE=" + s.Root + "/cli/provenance/" + second + ".json", "CONTENT_IDENTITY=" + fake("2.0.0").ID().Identity} {
		if !strings.Contains(string(out), "OPENALICE_"+want+"\n") {
			t.Errorf("the launcher does not export %s", want)
		}
	}

	s.must(os.Truncate(s.Root+"/cli/releases/"+third+"/VERSION", 1))
	for name, want := range map[string]fault.Code{third: api.CodeArchive, fake("4.0.0").Name(): api.CodeNoRelease, "../..": api.CodeNoRelease} {
		if _, err := s.Activate(t.Context(), api.ActivateParams{Name: name}); fault.CodeOf(err) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
	s.wantReceipt("confirmed " + second + " " + first)
}

func TestPruningKeepsWhatIsNeeded(t *testing.T) {
	s := newStore(t)
	var names []string
	for i := range 9 {
		names = append(names, s.stage(fake(fmt.Sprintf("1.0.%d", i))))
	}
	s.activate(api.ActivateParams{Name: names[0]})
	s.activate(api.ActivateParams{Name: names[1]})
	running := exec.CommandContext(t.Context(), s.Root+"/cli/releases/"+names[2]+"/bin/openalice", "sh", "-c", "echo; read line")
	running.Env = s.Environ.With("OPENALICE_APP_HOME", s.Root+"/cli/releases/"+names[2]+"/share/openalice")
	input, _ := running.StdinPipe()
	output, _ := running.StdoutPipe()
	s.must(running.Start())
	defer func() { input.Close(); _ = running.Wait() }()
	_, err := output.Read(make([]byte, 1))
	s.must(err)

	if removed, err := s.Prune(t.Context(), func() ([]string, error) { return nil, errors.New("unreadable") }); err == nil || len(removed) > 0 {
		t.Fatalf("without knowing what is needed, it removed %v: %v", removed, err)
	}
	removed, err := s.Prune(t.Context(), func() ([]string, error) { return []string{"/x/" + names[3] + "/share"}, nil })
	if err != nil || !slices.Equal(removed, []string{names[5], names[4]}) {
		t.Fatalf("removed %v: %v", removed, err)
	}
	if len(s.entries("releases")) != 7 || len(s.entries("provenance")) != 7 || len(s.entries("staging")) != 0 {
		t.Fatalf("left %v, %v and %v", s.entries("releases"), s.entries("provenance"), s.entries("staging"))
	}
}

func TestAnotherInstallerIsWaitedFor(t *testing.T) {
	s := newStore(t)
	name := s.stage(fake("1.0.0"))
	waits := func() bool {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		waiter := s.Store
		waiter.Watch = func(api.Event) { cancel() }
		_, err := waiter.Activate(ctx, api.ActivateParams{Name: name})
		if !errors.Is(err, context.Canceled) {
			s.must(err)
		}
		return err != nil
	}
	guard := flock.New(s.Root + "/.cli-install.lock.guard")
	s.must(guard.Lock())
	if !waits() {
		t.Error("the kernel lock was ignored")
	}
	s.must(guard.Close())

	pid := s.Root + "/.cli-install.lock/pid"
	s.must(os.Mkdir(filepath.Dir(pid), 0o700))
	s.must(os.WriteFile(pid, fmt.Appendln(nil, os.Getppid()), 0o600))
	if !waits() {
		t.Error("a live installer's pid was ignored")
	}
	s.must(os.Chtimes(pid, time.Time{}, time.Unix(1, 0)))
	if waits() {
		t.Error("a pid that has been reused holds the lock")
	}
	if _, err := os.Stat(pid); err == nil {
		t.Error("the lock is left")
	}
}

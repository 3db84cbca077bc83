//go:build linux

package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"alicectl/agent/proc"
	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

// world is a test user that can run the real OpenAlice.
type world struct {
	*testuser.User
	t *testing.T
	// checkout is the OpenAlice under test, or "" if that is the native release.
	checkout string
	// shared is the environment that finds OpenAlice and keeps it from calling out, on every machine.
	shared []string
}

// newWorld has OpenAlice installed: the native release on PATH, or the checkout in OPENALICE_APP_HOME.
func newWorld(t *testing.T) world {
	t.Helper()
	w := newEmptyWorld(t)
	w.checkout = os.Getenv(checkoutVariable)
	if w.checkout == "" {
		w.Link(filepath.Join(os.Getenv(releaseVariable), "bin", "openalice"), filepath.Join(w.Dir, "bin", "openalice"))
		return w
	}
	w.Link(need.Program(t, "node"), filepath.Join(w.Dir, "bin", "node"))
	gitPrograms := strings.TrimSpace(w.StartCommand(w.Command("git", "--exec-path")).Finish().Stdout)
	more := []string{"OPENALICE_APP_HOME=" + w.checkout, "LOCAL_GIT_DIRECTORY=/usr", "GIT_EXEC_PATH=" + gitPrograms}
	w.shared, w.Env = append(w.shared, more...), append(w.Env, more...)
	return w
}

// newReleaseWorld is newWorld for a test of what only the native release does.
func newReleaseWorld(t *testing.T) world {
	t.Helper()
	skipOnCheckout(t)
	return newWorld(t)
}

func skipOnCheckout(t *testing.T) {
	t.Helper()
	if os.Getenv(checkoutVariable) != "" {
		t.Skip("this is a test of the native release, and ran in the first pass")
	}
}

// newEmptyWorld has no OpenAlice installed.
func newEmptyWorld(t *testing.T) world {
	t.Helper()
	w := world{User: testuser.New(t, testuser.Programs(os.Getenv(builtPrograms))), t: t}
	w.shared = []string{"OPENALICE_NO_UPDATE_CHECK=1", "OPENALICE_BROKER_PACK_AUTO_UPDATE=0"}
	w.Env = append(w.Env, w.shared...)
	return w
}

// provider is the kind that alicectl should report for the OpenAlice under test.
func (w world) provider() string {
	if w.checkout != "" {
		return "source"
	}
	return "bun"
}

// box is a registered machine.
func (w world) box() *sshd.Server {
	w.t.Helper()
	box := w.Machine(sshd.Options{Env: w.shared})
	w.Must("machine", "add", "box", "--label", "box", "--yes")
	return box
}

// quietHome turns off the feeds of the home in dir, and returns dir.
func (w world) quietHome(dir string) string {
	w.QuietHome(dir)
	return dir
}

// openalice is OpenAlice's own CLI, as this user would run it.
func (w world) openalice(args ...string) *exec.Cmd {
	if w.checkout == "" {
		return w.Command("openalice", args...)
	}
	// 0.89 reads only schema 1 of the configuration, so it gets a Supervisor root of its own.
	cmd := w.Command("node", append([]string{w.checkout + "/packages/cli/bin/openalice.ts"}, args...)...)
	cmd.Env = w.Env.With("OPENALICE_SUPERVISOR_HOME", w.Dir+"/theirs")
	return cmd
}

// startTheirs starts OpenAlice's own CLI on a home.
func (w world) startTheirs(home string, args ...string) *testuser.Job {
	return w.StartCommand(w.openalice(append(args, "--home", home)...))
}

// theirs runs OpenAlice's own CLI on a home, with --json.
func (w world) theirs(home string, args ...string) testuser.Result {
	w.t.Helper()
	return w.startTheirs(home, append(args, "--json")...).Finish()
}

// role is one of the processes of a Runtime.
type role struct{ name, script string }

func guardianRole() role { return role{"guardian", "scripts/guardian/prod.mjs"} }
func aliceRole() role    { return role{"alice", "dist/main.js"} }
func utaRole() role      { return role{"uta", "services/uta/dist/uta.js"} }

// args follow the program in the command line of the role's process.
func (w world) args(of role) []string {
	if w.checkout != "" {
		return []string{of.script}
	}
	return []string{"--internal-role", of.name}
}

// running lists this user's processes that have a role in OpenAlice.
func (w world) running(as role) []proc.Process {
	return slices.DeleteFunc(w.Processes(), func(p proc.Process) bool {
		args := p.Args()
		return len(args) == 0 || strings.HasPrefix(args[0], string(w.Programs)) || !slices.Equal(args[1:], w.args(as))
	})
}

// want checks fields of a command's JSON, given as path and value in turn.
func (w world) want(result testuser.Result, fields ...string) {
	w.t.Helper()
	for pair := range slices.Chunk(fields, 2) {
		if got := result.Field(pair[0]); got != pair[1] {
			w.t.Fatalf("%s is %q, want %q: %+v", pair[0], got, pair[1], result)
		}
	}
}

func (w world) contains(text, word string) {
	w.t.Helper()
	if !strings.Contains(text, word) {
		w.t.Fatalf("want %q in:\n%s", word, text)
	}
}

// wantNothingLeft checks that no process or lock of a Runtime remains.
func (w world) wantNothingLeft(home string) {
	w.t.Helper()
	for _, p := range w.Processes() {
		if p.Environ().Get("OPENALICE_LAUNCHER") != "" {
			w.t.Fatalf("%s is left: %q", p, p.Args())
		}
	}
	for _, lock := range []string{"state/guardian.lock", "state/runtime.lock", "workspaces/state/runtime.lock"} {
		if _, err := os.Stat(filepath.Join(home, lock)); err == nil {
			w.t.Fatalf("%s is left", lock)
		}
	}
}

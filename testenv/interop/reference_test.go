//go:build linux

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/proc"
	"alicectl/testenv/need"
	"alicectl/testenv/seat"
	"alicectl/testenv/sshd"
)

// world is a seat that can run the real OpenAlice. Its tests take turns, since OpenAlice's ports are the same for every home.
type world struct {
	*seat.Seat
	t *testing.T
	// reference is the checkout.
	reference string
	// quiet is the environment that keeps OpenAlice from calling out.
	quiet []string
}

func newWorld(t *testing.T) world {
	t.Helper()
	w := world{Seat: seat.New(t, seat.Programs(os.Getenv(builtPrograms))), t: t, reference: os.Getenv("OPENALICE_REFERENCE")}
	w.Link(need.Program(t, "node"), filepath.Join(w.Dir, "bin", "node"))
	gitPrograms := strings.TrimSpace(w.StartCommand(w.Command("git", "--exec-path")).Finish().Stdout)
	w.quiet = []string{"OPENALICE_NO_UPDATE_CHECK=1", "OPENALICE_BROKER_PACK_AUTO_UPDATE=0", "LOCAL_GIT_DIRECTORY=/usr", "GIT_EXEC_PATH=" + gitPrograms}
	w.Env = append(w.Env, w.quiet...)
	return w
}

// box is a registered machine.
func (w world) box() *sshd.Machine {
	w.t.Helper()
	box := w.Machine(sshd.Options{Env: w.quiet})
	w.Must("machine", "add", "box", "--label", "box", "--yes")
	return box
}

// quietHome turns off the feeds of the home in dir, and returns dir.
func (w world) quietHome(dir string) string {
	w.Write(dir+"/data/config/news.json", `{"enabled":false,"feeds":[]}`)
	w.Write(dir+"/data/config/market-data.json", `{"enabled":false,"hub":{"enabled":false,"baseUrl":"http://127.0.0.1:9"}}`)
	w.Write(dir+"/data/cache/equity/symbols.json", fmt.Sprintf(`{"cachedAt":%q,"sources":["sec"],"count":0,"entries":[]}`, api.Timestamp(time.Now())))
	return dir
}

// startTheirs starts OpenAlice's own CLI, which reads only an older configuration and so gets a Supervisor root of its own.
func (w world) startTheirs(home string, args ...string) *seat.Job {
	cmd := w.Command("node", slices.Concat([]string{w.reference + "/packages/cli/bin/openalice.ts"}, args, []string{"--home", home})...)
	cmd.Env = w.Env.With("OPENALICE_SUPERVISOR_HOME", w.Dir+"/theirs")
	return w.StartCommand(cmd)
}

// theirs runs OpenAlice's own CLI on a home, with --json.
func (w world) theirs(home string, args ...string) seat.Result {
	w.t.Helper()
	return w.startTheirs(home, append(args, "--json")...).Finish()
}

// running lists this seat's processes that run a script of OpenAlice's.
func (w world) running(script string) []proc.Process {
	return slices.DeleteFunc(w.Processes(), func(p proc.Process) bool { return !slices.Contains(p.Args(), script) })
}

// want checks fields of a command's JSON, given as path and value in turn.
func (w world) want(result seat.Result, fields ...string) {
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

//go:build linux

package interop

import (
	"strings"
	"syscall"
	"testing"

	"alicectl/testenv/testuser"
)

const configFile = "/.config/openalice/config.json"

// mustTheirs runs OpenAlice's own CLI on the configuration that it shares with alicectl, and requires that it succeeds.
func (w world) mustTheirs(line string) testuser.Result {
	w.t.Helper()
	result := w.StartCommand(w.openalice(strings.Fields(line)...)).Finish()
	if result.Status != 0 {
		w.t.Fatalf("openalice %s: %+v", line, result)
	}
	return result
}

func (w world) mustOurs(line string) testuser.Result {
	w.t.Helper()
	return w.Must(strings.Fields(line)...)
}

// wantDefaults checks alicectl's Default, as MACHINE/KEY, and OpenAlice's.
func (w world) wantDefaults(ours, theirs string) {
	w.t.Helper()
	machine, project, _ := strings.Cut(ours, "/")
	w.want(w.mustOurs("config show --json"), "result.target.machine", machine, "result.target.project", project)
	w.want(w.mustTheirs("project list --json"), "defaultProject", theirs)
}

func TestTheirCLIReadsWhatWeWriteAndTheLaterDefaultWins(t *testing.T) {
	w := newReleaseWorld(t)
	w.box()
	w.mustOurs("create alice-project --yes --name lab --home ~/lab")
	w.mustOurs("create alice-project --yes --name notes --home ~/notes --product nano")
	w.mustOurs("config set --project lab env.TZ UTC")
	w.mustOurs("config set --defaults path ~/bin")
	w.mustOurs("project use lab")
	w.wantDefaults("local/lab", "lab")
	w.want(w.mustTheirs("machine list --json"), "machines.0.label", "box")

	w.mustOurs("project use box/default")
	w.wantDefaults("box/default", "lab")
	w.contains(w.Run("doctor").Stdout, "[WARN] config.default: the Defaults differ")
	w.mustTheirs("project use lab") // rewrites the file, and chooses nothing new
	w.wantDefaults("box/default", "lab")
	w.mustTheirs("project use notes")
	w.wantDefaults("local/notes", "notes")
	w.mustOurs("project use box/default")
	w.mustTheirs("project use default")
	w.wantDefaults("local/default", "default")
	w.contains(w.mustOurs("config show --project lab").Stdout, "env.TZ")

	w.mustOurs("project use notes")
	w.mustOurs("project remove notes --yes")
	w.mustOurs("machine remove box --yes")
	w.want(w.mustTheirs("project list --json"), "projects.#", "2")
	w.want(w.mustTheirs("machine list --json"), "machines.#", "0")
	w.contains(w.Run("up").Stderr, "the Default is gone")
}

func TestTheirCLIStartsOurProjectAfterWhatAKilledAlicectlLeaves(t *testing.T) {
	w := newReleaseWorld(t)
	w.mustOurs("create alice-project --yes --name lab --home ~/lab")
	w.mustOurs("project use lab")
	home := w.quietHome(w.Home + "/lab")
	w.mustOurs("up --provider builtin")
	for _, process := range w.Processes() {
		_ = process.Signal(syscall.SIGKILL) // a child may have ended with its Guardian
		// OpenAlice takes a process for alive until it has been reaped.
		w.Until(process.String()+" is reaped", func() bool { return syscall.Kill(process.PID, 0) != nil })
	}
	w.Write(w.Home+"/.config/openalice/.config-write.lock", "alicectl\n")
	w.contains(w.Run("doctor").Stdout, "[WARN] config.openalice: an alicectl that was killed left the lock")

	w.mustTheirs("project use lab")
	w.want(w.mustTheirs("up --json"), "result.runtime.outcome", "started", "result.runtime.status.home", home)
	w.mustTheirs("exec alice --help")
	w.want(w.mustTheirs("down --json"), "result.stopped", "true")
}

func TestTheirCLIReadsSchema1AfterOurWritesAndMigratesIt(t *testing.T) {
	w := newReleaseWorld(t)
	w.box()
	w.Write(w.Home+configFile, `{"schemaVersion":1}`)
	w.mustOurs("create alice-project --yes --name lab --home ~/lab")
	w.mustOurs("config set --project lab env.TZ UTC")
	w.mustOurs("project use lab")
	w.mustOurs("project use box/default")
	w.contains(w.Read(w.Home+configFile), `"schemaVersion": 1`)
	w.wantDefaults("box/default", "lab")

	w.mustTheirs("project use lab")
	w.contains(w.Read(w.Home+configFile), `"schemaVersion": 2`)
	w.mustOurs("config set --project lab env.LANG C")
	w.contains(w.Read(w.Home+configFile), `"TZ": "UTC"`)
	w.wantDefaults("box/default", "lab")
}

func TestDowngradeLetsTheirCLIBackInOnAnotherMachine(t *testing.T) {
	w := newReleaseWorld(t)
	box := w.box()
	w.Write(box.Home+configFile, `{"schemaVersion":3,"defaultTarget":{"machine":"local","project":"lab"}}`)
	w.mustOurs("--machine box create alice-project --yes --name lab --home ~/lab")
	listOnBox := func() testuser.Result {
		cmd := w.openalice("project", "list", "--json")
		cmd.Env = w.Env.With("HOME", box.Home)
		return w.StartCommand(cmd).Finish()
	}
	w.contains(listOnBox().Stderr, "schemaVersion 3 is newer")
	w.contains(w.Run("doctor", "--machine", "box").Stdout, "[FAIL] config.openalice: openalice 0.94.0 cannot read")

	w.mustOurs("config downgrade --machine box")
	w.want(listOnBox(), "defaultProject", "lab", "projects.1.home", box.Home+"/lab")
	w.contains(w.Run("doctor", "--machine", "box").Stdout, "[PASS] config.openalice")
}

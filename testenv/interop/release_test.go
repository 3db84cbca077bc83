//go:build linux

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

const (
	realIdentity = "a7f1e9a3d55964ed"
	realName     = "0.94.0-linux-x64-" + realIdentity
)

func (w world) shell(program string, args ...string) {
	w.t.Helper()
	if result := w.StartCommand(w.Command(program, args...)).Finish(); result.Status != 0 {
		w.t.Fatalf("%s %q: %+v", program, args, result)
	}
}

func (w world) copyTree(from, to string) {
	w.t.Helper()
	w.shell("mkdir", "-p", filepath.Dir(to))
	w.shell("cp", "-a", from, to)
}

// provenance says that a release was installed by that method.
func provenance(version, method string) string {
	return fmt.Sprintf(`{"schemaVersion":3,"repository":"TraderAlice/OpenAlice","cliVersion":%q,"selector":{"kind":"version","value":"v%[1]s"},
		"installerUrl":"https://openalice.ai/install","updateChannel":"stable","method":%q,
		"artifact":{"platform":"linux","arch":"x64","sha256":%q},"installedAt":"2026-10-01T08:00:00.000Z"}`, version, method, strings.Repeat("a",
		64))
}

// installRelease copies the release under root as OpenAlice's installer would, and makes it current.
// The name's version and identity may be others, which makes it pass for another release.
func (w world) installRelease(root, name string) string {
	w.t.Helper()
	dir := root + "/cli/releases/" + name
	w.copyTree(os.Getenv(releaseVariable), dir)
	version, identity, _ := strings.Cut(name, "-linux-x64-")
	w.Write(dir+"/release.json", strings.ReplaceAll(w.Read(dir+"/release.json"), realIdentity, identity))
	w.Write(root+"/cli/provenance/"+name+".json", provenance(version, "direct"))
	w.Link("releases/"+name, root+"/cli/current")
	return dir
}

// theirsInstalled runs the current release of a direct install with the variables that its launcher exports.
func (w world) theirsInstalled(root string, args ...string) testuser.Result {
	w.t.Helper()
	dir, err := filepath.EvalSymlinks(root + "/cli/current")
	if err != nil {
		w.t.Fatal(err)
	}
	name := filepath.Base(dir)
	cmd := w.Command(dir+"/bin/openalice", args...)
	cmd.Env = append(w.Env.With("OPENALICE_INSTALL_ROOT", root), "OPENALICE_RELEASE_DIR="+dir, "OPENALICE_INSTALL_METHOD=direct",
		"OPENALICE_INSTALL_SOURCE="+root+"/cli/provenance/"+name+".json", "OPENALICE_CONTENT_IDENTITY="+name[len(name)-len(realIdentity):])
	return w.StartCommand(cmd).Finish()
}

func TestARealReleaseIsActivatedAndRolledBackAsOpenAliceWould(t *testing.T) {
	skipOnCheckout(t)
	w := newEmptyWorld(t)
	root := w.quietHome(w.Home + "/.openalice")
	upgrade := func(from, to string) string {
		dir := w.installRelease(root, to)
		w.Write(root+"/cli/activation.json", fmt.Sprintf(`{"schemaVersion":1,"activeRelease":%q,"previousRelease":%q,
			"productVersion":"0.94.0","state":"pending","activatedAt":"2026-10-01T08:00:00.000Z"}`, to, from))
		return dir
	}
	receipt := func() testuser.Result { return testuser.Result{Stdout: w.Read(root + "/cli/activation.json")} }
	bothSee := func(fields ...string) {
		t.Helper()
		w.want(w.Must("status", "--json"), fields...)
		w.want(w.theirsInstalled(root, "status", "--json"), fields...)
	}

	w.installRelease(root, realName)
	w.want(w.Must("up", "--json"), "result.runtime.status.provider.kind", "bun",
		"result.runtime.status.provider.contentIdentity", realIdentity)

	const newer, broken = "0.94.0-linux-x64-bbbbbbbbbbbbbbbb", "0.94.0-linux-x64-cccccccccccccccc"
	upgrade(realName, newer)
	bothSee("result.status.pendingActivation.restartRequired", "true")
	w.want(w.Must("project", "backup", "--stop-source", "--without-credentials", "--no-encrypt", "--output", "a.tar.zst", "--json"),
		"result.restarted", "true")
	bothSee("result.status.provider.contentIdentity", realIdentity, "result.status.pendingActivation.restartRequired", "true")

	w.Must("restart")
	bothSee("result.status.provider.contentIdentity", "bbbbbbbbbbbbbbbb", "result.status.pendingActivation", "null")
	w.want(receipt(), "state", "confirmed")

	// A download that was cut short.
	if err := os.Truncate(upgrade(newer, broken)+"/bin/openalice", 1<<20); err != nil {
		t.Fatal(err)
	}
	failed := w.Run("restart", "--json")
	w.want(failed, "error.code", "EEARLYEXIT")
	w.contains(failed.Field("error.message"), "points to "+newer+" again")
	w.want(receipt(), "state", "rolled_back", "failureCode", "EEARLYEXIT")
	w.want(w.theirsInstalled(root, "up", "--json"), "result.runtime.status.provider.contentIdentity", "bbbbbbbbbbbbbbbb")
	bothSee("result.status.class", "running", "result.status.pendingActivation", "null")
}

func TestARealReleaseFromNPMIsFoundOnTheLoginShellsPath(t *testing.T) {
	skipOnCheckout(t)
	w := newEmptyWorld(t)
	box := w.Machine(sshd.Options{Env: w.shared, Shell: need.Program(t, "bash")})
	meta := box.Home + "/.npm-global/lib/node_modules/openalice"
	payload := meta + "/node_modules/openalice-linux-x64/release"
	w.copyTree(os.Getenv(releaseVariable), payload)
	w.Write(meta+"/install-source.json", provenance("0.94.0", "npm"))
	w.shell("mkdir", meta+"/bin")
	w.shell("ln", payload+"/bin/openalice", meta+"/bin/openalice.exe")
	w.Link(payload+"/share/openalice", meta+"/share/openalice")
	w.Link(meta+"/bin/openalice.exe", box.Home+"/.npm-global/bin/openalice")
	w.Write(box.Home+"/.profile", "PATH=$HOME/.npm-global/bin:$PATH\n")

	w.Must("machine", "add", "box", "--label", "box", "--yes")
	lab := w.createProject("box", box.Home, "lab")
	w.want(lab.must("up", "--json"), "result.runtime.status.productVersion", "0.94.0",
		"result.runtime.status.provider.contentIdentity", realIdentity)
	lab.turnTradingOn()
	w.wantEachTradesOnItsOwn("first", lab)
	w.want(lab.run("doctor", "--json"), "result.doctor.summary.failures", "0")
}

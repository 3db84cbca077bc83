//go:build linux

package interop

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"alicectl/agent/home"
	"alicectl/testenv/testuser"
)

func TestOpenAliceOpensItsHomeAfterATransferAndARestore(t *testing.T) {
	w := newWorld(t)
	box := w.box()
	original := w.quietHome(w.Home + "/.openalice")
	w.Must("up")
	made := gjson.Get(w.ask("POST", "/api/workspaces", `{"tag":"research","template":"chat"}`), "workspace")
	id := made.Get("id").Str
	w.Write(made.Get("dir").Str+"/.alice/issues/review.md", "---\ntitle: Review 研究\n---\nRead the call\n")
	w.ask("POST", "/api/trading/config/uta",
		`{"label":"Paper money","presetId":"mock-simulator","enabled":false,"guards":[],"presetConfig":{}}`)
	if !home.IsSealed([]byte(w.Read(original + "/data/config/accounts.json"))) {
		t.Fatal("OpenAlice did not seal its accounts")
	}

	w.Write(w.Dir+"/passphrase", "open sesame\n")
	w.want(w.Must("project", "backup", "--json", "--stop-source", "--output", "a.age", "--passphrase-file", w.Dir+"/passphrase"),
		"result.restarted", "true")
	w.Must("project", "transfer", "--yes", "--stop-source", "--from", "default", "--to-machine", "box", "--to-project",
		"moved", "--to-home", box.Home+"/moved")
	w.want(w.Run("up", "--json"), "error.code", "ERETIRED")
	w.Must("project", "restore", "a.age", "--passphrase-file", w.Dir+"/passphrase", "--to-project", "restored", "--to-home",
		w.Home+"/restored")
	if w.Read(box.Home+"/moved/sealing.key") == w.Read(original+"/sealing.key") {
		t.Fatal("the key travelled")
	}

	for project, dir := range map[string]string{"box/moved": box.Home + "/moved", "local/restored": w.Home + "/restored"} {
		w.Must("project", "use", project)
		w.Must("up")
		workspace := gjson.Get(w.ask("GET", "/api/workspaces", ""), `workspaces.#(tag=="research").dir`).Str
		if !strings.HasPrefix(workspace, dir+"/") {
			t.Fatalf("in %s the Workspace is at %q", project, workspace)
		}
		w.want(testuser.Result{Stdout: w.ask("GET", "/api/issues/"+id+"/review", "")}, "issue.title", "Review 研究")
		w.contains(w.ask("GET", "/api/trading/config", ""), "Paper money")
		if fsck := w.StartCommand(w.Command("git", "-C", workspace, "fsck", "--strict")).Finish(); fsck.Status != 0 {
			t.Fatalf("%+v", fsck)
		}
		w.Must("down")
		w.wantNothingLeft(dir)
	}
}

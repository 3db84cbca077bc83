//go:build linux

package interop

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"alicectl/testenv/testuser"
)

func TestAShellAndTheTokenWorkWithARealRuntime(t *testing.T) {
	w := newReleaseWorld(t)
	home := w.quietHome(w.Home + "/.openalice")
	w.Must("up")
	api := w.site()
	signsIn := func(token string) bool {
		status, _ := api.try("POST", "/api/auth/login", `{"token":"`+token+`"}`)
		return status == http.StatusOK
	}
	first := strings.TrimSpace(w.Must("token").Stdout)
	if !signsIn(first) {
		t.Fatal("OpenAlice refuses the token that was printed")
	}
	w.Remove(home + "/logs/server.log")
	w.Fails(1, "ENOTOKEN", []string{"token"}, "token --new")
	logins := home + "/data/config/sessions.json"
	oldLogin := testuser.Field(w.Read(logins), "sessions.0.sid")
	second := w.Must("token", "--new", "--yes", "--json").Field("result.token")
	if !signsIn(second) || signsIn(first) {
		t.Fatal("the new token has not taken the place of the old one")
	}
	// She has written that file from her memory again.
	w.Equal("the logins", testuser.Field(w.Read(logins), "sessions.#"), "1")
	w.Lacks(w.Read(logins), oldLogin)
	w.Equal("the token, asked again", w.Must("token").Stdout, second+"\n")
	w.Lacks(w.Must("history", "--json").Stdout+w.Read(w.Home+"/.config/openalice/alicectl/journal.jsonl"), first, second)

	// OpenAlice's own CLIs are there, in the home and in a Workspace.
	dir := testuser.Field(api.ask("POST", "/api/workspaces", `{"tag":"research","template":"chat"}`), "workspace.dir")
	w.Equal("the Workspace's directory", w.Must("shell", "--workspace", "research", "--", "pwd").Stdout, dir+"\n")
	want := w.Must("exec", "alice", "market", "vendors").Stdout
	w.Equal("alice in the home", w.Must("shell", "--", "alice", "market", "vendors").Stdout, want)
	w.Equal("alice in a Workspace", w.Must("shell", "--workspace", "research", "--", "alice", "market", "vendors").Stdout, want)

	// A shell is no part of the Runtime, so it outlives down.
	w.contains(w.Must("shell", "--", "sh", "-c", "alicectl down && echo outlived").Stdout, "outlived")
	w.wantNothingLeft(home)

	w.Must("token", "--new", "--yes")
	if _, err := os.Stat(logins); err == nil {
		t.Fatal("a stopped project has kept its logins")
	}
}

func TestARealHomeIsPurged(t *testing.T) {
	w := newReleaseWorld(t)
	home := w.Home + "/.openalice-lab"
	w.Must("project", "create", "lab", "--yes")
	w.quietHome(home)
	w.Must("up", "lab")
	api := w.site("lab")
	api.addAccount("Paper")
	api.ask("POST", "/api/workspaces", `{"tag":"research","template":"chat"}`)
	w.Must("down", "lab")
	purged := w.Must("project", "remove", "lab", "--purge", "--confirm", "lab")
	t.Log(purged.Stdout)
	w.Contains(purged.Stdout, "Broker accounts: 1,", "Deleted local/lab")
	if _, err := os.Lstat(home); err == nil {
		t.Fatal("the home is still there")
	}
	w.Lacks(w.StartCommand(w.openalice("project", "list")).Finish().Stdout, "lab")
}

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"alicectl/testenv/testuser"
)

// alice runs a command of the Default project's alice CLI.
func (u user) alice(line string, more ...string) testuser.Result {
	u.t.Helper()
	return u.Must(append(words("exec alice "+line), more...)...)
}

func TestBuiltinRuntimeDoesRealWork(t *testing.T) {
	forEachMachine(t, func(u user, home string) {
		u.Fails(1, "ENOENDPOINT", words("exec alice"), "not running")
		u.WantClass("absent")
		u.Must("up")
		u.Contains(u.alice("issue create --help").Stdout, "--title STRING", "(required)", "urgent, high")

		dir := u.alice("workspace create --tag research").Field("workspace.dir")
		u.Contains(dir, home+"/workspaces/workspaces/")
		fsck := u.StartCommand(u.Command("git", "-C", dir, "fsck", "--strict")).Finish()
		u.Equal("what git fsck says", fsck.Stdout+fsck.Stderr, "")

		// Files are the origin's, wherever the project is.
		u.Write(u.Home+"/notes.md", "Läs *det*\n")
		u.Must("exec", "alice:issue", "create", "--workspace", "research", "--title", "T", "--body-file", "notes.md")
		u.alice("issue update --workspace research --id t --status done")
		comment := u.Command("alicectl", words("exec alice issue comment --workspace research --id t --body-file -")...)
		comment.Stdin = strings.NewReader("piped")
		u.Equal("the comment", u.StartCommand(comment).Finish().Field("comment.markdown"), "piped")
		saved := u.alice("issue show --workspace research --id t --output t.json")
		u.Equal("standard output", saved.Stdout, "")
		u.Contains(u.Read(u.Home+"/t.json"), "Läs *det*", `"done"`, "piped")

		push := "inbox push --workspace research --body B"
		u.Fails(1, "EEXIST", words("exec alice "+push+" --output t.json"), "was not run")
		u.alice("inbox read --id", u.alice(push).Field("entry.id"))
		u.Equal("the entries", u.Must(words("--json exec alice inbox list")...).Field("result.output.entries.#"), "1")
		u.Fails(1, "ENOTFOUND", words("exec alice inbox delete --id none --output new.json"))
		if exists(u.Home + "/new.json") {
			t.Error("a command that failed left its output file")
		}
		u.Lacks(u.Must("history", "--json").Stdout, "research", "exec")
	})
}

func TestStartingChangesNoFileAndAViewerCannot(t *testing.T) {
	u := newUser(t)
	u.Must("up")
	u.alice("workspace create --tag research")
	u.alice("issue create --workspace research --title T")
	entry := u.alice("inbox push --workspace research --body B").Field("entry.id")

	// The file that a killed Runtime leaves is not believed, and does not keep the next from serving.
	guardian, child := u.Process("owner.pid"), u.Process("componentDetail.alice.pid")
	u.Signal(guardian, syscall.SIGKILL)
	u.Signal(child, syscall.SIGKILL)
	u.Fails(1, "ENOENDPOINT", words("exec alice inbox list"), "stale")
	u.Must("up")
	u.Must("down")

	snapshot := func() string { return u.Snapshot(u.DefaultHome("data"), u.DefaultHome("workspaces")) }
	before := snapshot()
	u.Must("up")
	u.Must("restart")
	u.Must("down")
	u.Equal("the files", snapshot(), before)
	u.Lacks(before, "data/config")

	u.Write(u.DefaultHome("data/config/_meta.json"), `{"appVersion":"1","appliedMigrations":[]}`)
	before = snapshot()
	u.Must("up", "--provider", "builtin")
	u.Equal("the title", u.alice("issue list").Field("workspaces.0.issues.0.title"), "T")
	for _, line := range []string{
		"workspace offboard --workspace research", "issue update --workspace research --id t --title U",
		"inbox read --id " + entry,
	} {
		u.Fails(1, "EREADONLY", words("exec alice "+line), "_meta.json")
	}
	u.Equal("the files under a viewer", snapshot(), before)
}

//go:build linux

package interop

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"alicectl/agent/home"
	"alicectl/testenv/testuser"
)

func (w world) alice(line string, more ...string) testuser.Result {
	w.t.Helper()
	return w.Must(append(strings.Fields("exec alice "+line), more...)...)
}

// same compares what two documents list at a path, in any order.
func (w world) same(ours, theirs, path string, length int) {
	w.t.Helper()
	list := func(document string) []string {
		var items []string
		for _, item := range gjson.Get(document, path).Array() {
			canonical, _ := json.Marshal(item.Value())
			items = append(items, string(canonical))
		}
		slices.Sort(items)
		return items
	}
	if a, b := list(ours), list(theirs); len(a) != length || !slices.Equal(a, b) {
		w.t.Fatalf("%s, of which there should be %d:\nours   %v\ntheirs %v", path, length, a, b)
	}
}

const (
	listedWorkspaces = "workspaces.#.{id,tag,dir,createdAt,displayName,description}"
	listedEntries    = "entries.#.{id,ts,readAt,workspaceId,workspaceLabel,body}"
	listedIssues     = "workspaces.#.issues.#.{id,title,status,priority,assignee,when}|@flatten"
)

func TestOpenAliceOpensAHomeThatTheBuiltinRuntimeMade(t *testing.T) {
	w := newWorld(t)
	dir := w.quietHome(w.Home + "/.openalice")
	w.Must("up", "--provider", "builtin")
	research := w.alice("workspace create --tag research --name 研究 --description Earnings")
	for _, line := range []string{
		"workspace create --tag macro", "workspace offboard --workspace macro", "workspace restore --workspace macro",
		"workspace create --tag old", "issue create --workspace old --title Left", "workspace offboard --workspace old --reason Done",
		"issue create --workspace macro --title 2026 --status backlog",
		"issue create --workspace research --id call --title Draft --body Read",
		"issue comment --workspace research --id call --body Noted",
		"inbox push --workspace macro --body Unread",
	} {
		w.alice(line)
	}
	w.alice("issue update --workspace research --id call --status in_progress --priority high --title", `Überprüfung: "NVDA" #1 📈`)
	w.Write(research.Field("workspace.dir")+"/.alice/issues/typed.md", "\uFEFF---\r\ntitle: Typed by hand\r\nmine: [1]\r\n---\r\nText\r\n")
	w.alice("issue update --workspace research --id typed --status done")
	w.alice("inbox read --id", w.alice("inbox push --workspace research --body", "**Read** <b>").Field("entry.id"))
	w.alice("inbox delete --id", w.alice("inbox push --workspace research --body Deleted").Field("entry.id"))
	workspaces := w.alice("workspace list").Stdout
	issues := w.alice("issue list").Stdout
	entries := w.ask("GET", "/api/inbox/history", "")
	w.Must("down")

	w.Must(strings.Fields("create alice-project --yes --name keys --home " + w.Dir + "/keys")...)
	w.Write(w.Dir+"/keys/data/config/ai-provider-manager.json",
		`{"credentials":{"custom-1":{"vendor":"custom","authType":"api-key","apiKey":"sk-dummy","label":"Copied"}}}`)
	w.Must(strings.Fields("project copy-ai-creds --from keys --to default --yes")...)
	h := home.At(dir, w.Env.Get)
	account := `[{"id":"sealed-by-us","label":"Sealed","presetId":"mock-simulator","enabled":false,"guards":[],"presetConfig":{}}]`
	if err := h.WriteSecrets(h.Config("accounts.json"), home.Secrets{Document: json.RawMessage(account), Sealed: true}); err != nil {
		t.Fatal(err)
	}

	w.Must("up")
	w.same(workspaces, w.ask("GET", "/api/workspaces", ""), listedWorkspaces, 2)
	w.same(issues, w.ask("GET", "/api/issues", ""), listedIssues, 3)
	w.same(entries, w.ask("GET", "/api/inbox/history", ""), listedEntries, 2)
	w.want(testuser.Result{Stdout: w.ask("GET", "/api/issues/"+research.Field("workspace.id")+"/call", "")}, "issue.what",
		"Read", "comments.0.markdown", "Noted")
	w.contains(w.ask("GET", "/api/config/credentials", ""), "Copied")
	w.contains(w.ask("GET", "/api/trading/config", ""), "sealed-by-us")

	// And back: what OpenAlice then does, the viewer shows and leaves alone.
	departed := gjson.Get(w.ask("GET", "/api/workspaces/departed", ""), `workspaces.#(tag=="old").id`).Str
	w.ask("POST", "/api/workspaces/departed/"+departed+"/restore", "{}")
	w.ask("POST", "/api/workspaces", `{"tag":"theirs","template":"chat"}`)
	w.ask("POST", "/api/inbox/seed", `{"workspaceId":"`+departed+`","body":"Back","comments":"Back"}`)
	workspaces = w.ask("GET", "/api/workspaces", "")
	issues = w.ask("GET", "/api/issues", "")
	entries = w.ask("GET", "/api/inbox/history", "")
	w.Must("down")
	before := w.Snapshot(dir+"/data", dir+"/workspaces")
	w.Must("up", "--provider", "builtin")
	w.same(w.alice("workspace list").Stdout, workspaces, listedWorkspaces, 4)
	w.same(w.alice("issue list").Stdout, issues, listedIssues, 4)
	w.same(w.ask("GET", "/api/inbox/history", ""), entries, listedEntries, 3)
	w.want(testuser.Result{Stdout: w.ask("GET", "/api/overview", "")}, "problems", "")
	w.Must("down")
	if w.Snapshot(dir+"/data", dir+"/workspaces") != before {
		t.Error("the viewer changed the home")
	}
	w.wantNothingLeft(dir)
}

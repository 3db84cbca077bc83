package builtin_test

import (
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/gateway"
)

func TestInboxRoutesHaveOpenAlicesShapes(t *testing.T) {
	r := newRuntime(t)
	r.want(r.request(200, "GET", "/api/inbox/history", ""), "entries", "[]", "hasMore", "false")
	r.write(r.home.Data("inbox", "entries.jsonl"), `{"id":"old","ts":1,"workspaceId":"a","comments":"first","future":{"n":1.50}}`+"\n")
	seeded := r.request(200, "POST", "/api/inbox/seed", `{"workspaceId":"b","comments":"second","docs":[{"path":"n.md"}]}`)
	r.request(400, "POST", "/api/inbox/seed", `{"workspaceId":"b"}`)
	r.request(400, "POST", "/api/inbox/seed", `{`)
	id := seeded.Get("entry.id").Str

	readAt := r.request(200, "PUT", "/api/inbox/old/read", "").Get("readAt").String()
	r.want(r.request(200, "GET", "/api/inbox/history?limit=1", ""), "entries.#", "1", "entries.0.comments", "second",
		"entries.0.docs.0.path", "n.md", "hasMore", "true")
	r.want(r.request(200, "GET", "/api/inbox/history?before="+id, ""), "entries.0.future", `{"n":1.50}`, "entries.0.readAt",
		readAt, "hasMore", "false")
	r.want(r.request(200, "DELETE", "/api/inbox/old/read", ""), "ok", "true", "readAt", "")
	r.want(r.request(200, "GET", "/api/inbox/history?workspaceId=a", ""), "entries.#.id", `["old"]`, "entries.0.readAt", "")

	r.request(204, "DELETE", "/api/inbox/"+id, "")
	r.want(r.request(404, "DELETE", "/api/inbox/"+id, ""), "error", "not_found")
	r.want(r.request(404, "PUT", "/api/inbox/"+id+"/read", ""), "error", "not_found")
}

func TestOnlyItsOwnPageAndProjectAreAnswered(t *testing.T) {
	r := newRuntime(t)
	const seed = `{"workspaceId":"a","comments":"x"}`
	for _, header := range [][]string{
		{"Host", "elsewhere.test"}, {"Host", "localhost.elsewhere.test"},
		{"Origin", "http://elsewhere.test"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"},
	} {
		r.request(http.StatusForbidden, "GET", "/api/inbox/history", "", header...)
		r.request(http.StatusForbidden, "POST", "/api/inbox/seed", seed, header...)
	}
	r.request(200, "POST", "/api/inbox/seed", seed, "Origin", r.url)
	r.request(200, "POST", "/api/inbox/seed", seed, "Host", "localhost:8080", "Origin", "http://localhost:8080") // as through ssh -L
	r.want(r.run("inbox_list"), "entries.#", "2")

	r.request(http.StatusConflict, "GET", "/cli/project/data/manifest", "")
	r.request(http.StatusConflict, "POST", "/cli/project/data/invoke", `{"tool":"inbox_list"}`, gateway.ProjectHeader, "another")
	r.request(http.StatusNotFound, "GET", "/cli/project/uta/manifest", "", gateway.ProjectHeader, projectID)
	r.request(http.StatusNotFound, "GET", "/cli/nowhere/data/manifest", "", gateway.ProjectHeader, projectID)
}

func TestArgumentsAreCheckedByName(t *testing.T) {
	r := newRuntime(t)
	r.run("workspace_create", "tag", "a")
	for want, call := range map[string][]string{
		`no argument "colour"`:         {"workspace_list", "colour", "red"},
		"--all must be true or false":  {"workspace_list", "all", "yes"},
		"--limit must be a whole":      {"inbox_list", "limit", "0"},
		"--status must be one of":      {"issue_create", "workspace", "a", "title", "T", "status", "later"},
		"--workspace is required":      {"issue_create", "title", "T"},
		"nothing to change":            {"issue_update", "workspace", "a", "id", "t"},
		"over the limit of 64 KiB":     {"issue_create", "workspace", "a", "title", "T", "body", strings.Repeat("x", 64<<10)},
		`no Issue "../../README"`:      {"issue_show", "workspace", "a", "id", "../../README"},
		`no tool "trading_place"`:      {"trading_place"},
		`no Workspace "b"`:             {"inbox_push", "workspace", "b", "body", "x"},
		"already has the tag a":        {"workspace_create", "tag", "a"},
		"a tag is up to 33 lower-case": {"workspace_create", "tag", "../b"},
	} {
		if _, err := r.try(api.Attribution{}, call[0], call[1:]...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got %v", call[0], want, err)
		}
	}
	r.want(r.run("issue_list"), "workspaces.#", "1", "workspaces.0.issues", "[]")
}

func TestAnAssigneeIsSetWithAWarning(t *testing.T) {
	r := newRuntime(t)
	r.run("workspace_create", "tag", "a")
	created := r.run("issue_create", "workspace", "a", "title", "T", "assignee", "@human")
	if !strings.Contains(created.Get("note").Str, "may reset") {
		t.Errorf("no warning in %s", created)
	}
	if _, err := r.try(api.Attribution{}, "issue_update", "workspace", "a", "id", "t", "assignee", "@new-each-run"); fault.CodeOf(err) != api.CodeInvalid {
		t.Errorf("an assignee that needs a schedule: %v", err)
	}
	r.want(r.run("issue_show", "workspace", "a", "id", "t"), "issue.assignee", "@human")
	r.want(r.run("issue_update", "workspace", "a", "id", "t", "assignee", "@unassigned"), "issue.assignee", "@unassigned", "note", "")
}

func TestSimultaneousChangesAreAllKept(t *testing.T) {
	r := newRuntime(t)
	by := api.Attribution{Workspace: r.run("workspace_create", "tag", "a").Get("workspace.id").Str}
	r.run("issue_create", "workspace", "a", "title", "Same")
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			for _, call := range [][]string{
				{"issue_create", "title", "Same"}, {"issue_comment", "id", "same", "body", strconv.Itoa(i)},
				{"inbox_push", "body", "x"},
			} {
				if _, err := r.try(by, call[0], call[1:]...); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	r.want(r.run("issue_show", "workspace", "a", "id", "same"), "comments.#", "8")
	r.want(r.request(200, "GET", "/api/overview", ""), "issues.todo", "9", "inbox.unread", "8", "problems", "")
}

func TestItHoldsTheWritersLocksAndAViewerOnlyOne(t *testing.T) {
	r := newRuntime(t)
	present := func() (found []string) {
		for name, path := range map[string]string{
			"endpoint": r.home.State("cli-endpoint.json"), "runtime": r.home.RuntimeLock(),
			"workspaces": r.home.WorkspacesLock(),
		} {
			if _, err := os.Stat(path); err == nil {
				found = append(found, name)
			}
		}
		slices.Sort(found)
		return found
	}
	for _, stage := range []struct {
		act  func()
		want string
	}{{func() {}, "endpoint runtime workspaces"}, {r.stop, ""}, {r.becomeViewer, "endpoint runtime"}} {
		stage.act()
		if strings.Join(present(), " ") != stage.want {
			t.Fatalf("there is %q, want %q", present(), stage.want)
		}
	}
	r.request(http.StatusForbidden, "POST", "/api/inbox/seed", `{"workspaceId":"a","comments":"x"}`)
	r.request(http.StatusForbidden, "PUT", "/api/inbox/x/read", "")
	r.request(http.StatusForbidden, "DELETE", "/api/inbox/x", "")
}

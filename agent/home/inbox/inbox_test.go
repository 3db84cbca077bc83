package inbox

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inboxWith(t *testing.T, content string) Inbox {
	t.Helper()
	box := Of(home.Home{Dir: t.TempDir()})
	must(t, os.MkdirAll(filepath.Dir(box.entriesFile), 0o700))
	must(t, os.WriteFile(box.entriesFile, []byte(content), 0o600))
	return box
}

func list(t *testing.T, box Inbox, query Query) Page {
	t.Helper()
	page, err := box.List(t.Context(), query)
	must(t, err)
	return page
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Errorf("%s is %.300q, want %.300q", filepath.Base(path), got, want)
	}
}

func TestReadsBothFormsAndNamesBadLines(t *testing.T) {
	recorded, err := os.ReadFile("testdata/entries.jsonl")
	must(t, err)
	box := inboxWith(t, "\uFEFF"+string(recorded)+"not json\n\n"+`{"id":"long","body":"`+strings.Repeat("x", MaxLineSize+chunkSize)+"\"}\n"+
		`{"id":"new","ts":2,"workspaceId":"w","body":"新","fileRevisions":{"a.md":"r"}}`+"\r\n"+`{"id":"torn","bo`)
	page := list(t, box, Query{})
	var got []string
	for _, entry := range page.Entries {
		got = append(got, entry.Body+" "+entry.Docs[0].Path)
	}
	for _, problem := range page.Problems {
		got = append(got, strings.TrimPrefix(problem.Message, box.entriesFile))
	}
	if diff := cmp.Diff([]string{
		"新 a.md", "First note is ready. note.md",
		": line 6 is not an Inbox entry", ": line 4 is over the limit of 1 MiB", ": line 2 is not an Inbox entry",
	}, got); diff != "" {
		t.Error(diff)
	}

	pushed, err := box.Push(Draft{WorkspaceID: "w", Body: "after the torn line"})
	must(t, err)
	if newest := list(t, box, Query{Limit: 1}).Entries[0]; newest.ID != pushed.ID ||
		!strings.Contains(string(newest.Stored), `"comments":"after the torn line"`) {
		t.Errorf("the newest is %s", newest.Stored)
	}
	if counts, err := box.Count(t.Context()); err != nil || counts != (Counts{Entries: 3, Unread: 3}) {
		t.Errorf("%+v, %v", counts, err)
	}
}

func TestPagesCoverEveryEntryOnceWhereverChunksEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var content strings.Builder
	want := map[string][]string{}
	for i := range 300 {
		id, workspace, size := fmt.Sprint("e", i), fmt.Sprint("w", random.IntN(2)), random.IntN(2000)
		if i%100 == 7 {
			size += chunkSize
		}
		fmt.Fprintf(&content, `{"id":%q,"workspaceId":%q,"body":"%s"}`+"\n", id, workspace, strings.Repeat("x", size))
		want[""], want[workspace] = append(want[""], id), append(want[workspace], id)
	}
	box := inboxWith(t, content.String())
	for workspace, ids := range want {
		var got []string
		for query, more := (Query{Limit: 100, WorkspaceID: workspace}), true; more; {
			page := list(t, box, query)
			for _, entry := range page.Entries {
				got, query.Before = append(got, entry.ID), entry.ID
			}
			more = page.HasMore
		}
		slices.Reverse(got)
		if !slices.Equal(got, ids) {
			t.Errorf("Workspace %q: got %v, want %v", workspace, got, ids)
		}
	}
}

func TestChangesKeepWhatTheyDoNotUnderstand(t *testing.T) {
	const first, second, rest = `{"id":"a","body":"1"}` + "\n", `{"id":"b","body":"2"}` + "\r\n", "broken {\"id\":\"b\"}\n" + `{ "id":"c", "x":1.0 }`
	box := inboxWith(t, first+second+rest)
	must(t, os.WriteFile(box.readStateFile, []byte(`{"before":1,"read":{"a":5,"odd":true},"version":1}`), 0o600))
	readAt, err := box.Mark(t.Context(), "b", true)
	must(t, err)
	if entries := list(t, box, Query{}).Entries; entries[0].ReadAt != 0 || entries[1].ReadAt != readAt || entries[2].ReadAt != 5 {
		t.Errorf("%+v", entries)
	}
	must(t, box.Delete(t.Context(), "b"))
	wantFile(t, box.entriesFile, first+rest)
	wantFile(t, box.readStateFile, "{\"before\":1,\"read\":{\n    \"a\": 5,\n    \"odd\": true\n  },\"version\":1}")
	if err := box.Delete(t.Context(), "b"); fault.CodeOf(err) != api.CodeNotFound {
		t.Errorf("a second delete: %v", err)
	}
	must(t, box.Delete(t.Context(), "c"))
	must(t, box.Delete(t.Context(), "a"))
	wantFile(t, box.entriesFile, "broken {\"id\":\"b\"}\n")
}

func TestABadReadStateHidesNoEntryAndIsNotOverwritten(t *testing.T) {
	box := inboxWith(t, `{"id":"a","body":"1"}`+"\n")
	must(t, os.WriteFile(box.readStateFile, []byte(`{"version":1,"read":{"a":5`), 0o600))
	if page := list(t, box, Query{}); len(page.Entries) != 1 || len(page.Problems) != 1 || page.Problems[0].File != box.readStateFile {
		t.Errorf("%+v", page)
	}
	if _, err := box.Mark(t.Context(), "a", true); fault.CodeOf(err) != api.CodeHomeFile {
		t.Errorf("marking: %v", err)
	}
	must(t, os.Truncate(box.entriesFile, MaxFileSize+1))
	if _, err := box.List(t.Context(), Query{}); fault.CodeOf(err) != api.CodeTooLarge || !strings.Contains(err.Error(), box.entriesFile) {
		t.Errorf("past the limit: %v", err)
	}
}

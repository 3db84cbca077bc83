// Package inbox reads and writes a home's Inbox: entries appended to a JSONL
// file, oldest first, and a second file that says which have been read. It is
// read from its end, so that the newest page costs the same however many there are.
package inbox

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/home/statefile"
)

// Limits of the Inbox.
const (
	MaxFileSize      = 1 << 30
	MaxLineSize      = 1 << 20
	MaxBodySize      = 256 << 10
	MaxReadStateSize = 32 << 20
	DefaultPage      = 100
	MaxPage          = 1000
	// maxPageBytes ends a page of long entries early.
	maxPageBytes = 2 << 20
	// maxProblems bounds the bad lines that one page names.
	maxProblems = 20
)

// Inbox is that of one home. Its changes must not run at the same time.
type Inbox struct{ entriesFile, readStateFile string }

// Of is the Inbox of a home. It touches no file.
func Of(h home.Home) Inbox {
	return Inbox{entriesFile: h.Data("inbox", "entries.jsonl"), readStateFile: h.Data("inbox", "read-state.json")}
}

// Entry is one delivery, whether it was written in the older form or the newer.
type Entry struct {
	ID string `json:"id"`
	// Time and ReadAt are in milliseconds since 1970. ReadAt is 0 while the entry is unread.
	Time           int64  `json:"ts"`
	ReadAt         int64  `json:"readAt,omitempty"`
	WorkspaceID    string `json:"workspaceId"`
	WorkspaceLabel string `json:"workspaceLabel,omitempty"`
	Body           string `json:"body"`
	// Docs are files of the Workspace that the entry points to.
	Docs   []Doc           `json:"docs,omitempty"`
	Origin json.RawMessage `json:"origin,omitempty"`
	// Stored is the entry's line, with every member that it has.
	Stored json.RawMessage `json:"-"`
}

// Doc is a file, with its fingerprint at the time of the entry.
type Doc struct {
	Path     string `json:"path"`
	Revision string `json:"revision,omitempty"`
}

// identify is the id of the entry on a line, or "" if there is none. It is far cheaper than parse.
func identify(line []byte) string {
	if !gjson.ValidBytes(line) {
		return ""
	}
	return gjson.GetBytes(line, "id").Str
}

func parse(line []byte) (Entry, bool) {
	var stored struct {
		Entry
		Comments      string            `json:"comments"`
		FileRevisions map[string]string `json:"fileRevisions"`
	}
	// encoding/json would take "ID" too, and the entry could then be listed but never found.
	if json.Unmarshal(line, &stored) != nil || stored.ID == "" || stored.ID != gjson.GetBytes(line, "id").Str {
		return Entry{}, false
	}
	entry := stored.Entry
	entry.Body, entry.ReadAt, entry.Stored = cmp.Or(entry.Body, stored.Comments), 0, slices.Clone(line)
	if len(entry.Docs) == 0 {
		for _, path := range slices.Sorted(maps.Keys(stored.FileRevisions)) {
			entry.Docs = append(entry.Docs, Doc{Path: path, Revision: stored.FileRevisions[path]})
		}
	}
	return entry, true
}

// Query chooses a page.
type Query struct {
	// Limit is DefaultPage for 0, and at most MaxPage.
	Limit int
	// Before is the id of the last entry of the page before.
	Before      string
	WorkspaceID string
}

// Page is some entries, newest first, and the bad lines that lie among them.
type Page struct {
	Entries  []Entry             `json:"entries"`
	HasMore  bool                `json:"hasMore"`
	Problems []statefile.Problem `json:"problems,omitempty"`
}

// List reads one page.
func (box Inbox) List(ctx context.Context, query Query) (Page, error) {
	page := Page{Entries: []Entry{}}
	file, err := box.open()
	if err != nil {
		return page, err
	}
	defer file.Close()
	limit, size, skipping := min(cmp.Or(max(query.Limit, 0), DefaultPage), MaxPage), 0, query.Before != ""
	for line := range file.backward(ctx) {
		if skipping {
			skipping = gjson.GetBytes(line.text, "id").Str != query.Before
			continue
		}
		if query.WorkspaceID != "" && identify(line.text) != "" && gjson.GetBytes(line.text, "workspaceId").Str != query.WorkspaceID {
			continue
		}
		entry, valid := parse(line.text)
		if !valid {
			if len(page.Problems) < maxProblems {
				page.Problems = append(page.Problems, file.problem(line))
			}
			continue
		}
		if page.HasMore = len(page.Entries) == limit || size >= maxPageBytes; page.HasMore {
			break
		}
		page.Entries, size = append(page.Entries, entry), size+len(line.text)
	}
	if skipping && file.err == nil {
		return page, fault.Errorf(api.CodeNotFound, "there is no Inbox entry %q to list the entries before", query.Before).
			WithHint("it may have been deleted; name the entry above it")
	}
	if err := box.addReadTimes(page.Entries); err != nil {
		page.Problems = append(page.Problems, statefile.ProblemOf(box.readStateFile, err))
	}
	return page, file.err
}

// Counts sum up an Inbox.
type Counts struct {
	Entries int `json:"entries"`
	Unread  int `json:"unread"`
}

// Count reads the whole Inbox. If it cannot tell which entries are read, it says so and counts them all as unread.
func (box Inbox) Count(ctx context.Context) (Counts, error) {
	var counts Counts
	file, err := box.open()
	if err != nil {
		return counts, err
	}
	defer file.Close()
	state, stateErr := box.readState()
	read := map[string]bool{}
	for id := range state.times {
		read[id] = true
	}
	for line := range file.backward(ctx) {
		if id := identify(line.text); id != "" {
			counts.Entries++
			if !read[id] {
				counts.Unread++
			}
		}
	}
	return counts, cmp.Or(file.err, stateErr)
}

// find is the newest line that holds the entry, without its text.
func (f *entriesFile) find(ctx context.Context, id string) (line, error) {
	for line := range f.backward(ctx) {
		if id != "" && gjson.GetBytes(line.text, "id").Str == id && identify(line.text) == id {
			line.text = nil
			return line, nil
		}
	}
	if f.err != nil {
		return line{}, f.err
	}
	return line{}, fault.Errorf(api.CodeNotFound, "there is no Inbox entry %q", id)
}

// Package inbox reads and marks the Inbox of the selected project, by OpenAlice's own routes.
package inbox

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/tunnel"
)

const (
	requestTimeout   = 15 * time.Second
	maxResponseBytes = 16 << 20
)

// Page is the newest entries, newest first.
type Page struct {
	Entries []Entry `json:"entries"`
	HasMore bool    `json:"hasMore"`
}

// Entry is one delivery. Its times are in milliseconds since 1970, and ReadAt is 0 while it is unread.
type Entry struct {
	ID             string `json:"id"`
	Time           int64  `json:"ts"`
	ReadAt         int64  `json:"readAt"`
	WorkspaceID    string `json:"workspaceId"`
	WorkspaceLabel string `json:"workspaceLabel"`
	Body           string `json:"body"`
	// Comments and Docs are the content of an entry in the older form.
	Comments string `json:"comments"`
	Docs     []struct {
		Path string `json:"path"`
	} `json:"docs"`
}

// Workspace names where the entry came from.
func (e Entry) Workspace() string { return cmp.Or(e.WorkspaceLabel, e.WorkspaceID) }

// Text is the entry's Markdown, and then the files that it points to.
func (e Entry) Text() string {
	text := cmp.Or(e.Body, e.Comments)
	for _, doc := range e.Docs {
		text += "\n- " + doc.Path
	}
	return text
}

// Unread counts the entries that have not been read.
func (p Page) Unread() (count int) {
	for _, entry := range p.Entries {
		if entry.ReadAt == 0 {
			count++
		}
	}
	return count
}

// Inbox is the Inbox of one pinned target. Once another target is selected, its requests fail.
type Inbox struct {
	Controller *tunnel.Controller
	Target     origin.Target
}

// Newest reads the newest fifty entries.
func (i Inbox) Newest(ctx context.Context) (page Page, err error) {
	err = i.request(ctx, http.MethodGet, "/api/inbox/history?limit=50", &page)
	return page, err
}

// Mark makes an entry read or unread, and returns its new ReadAt.
func (i Inbox) Mark(ctx context.Context, id string, read bool) (int64, error) {
	method := http.MethodDelete
	if read {
		method = http.MethodPut
	}
	var marked Entry
	err := i.request(ctx, method, "/api/inbox/"+url.PathEscape(id)+"/read", &marked)
	return marked.ReadAt, err
}

func (i Inbox) request(ctx context.Context, method, path string, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	forward, err := i.Controller.Forward()
	if err != nil {
		return err
	}
	if forward.Attachment().Target.Hash() != i.Target.Hash() {
		return fault.Errorf(tunnel.CodeNoTarget, "cannot read the Inbox: %s is no longer connected", i.Target.Pair())
	}
	route, err := forward.Enter(ctx)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://"+route.Authority()+path, nil)
	if err != nil {
		return err
	}
	response, err := route.RoundTrip(request)
	if err != nil {
		return fault.Wrap(err, "cannot reach the Inbox")
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		failure := fault.Errorf(fault.CodeInvalidResponse, "the Runtime answered an Inbox request with status %d", response.StatusCode)
		switch response.StatusCode {
		case http.StatusNotFound:
			return failure.WithHint("the entry may be gone, or this Runtime may have no Inbox")
		case http.StatusUnauthorized, http.StatusForbidden:
			return failure.WithHint("this Runtime asks for a login; read the Inbox in its Web UI")
		default:
			return failure
		}
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxResponseBytes)).Decode(answer); err != nil {
		return fault.Errorf(fault.CodeInvalidResponse, "cannot read the Runtime's answer to an Inbox request: %w", err).
			WithHint("this Runtime may have no Inbox")
	}
	return nil
}

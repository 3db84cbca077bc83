package relay

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/origin/tunnel"
)

// noticeTag is added to a project's pages. Its script tells of an outage, and reloads the page after one.
const noticeTag = `<script type="module" async src="` + ownPrefix + `notice.js"></script>`

// isTabsPage reports whether an answer is a page that a browser will show in a tab. A file from the API is the user's own, and is none.
func isTabsPage(response *http.Response) bool {
	request, header := response.Request, response.Header
	if request.Method != http.MethodGet || request.Header.Get("Sec-Fetch-Dest") != "document" || strings.HasPrefix(request.URL.Path, "/api/") {
		return false
	}
	return response.StatusCode == http.StatusOK && isHTML(header) && header.Get("Content-Disposition") == ""
}

// addNotice appends the tag to a tab's page. At the end it delays nothing, and needs no parsing.
func addNotice(response *http.Response) {
	header := response.Header
	if !isTabsPage(response) || header.Get("Content-Encoding") != "" {
		return
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(response.Body, strings.NewReader(noticeTag)), response.Body}
	if response.ContentLength >= 0 {
		response.ContentLength += int64(len(noticeTag))
		header.Set("Content-Length", strconv.FormatInt(response.ContentLength, 10))
	}
}

// failures counts the requests of a project's pages that the relay could not pass.
type failures struct {
	// all tells a page that it may be showing an error, which a reload would clear.
	all atomic.Int64
	// unanswered counts changes that may have taken effect. A reload would hide their errors from the user.
	unanswered atomic.Int64
}

func (f *failures) count(r *http.Request, cause *fault.Error) {
	if r.Header.Get("Sec-Fetch-Dest") == "" || r.Context().Err() != nil {
		return
	}
	switch {
	case cause.Code != tunnel.CodeNotRepeated:
		f.all.Add(1)
	case r.Method != http.MethodGet:
		f.unanswered.Add(1)
	}
}

// tabState is what the outage page and the notice draw.
type tabState struct {
	Serving bool   `json:"serving"`
	Project string `json:"project"`
	Machine string `json:"machine"`
	Cause   string `json:"cause,omitempty"`
	Hint    string `json:"hint,omitempty"`
	// Barred says that the outage is not expected to pass by itself.
	Barred bool      `json:"barred"`
	Since  time.Time `json:"since,omitzero"`
	// Outlook says what happens next.
	Outlook string `json:"outlook,omitempty"`

	// Run is known only to this run of the relay. A page does not load itself from another, which may be a stranger who took the port.
	Run string `json:"run"`
	// Epoch changes when a page's request has failed, and with each selection.
	Epoch      string `json:"epoch"`
	Unanswered int64  `json:"unanswered"`
}

// serveState also asks for a redial, since somebody is waiting.
func (g *gate) serveState(w http.ResponseWriter) {
	now := g.forward.Attachment()
	state := tabState{
		Serving: now.Issue == nil, Project: projectName(&now), Machine: now.Target.Machine.Label, Since: now.Since,
		Run: g.token.derive("run"), Epoch: secret(g.forward.Secret()).derive("epoch") + "-" + strconv.FormatInt(g.failures.all.Load(), 10),
		Unanswered: g.failures.unanswered.Load(),
	}
	if now.Issue != nil {
		g.forward.Nudge()
		state.Cause, state.Hint, state.Barred = now.Issue.Message, now.Issue.Hint, now.NeedsRepair()
		state.Outlook = "The relay keeps trying, and this page comes back by itself."
		if state.Barred {
			state.Outlook = "Once that is fixed, Reconnect on the dashboard tries again at once."
		}
	}
	writeJSON(w, http.StatusOK, state)
}

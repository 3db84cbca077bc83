package builtin

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/builtin/commands"
	"alicectl/agent/home/inbox"
	"alicectl/agent/home/statefile"
	"alicectl/registry/jsontree"
)

// routeInbox serves OpenAlice's routes for the Inbox, in its shapes.
func (s site) routeInbox(routes *http.ServeMux) {
	mark := func(read bool) http.Handler {
		return jsonHandler(func(r *http.Request) (commands.Marked, error) {
			marked, err := s.service.Mark(r.Context(), r.PathValue("id"), read)
			return marked, withOpenAliceMessage(err)
		})
	}
	routes.Handle("GET /api/inbox/history", jsonHandler(s.history))
	routes.Handle("POST /api/inbox/seed", jsonHandler(s.seed))
	routes.Handle("PUT /api/inbox/{id}/read", mark(true))
	routes.Handle("DELETE /api/inbox/{id}/read", mark(false))
	routes.HandleFunc("DELETE /api/inbox/{id}", func(w http.ResponseWriter, r *http.Request) {
		if _, err := s.service.Delete(r.Context(), r.PathValue("id")); err != nil {
			writeError(w, withOpenAliceMessage(err))
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
}

// withOpenAliceMessage gives a missing entry the exact message that OpenAlice's clients compare with.
func withOpenAliceMessage(err error) error {
	if fault.CodeOf(err) == api.CodeNotFound {
		return fault.Errorf(api.CodeNotFound, "not_found")
	}
	return err
}

// historyPage has each entry as it is stored, with readAt.
type historyPage struct {
	Entries  []*jsontree.Node    `json:"entries"`
	HasMore  bool                `json:"hasMore"`
	Problems []statefile.Problem `json:"problems,omitempty"`
}

func (s site) history(r *http.Request) (historyPage, error) {
	query := r.URL.Query()
	limit, _ := strconv.Atoi(query.Get("limit")) // an invalid limit means the default
	page, err := s.service.History(r.Context(),
		inbox.Query{Limit: limit, Before: query.Get("before"), WorkspaceID: query.Get("workspaceId")})
	if fault.CodeOf(err) == api.CodeNotFound { // OpenAlice's clients expect an empty page after an entry that is gone
		return historyPage{Entries: []*jsontree.Node{}}, nil
	}
	if err != nil {
		return historyPage{}, err
	}
	history := historyPage{Entries: make([]*jsontree.Node, len(page.Entries)), HasMore: page.HasMore, Problems: page.Problems}
	for i, entry := range page.Entries {
		history.Entries[i] = jsontree.FromJSON(entry.Stored)
		if entry.ReadAt != 0 {
			history.Entries[i].Set("readAt", jsontree.Int(entry.ReadAt))
		}
	}
	return history, nil
}

type seeded struct {
	Entry json.RawMessage `json:"entry"`
}

func (s site) seed(r *http.Request) (seeded, error) {
	given, err := readJSON[struct {
		inbox.Draft
		Comments string `json:"comments"`
	}](r)
	if err != nil {
		return seeded{}, err
	}
	given.Body = cmp.Or(given.Body, given.Comments)
	entry, err := s.service.Seed(r.Context(), given.Draft)
	return seeded{entry.Stored}, err
}

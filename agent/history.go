package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/agent/journal"
)

// handleChange serves a change through the journal, which lists it by its subject and outcome.
func handleChange[Params, Result any](a *Agent, method api.Method[Params, Result], handler api.Handler[Params, Result],
	subject func(context.Context, Params) api.Subject, outcome func(Result) string,
) {
	getenv := a.machine.Environ.Get
	ledger := func(
		ctx context.Context, request api.Request, params Params, watch api.Watcher, do func(api.Watcher) (json.RawMessage, error),
	) (json.RawMessage, error) {
		return a.journal.Once(ctx, journal.Task{
			Setting: fmt.Sprint(getenv("OPENALICE_HOME"), "\x00", getenv("OPENALICE_PROJECT"), "\x00", getenv("OPENALICE_INSTANCE")),
			Request: request, Subject: subject(ctx, params), Do: do,
			Outcome: func(raw json.RawMessage) string {
				var result Result
				_ = json.Unmarshal(raw, &result) // it has just been marshalled from one
				return outcome(result)
			},
		}, watch)
	}
	api.HandleChange(&a.server, method, ledger, handler)
}

// subject names the selected project as well as it can: a change that fails is in the history too.
func (a *Agent) subject(ctx context.Context, selection api.Selection, action string) api.Subject {
	launch, _ := a.registry.Resolve(ctx, selection, api.Overrides{})
	return api.Subject{Action: action, Project: cmp.Or(launch.Key.Value, selection.Project), Home: cmp.Or(launch.Home.Value, selection.Home)}
}

func (a *Agent) history(ctx context.Context, params api.HistoryParams, _ api.Watcher) ([]api.HistoryEntry, error) {
	var project api.Subject
	if params.Selection != nil {
		project = a.subject(ctx, *params.Selection, "")
	}
	limit := min(cmp.Or(max(params.Limit, 0), api.DefaultHistoryLimit), api.MaxHistoryLimit)
	return a.journal.History(ctx, limit, func(change api.HistoryEntry) bool {
		// A project that has been removed is still known by its key.
		ofProject := params.Selection == nil || home.SameDir(change.Home, project.Home) || (project.Home == "" && change.Project == project.Project)
		return ofProject && (params.OperationID == "" || change.OperationID == params.OperationID)
	})
}

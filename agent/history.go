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
		// Even a hash of a passphrase would let it be guessed.
		if secret, ok := any(params).(interface{ WithoutSecrets() Params }); ok {
			request.Params, _ = json.Marshal(secret.WithoutSecrets()) // it has just been unmarshalled
		}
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
	limit := api.DefaultHistoryLimit
	if params.Limit > 0 {
		limit = min(params.Limit, api.MaxHistoryLimit)
	} else if !params.Since.IsZero() {
		limit = api.MaxHistoryLimit
	}
	keep := func(entry api.HistoryEntry) bool {
		// A project that has been removed is still known by its key.
		ofProject := params.Selection == nil || home.SameDir(entry.Home, project.Home) || (project.Home == "" && entry.Project == project.Project)
		isOld := entry.AcceptedAt.Before(params.Since) && entry.FinishedAt.Before(params.Since) && entry.State != api.ChangeRunning
		return ofProject && !isOld && (params.OperationID == "" || entry.OperationID == params.OperationID)
	}
	return a.journal.History(ctx, limit, keep, a.unrecordedEvents(ctx, params.Selection)...)
}

// unrecordedEvents are those of the selected project or, with nil, of every project.
func (a *Agent) unrecordedEvents(ctx context.Context, selected *api.Selection) []api.HistoryEntry {
	var selections []api.Selection
	if selected != nil {
		selections = append(selections, *selected)
	} else {
		projects, _ := a.registry.Projects(ctx) // a broken configuration must not hide the journal
		for _, project := range projects {
			selections = append(selections, project.Selection())
		}
	}
	var events []api.HistoryEntry
	for _, selection := range selections {
		if launch, err := a.registry.Resolve(ctx, selection, api.Overrides{}); err == nil {
			events = append(events, a.machine.Runtime(ctx, launch, nil).UnrecordedEvents(ctx)...)
		}
	}
	return events
}

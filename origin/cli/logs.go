package cli

import (
	"context"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/format"
)

func (a *app) logsCommand() *ffcli.Command {
	var query api.LogQuery
	var follow bool
	flags := a.flagSet().selectors().all().json().
		number(&query.Lines, "lines", api.MaxLogLines, "show this `NUMBER` of the last lines (default 200, or 5000 with --since)").
		since(&query.Since, "lines").
		toggle(&follow, "follow", "go on showing lines as they are written (-f)").toggle(&follow, "f", "").
		text(&query.Grep, "grep", "keep the lines that match this `PATTERN`, a regular expression").
		text(&query.Component, "component", "keep the lines of the component with this `NAME`")
	choice(flags, &query.Level, "level", "keep the lines at least as grave as",
		api.LevelDebug, api.LevelInfo, api.LevelWarn, api.LevelError)
	return a.define(spec{
		name: "logs", summary: "Show a project's log, with secrets masked",
		details: `Show the end of a project's log. Secrets are masked on its machine, before any
line leaves it; lines may still say much about your trading.

Many lines have no time. --since keeps such a line unless a later line proves
it older, and says how many it kept.

Following goes on through rotations, restarts and lost links. With --json it
prints one object for each line.`,
		examples: []string{
			"logs", "logs -f --level warn", "logs --since 12h --level error",
			"--machine box logs --project lab --grep 'order|fill'", "logs --all -f",
		},
		flags: flags,
		run: func(ctx context.Context, _ []string) error {
			switch err := query.Check(); {
			case err != nil:
				return err
			case a.flags.all:
				return a.logsOfAll(ctx, query, follow)
			case follow:
				return a.onTarget(ctx, func() error {
					return a.origin.FollowLogs(ctx, a.target, query, func(event api.Event) { a.drawLogEvent(a.target, event) })
				})
			default:
				return a.onTarget(ctx, func() error { return a.logs(ctx, query) })
			}
		},
	})
}

func (a *app) logs(ctx context.Context, query api.LogQuery) error {
	logs, err := a.origin.Logs(ctx, a.target, query, a.watch)
	if err != nil {
		return err
	}
	if a.flags.json {
		return emit(a, struct {
			Logs api.Logs `json:"logs"`
			about
		}{logs, a.about(a.target.Selection.Project)})
	}
	a.printf("OpenAlice Runtime logs: %s from %s of %s",
		format.Count(len(logs.Entries), "line"), format.Count(len(logs.Files), "file"), logs.Home)
	a.drawLines(a.target, logs.Entries, logs.Warnings)
	if logs.Truncated {
		a.printf("(earlier lines are not shown)")
	}
	return nil
}

// drawLines writes lines as text, each under its target's name if there are several targets.
func (a *app) drawLines(target origin.Target, entries []api.LogEntry, warnings []string) {
	prefix := a.prefixOf(target)
	for _, text := range warnings {
		a.explain("warning: "+prefix, warning{Message: text}, nil)
	}
	for _, entry := range entries {
		a.printf("%s%s", prefix, entry.Text)
	}
}

func (a *app) prefixOf(target origin.Target) string {
	if !a.flags.all {
		return ""
	}
	return target.Name() + " | "
}

// followedLine is one line of logs --follow --json: an entry, or a warning.
type followedLine struct {
	jsonTarget
	*api.LogEntry
	Warning string `json:"warning,omitempty"`
}

func (a *app) drawLogEvent(target origin.Target, event api.Event) {
	var batch api.LogBatch
	switch {
	case event.Log != nil:
		batch = *event.Log
		a.clearProgress()
	case event.Kind == api.EventNotice:
		batch.Warnings = []string{event.Text}
	case !a.flags.all:
		a.watch(event)
	}
	if !a.flags.json {
		a.drawLines(target, batch.Entries, batch.Warnings)
		return
	}
	from := targetJSON(target)
	for _, text := range batch.Warnings {
		_ = writeJSON(a, a.stdout, followedLine{jsonTarget: from, Warning: text}) // strings always encode
	}
	for _, entry := range batch.Entries {
		_ = writeJSON(a, a.stdout, followedLine{jsonTarget: from, LogEntry: &entry})
	}
}

func (a *app) logsOfAll(ctx context.Context, query api.LogQuery, follow bool) error {
	machines, err := a.fleet(ctx)
	if err != nil {
		return err
	}
	if follow {
		a.origin.FollowAllLogs(ctx, machines, query, a.drawLogEvent)
		if ctx.Err() == nil {
			return fault.Errorf(fault.CodeFleet, "no log is left that can be followed")
		}
		return nil
	}
	all, err := a.origin.AllLogs(ctx, machines, query)
	if err != nil {
		return err
	}
	type row struct {
		jsonTarget
		Logs  *api.Logs  `json:"logs"`
		Error *jsonError `json:"error,omitempty"`
	}
	rows := []row{}
	for _, one := range all {
		listed := row{jsonTarget: targetJSON(one.Target), Error: a.describeError(one.Issue, one.Target)}
		switch {
		case a.flags.json && one.Issue == nil:
			listed.Logs = &one.Logs
			fallthrough
		case a.flags.json:
			rows = append(rows, listed)
		case one.Issue != nil:
			a.explainAbout(one.Target, one.Issue)
		default:
			a.drawLines(one.Target, one.Logs.Entries, one.Logs.Warnings)
		}
	}
	if !a.flags.json {
		return nil
	}
	return emit(a, struct {
		Targets []row `json:"targets"`
	}{rows})
}

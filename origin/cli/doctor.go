package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"
	"golang.org/x/term"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/probe/format"
	"alicectl/probe/health"
)

func (a *app) doctorCommand() *ffcli.Command {
	var wait time.Duration
	var verbose bool
	return a.define(spec{
		name: "doctor", summary: "Find out what is wrong with a project",
		details: `Check a project, its home, its machine and the way there, and say what to do
about each finding. Nothing is changed or uploaded, and no credential is shown.
The exit status is 1 if any check fails.

On a terminal, the checks that passed are only counted.`,
		examples: []string{"doctor", "doctor box/lab --verbose", "doctor --all"},
		flags: a.flagSet().selectors().all().json().wait(&wait, api.DefaultStatusWait, "for the Runtime to answer").
			toggle(&verbose, "verbose", "show every check (-v)").toggle(&verbose, "v", ""),
		run: func(ctx context.Context, _ []string) error {
			examine := a.doctor
			if a.flags.all {
				examine = a.doctorOfAll
			}
			reports, err := examine(ctx, wait, verbose)
			if err == nil && slices.ContainsFunc(reports, func(r origin.Report) bool { return r.Count(api.Fail) > 0 }) {
				return exitStatus(1)
			}
			return err
		},
	})
}

// jsonReport is OpenAlice's report, with what could not be checked counted apart.
type jsonReport struct {
	SchemaVersion int    `json:"schemaVersion"`
	Overall       string `json:"overall"`
	Summary       struct {
		Passed     int `json:"passed"`
		Warnings   int `json:"warnings"`
		Failures   int `json:"failures"`
		Unverified int `json:"unverified"`
	} `json:"summary"`
	CLI struct {
		ProductVersion  string    `json:"productVersion"`
		Installed       bool      `json:"installed"`
		ContentIdentity *string   `json:"contentIdentity"`
		InstallSource   *api.None `json:"installSource"`
	} `json:"cli"`
	Runtime *api.Status `json:"runtime"`
	Checks  []jsonCheck `json:"checks"`
}

type jsonCheck struct {
	ID          string      `json:"id"`
	Status      api.Verdict `json:"status"`
	Summary     string      `json:"summary"`
	Detail      string      `json:"detail,omitempty"`
	Hint        string      `json:"hint,omitempty"`
	NextActions []string    `json:"nextActions,omitempty"`
}

func (a *app) describeReport(report origin.Report) jsonReport {
	out := jsonReport{SchemaVersion: 1, Overall: report.Overall(), Runtime: report.Status}
	out.Summary.Passed, out.Summary.Warnings = report.Count(api.Pass), report.Count(api.Warn)
	out.Summary.Failures, out.Summary.Unverified = report.Count(api.Fail), report.Count(api.Unverified)
	out.CLI.ProductVersion = a.Build.Version
	out.CLI.Installed = a.Build.Identity != ""
	out.CLI.ContentIdentity = orNull(a.Build.Identity)
	for _, check := range report.Checks {
		out.Checks = append(out.Checks, jsonCheck{
			ID: check.ID, Status: check.Status, Summary: check.Summary, Detail: check.Detail,
			Hint: check.Hint, NextActions: a.commandsFor(check.Next, report.Target),
		})
	}
	return out
}

// nextActions are those of all the checks, each once.
func (r jsonReport) nextActions() []string {
	next := []string{}
	for _, check := range r.Checks {
		for _, command := range check.NextActions {
			if !slices.Contains(next, command) {
				next = append(next, command)
			}
		}
	}
	return next
}

func (a *app) doctor(ctx context.Context, wait time.Duration, verbose bool) ([]origin.Report, error) {
	report, err := a.origin.Doctor(ctx, a.flags.selectors(), wait, a.watch)
	a.target = report.Target
	if err != nil {
		return nil, err
	}
	described, project := a.describeReport(report), report.Target.Selection.Project
	if report.Status != nil {
		project = report.Status.AliceProject.Key
	}
	if a.flags.json {
		about := a.about(project)
		about.NextActions = described.nextActions()
		return []origin.Report{report}, emit(a, doctorResult{described, about})
	}
	sum := described.Summary
	a.field("OpenAlice Doctor", described.Overall)
	if project != "" {
		a.field("Project", report.Target.Machine.Selector()+"/"+project)
	}
	if report.Status != nil {
		a.field("Guard", health.GuardOf(*report.Status).String())
	}
	a.printf("%d passed, %s, %s, %d unverified",
		sum.Passed, format.Count(sum.Warnings, "warning"), format.Count(sum.Failures, "failure"), sum.Unverified)
	shown := described.Checks
	if !verbose && term.IsTerminal(int(a.Stdout.Fd())) {
		shown = slices.DeleteFunc(shown, func(check jsonCheck) bool { return check.Status == api.Pass })
	}
	if len(shown) > 0 {
		a.printf("")
	}
	for _, check := range shown {
		a.drawCheck(check)
	}
	return []origin.Report{report}, nil
}

type doctorResult struct {
	Doctor jsonReport `json:"doctor"`
	about
}

func (a *app) drawCheck(check jsonCheck) {
	a.printf("[%s] %s: %s", strings.ToUpper(string(check.Status)), check.ID, check.Summary)
	if check.Detail != "" {
		a.printf("       %s", check.Detail)
	}
	a.field("       hint", check.Hint)
	for _, command := range check.NextActions {
		a.printf("       try:  %s", command)
	}
}

func (a *app) doctorOfAll(ctx context.Context, wait time.Duration, verbose bool) ([]origin.Report, error) {
	machines, err := a.fleet(ctx)
	if err != nil {
		return nil, err
	}
	a.watch(api.Event{Kind: api.EventStage, Text: "examining " + format.Count(len(machines), "machine")})
	reports, err := a.origin.DoctorAll(ctx, machines, wait)
	if err != nil {
		return nil, err
	}
	results, rows := []doctorResult{}, [][]string{{"MACHINE", "PROJECT", "RUNTIME", "GUARD", "OVERALL", "PASS", "WARN", "FAIL", "UNVERIFIED"}}
	for _, report := range reports {
		described, state, guard := a.describeReport(report), health.Unknown, health.Guard{}
		if report.Status != nil {
			state, guard = fleet.RuntimeState(*report.Status), health.GuardOf(*report.Status)
		}
		results = append(results, doctorResult{described, about{Target: targetJSON(report.Target), NextActions: described.nextActions()}})
		sum := described.Summary
		rows = append(rows, []string{
			report.Target.Machine.Selector(), cmp.Or(report.Target.Selection.Project, "-"), state.Word(), guard.Word(), described.Overall,
			strconv.Itoa(sum.Passed), strconv.Itoa(sum.Warnings), strconv.Itoa(sum.Failures), strconv.Itoa(sum.Unverified),
		})
	}
	if a.flags.json {
		return reports, emit(a, struct {
			Overall string         `json:"overall"`
			Targets []doctorResult `json:"targets"`
		}{origin.OverallOf(reports), results})
	}
	a.field("OpenAlice Doctor", origin.OverallOf(reports))
	a.printf("")
	a.table(rows)
	for i, result := range results {
		if result.Doctor.Summary.Failures > 0 || verbose {
			a.printf("")
			a.printf("%s:", reports[i].Target.Name())
		}
		for _, check := range result.Doctor.Checks {
			if check.Status == api.Fail || verbose {
				a.drawCheck(check)
			}
		}
	}
	return reports, nil
}

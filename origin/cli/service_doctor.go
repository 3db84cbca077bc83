package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/probe/format"
)

func (a *app) serviceDoctorCommand() *ffcli.Command {
	var path string
	var wait time.Duration
	return a.define(spec{
		name: "doctor", summary: "Say whether a project survives a crash, a logout and a reboot",
		details: `Find a project's service definitions, whoever wrote them, read them as their
manager does, and ask the machine what is true now. Nothing is changed or
uploaded. The exit status is 1 if a finding is critical, or a project could not
be audited.`,
		examples: []string{"service doctor", "service doctor --all", "service doctor --service-path /etc/systemd/system/alice.service"},
		flags: a.flagSet().selectors().all().json().wait(&wait, api.DefaultStatusWait, "for the Runtime to answer").
			text(&path, "service-path", "audit this `FILE`, and look for no other"),
		run: func(ctx context.Context, _ []string) error {
			switch {
			case a.flags.all && path != "":
				return a.usage("--service-path is for one project, not --all")
			case a.flags.all:
				return a.auditOfAll(ctx, wait)
			}
			return a.onTarget(ctx, func() error { return a.auditOfTarget(ctx, path, wait) })
		},
	})
}

type jsonFinding struct {
	Code        string       `json:"code"`
	Severity    api.Severity `json:"severity"`
	Summary     string       `json:"summary"`
	Path        string       `json:"path,omitempty"`
	Hint        string       `json:"hint,omitempty"`
	NextActions []string     `json:"nextActions,omitempty"`
}

type auditResult struct {
	Target   jsonTarget    `json:"target"`
	Home     string        `json:"home,omitempty"`
	Services []api.Service `json:"services,omitzero"`
	Findings []jsonFinding `json:"findings,omitzero"`
	Survives api.Survival  `json:"survives,omitzero"`
	Error    *jsonError    `json:"error,omitempty"`
}

func (a *app) describeAudit(found origin.TargetAudit) auditResult {
	audit := found.Audit
	result := auditResult{
		Target: targetJSON(found.Target), Home: audit.Home, Services: audit.Services, Survives: audit.Survives,
		Error: a.describeError(found.Issue, found.Target),
	}
	result.Target.Project = cmp.Or(audit.Project, result.Target.Project)
	for _, f := range audit.Findings {
		next := a.commandsFor(f.Next, found.Target)
		result.Findings = append(result.Findings, jsonFinding{f.Code, f.Severity, f.Summary, f.Path, f.Hint, next})
	}
	return result
}

func (a *app) auditOfTarget(ctx context.Context, path string, wait time.Duration) error {
	audit, err := a.origin.AuditService(ctx, a.target, path, wait, a.watch)
	switch {
	case err != nil:
	case a.flags.json:
		err = emit(a, a.describeAudit(origin.TargetAudit{Target: a.target, Audit: audit}))
	default:
		a.field("Project", a.target.Machine.Selector()+"/"+audit.Project)
		a.field("Home", audit.Home)
		for _, service := range audit.Services {
			a.field("Service", service.String()+", in "+service.Path)
		}
		a.printf("")
		a.drawFindings(audit, a.target, func(api.Finding) bool { return true })
		a.drawSurvival(audit.Survives)
	}
	if err == nil && audit.Has(api.SeverityCritical) {
		return exitStatus(1)
	}
	return err
}

// drawFindings ends with an empty line, if it draws any.
func (a *app) drawFindings(audit api.ServiceAudit, target origin.Target, wanted func(api.Finding) bool) {
	for _, f := range audit.Findings {
		if wanted(f) {
			check := jsonCheck{
				ID: f.Code, Status: api.Verdict(f.Severity), Summary: f.Summary, Hint: f.Hint, NextActions: a.commandsFor(f.Next, target),
			}
			if len(audit.Services) > 1 && f.Path != "" {
				check.Detail = "in " + f.Path
			}
			a.drawCheck(check)
		}
	}
	if slices.ContainsFunc(audit.Findings, wanted) {
		a.printf("")
	}
}

func (a *app) drawSurvival(survives api.Survival) {
	draw := func(event string, answer api.Answer) {
		a.field("Survives a "+event, strings.TrimSuffix(answer.Answer+", because "+answer.Because, ", because "))
	}
	draw("crash", survives.Crash)
	draw("logout", survives.Logout)
	draw("reboot", survives.Reboot)
}

func (a *app) auditOfAll(ctx context.Context, wait time.Duration) error {
	machines, err := a.fleet(ctx)
	if err != nil {
		return err
	}
	a.watch(api.Event{Kind: api.EventStage, Text: "auditing " + format.Count(len(machines), "machine")})
	audits, err := a.origin.AuditServices(ctx, machines, wait)
	if err != nil {
		return err
	}
	if a.flags.json {
		results := []auditResult{}
		for _, found := range audits {
			results = append(results, a.describeAudit(found))
		}
		err = emit(a, struct {
			Targets []auditResult `json:"targets"`
		}{results})
	} else {
		a.drawAudits(audits)
	}
	if err == nil && slices.ContainsFunc(audits, isTroubled) {
		return exitStatus(1)
	}
	return err
}

func isTroubled(found origin.TargetAudit) bool {
	return found.Issue != nil || found.Audit.Has(api.SeverityCritical)
}

// drawAudits lists what is critical first, so that the answers come last.
func (a *app) drawAudits(audits []origin.TargetAudit) {
	rows := [][]string{{"MACHINE", "PROJECT", "CRASH", "LOGOUT", "REBOOT", "BECAUSE"}}
	for _, found := range audits {
		survives := found.Audit.Survives
		because := cmp.Or(survives.Crash.Because, survives.Logout.Because, survives.Reboot.Because)
		if found.Issue != nil {
			because = found.Issue.Message
		} else if isTroubled(found) {
			a.printf("%s:", found.Target.Name())
			a.drawFindings(found.Audit, found.Target, func(f api.Finding) bool { return f.Severity == api.SeverityCritical })
		}
		rows = append(rows, []string{
			found.Target.Machine.Selector(), cmp.Or(found.Target.Selection.Project, "-"),
			cmp.Or(survives.Crash.Answer, api.Unknown), cmp.Or(survives.Logout.Answer, api.Unknown),
			cmp.Or(survives.Reboot.Answer, api.Unknown), because,
		})
	}
	a.table(rows)
}

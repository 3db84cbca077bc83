// Package audit says whether a project will survive a crash, a logout and a
// reboot. It gathers evidence first, and then judges it by a pure function. A
// probe that fails gives an unverified finding, never a negative one, and an
// answer is yes only if no finding denies or doubts it.
package audit

import (
	"context"
	"fmt"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/service"
)

// Subject is the project to audit.
type Subject struct {
	ID, Key, Home string
	// Socket is where a Guardian started by the caller would listen.
	Socket string
	Status api.Status
	// Supervision and CheckStart are asked only of a definition that runs our role on Home.
	Supervision func(service.Definition) api.Supervision
	CheckStart  func(context.Context, service.Definition) error
}

// Project audits the project's services or, given a path, exactly that definition.
func Project(ctx context.Context, host service.Host, subject Subject, path string) api.ServiceAudit {
	e := find(host, subject, path)
	e.probe(ctx)
	return e.judge()
}

// Summary is the audit as one of doctor's checks. For a project with no service it runs no program.
func Summary(ctx context.Context, host service.Host, subject Subject) api.Check {
	const id = "service.survival"
	e := find(host, subject, "")
	if len(e.services) > 0 {
		e.probe(ctx)
	}
	found := e.judge()
	answers := []api.Answer{found.Survives.Crash, found.Survives.Logout, found.Survives.Reboot}
	check := api.Pass.Check(id, "survives a crash: %s; a logout: %s; a reboot: %s",
		answers[0].Answer, answers[1].Answer, answers[2].Answer)
	first := func(word string) int {
		return slices.IndexFunc(answers, func(a api.Answer) bool { return a.Answer == word })
	}
	critical := slices.IndexFunc(found.Findings, func(f api.Finding) bool { return f.Severity == api.SeverityCritical })
	switch no, unknown := first(api.No), first(api.Unknown); {
	case critical >= 0:
		check.Status, check.Detail = api.Fail, found.Findings[critical].Summary
	case no >= 0:
		check.Status, check.Detail = api.Warn, answers[no].Because
	case unknown >= 0:
		check.Status, check.Detail = api.Unverified, answers[unknown].Because
	default:
		return check
	}
	return check.WithAdvice("", fault.OnProject("service", "doctor"))
}

// events is a set of the things that a project may survive.
type events uint8

const (
	crash events = 1 << iota
	logout
	reboot
	everything = crash | logout | reboot
)

// finding is an api.Finding with its bearing on the answers.
type finding struct {
	api.Finding
	denies, doubts events
}

func newFinding(severity api.Severity, code, format string, args ...any) finding {
	return finding{Finding: api.Finding{Code: code, Severity: severity, Summary: fmt.Sprintf(format, args...)}}
}

func critical(code, format string, args ...any) finding {
	return newFinding(api.SeverityCritical, code, format, args...)
}

func warning(code, format string, args ...any) finding {
	return newFinding(api.SeverityWarning, code, format, args...)
}

func passed(code, format string, args ...any) finding {
	return newFinding(api.SeverityOK, code, format, args...)
}

func unverified(code, format string, args ...any) finding {
	return newFinding(api.SeverityUnverified, code, format, args...)
}

func (f finding) denying(e events) finding {
	f.denies = e
	return f
}

func (f finding) doubting(e events) finding {
	f.doubts = e
	return f
}

func (f finding) advise(hint string, next ...fault.Action) finding {
	f.Advice = fault.Advice{Hint: hint, Next: next}
	return f
}

func (e evidence) judge() api.ServiceAudit {
	found := api.ServiceAudit{Project: e.Key, Home: e.Home, Services: []api.Service{}}
	findings := e.count()
	for _, s := range e.services {
		found.Services = append(found.Services, s.Service)
		for _, f := range e.judgeService(s) {
			f.Path = s.Path
			findings = append(findings, f)
		}
	}
	findings = append(findings, e.judgeHost()...)
	for _, f := range findings {
		found.Findings = append(found.Findings, f.Finding)
	}
	found.Survives = api.Survival{Crash: answer(findings, crash), Logout: answer(findings, logout), Reboot: answer(findings, reboot)}
	return found
}

func answer(findings []finding, event events) api.Answer {
	if i := slices.IndexFunc(findings, func(f finding) bool { return f.denies&event != 0 }); i >= 0 {
		return api.Answer{Answer: api.No, Because: findings[i].Summary}
	}
	if i := slices.IndexFunc(findings, func(f finding) bool { return f.doubts&event != 0 }); i >= 0 {
		return api.Answer{Answer: api.Unknown, Because: findings[i].Summary}
	}
	return api.Answer{Answer: api.Yes}
}

// Package doctor turns the evidence about a project into findings. It changes
// nothing, asks no server, and reports no credential.
package doctor

import (
	"context"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/lifecycle"
	"alicectl/agent/logs"
	"alicectl/probe/health"
)

// Project is the project to examine.
type Project struct {
	lifecycle.Evidence
	ConfigPath string
	// ConfigErr is why the machine's projects cannot be listed.
	ConfigErr error
}

// Examine runs every check: OpenAlice's first, under its ids and in its order, then ours.
func Examine(ctx context.Context, p Project) []api.Check {
	engine, git := p.tools(ctx)
	checks := slices.Concat(
		[]api.Check{engine, p.ownership(), p.web(ctx)},
		p.components(),
		[]api.Check{
			p.provider(), p.updates(), p.logLayout(),
			p.processes(), p.locks(), p.lastRun(), p.nextStart(), p.activation(), git, p.port(), p.socket(), p.logSize(),
			p.configuration(), p.homeDirectory(), p.homeConfiguration(), p.secrets(), p.disk(),
			p.accounts(ctx), p.trading(), p.ledgers(ctx), p.role(), p.pendingSettings(),
			p.agents(), p.brokerPacks(), p.release(), backupCheck(health.BackupOf(p.Status)),
		},
		guardChecks(health.GuardOf(p.Status)),
	)
	for i := range checks {
		checks[i].Summary = logs.Redact(checks[i].Summary)
	}
	return checks
}

func (p Project) absent() bool { return p.Status.Class == api.ClassAbsent }

// isAtRest reports whether nothing runs, and nothing should: the project was stopped on request, or has never run.
func (p Project) isAtRest() bool { return p.absent() && p.lastRun().Status == api.Pass }

// kind is the provider that runs or, if none does, the one that would.
func (p Project) kind() api.ProviderKind {
	if p.HasGuardian() {
		return p.Status.Provider.Kind
	}
	return p.Next.Kind
}

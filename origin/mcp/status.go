package mcp

import (
	"cmp"
	"context"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/probe/health"
)

// summary is a project's fleet.Standing.
type summary struct {
	Project  string          `json:"project" jsonschema:"MACHINE/KEY"`
	State    string          `json:"state" jsonschema:"such as running, stopped, crashed, unhealthy, retired or error"`
	Mode     api.TradingMode `json:"mode" jsonschema:"lite uses no broker, readonly only reads accounts, and pro places orders"`
	Trading  string          `json:"trading" jsonschema:"such as ready, off, degraded, down or unknown"`
	Guard    string          `json:"guard" jsonschema:"whether a supervisor mends the project, and who would be told of a fault"`
	Backup   string          `json:"backup" jsonschema:"the time of the last good backup, or never, and how the schedule stands"`
	Role     string          `json:"role,omitempty" jsonschema:"set for a standby or a retired copy"`
	Provider string          `json:"provider,omitempty" jsonschema:"what runs: bun, source and bundle are OpenAlice, and builtin does not trade"`
	Version  string          `json:"version,omitempty"`
	Uptime   string          `json:"uptime,omitempty"`
	// Problems has the gravest first.
	Problems []problem `json:"problems" jsonschema:"faults, open incidents and warnings"`
}

// summarize also returns the commands that might help.
func (c *call) summarize(target origin.Target, project api.ProjectStatus, standing fleet.Standing) (summary, []string) {
	s := summary{
		Project: nameOf(target.Machine, project.Project.Key), State: standing.State.Word(),
		Mode: standing.Trading.Mode, Trading: standing.Trading.Word(), Guard: visible(standing.Guard.String()),
		Role: visible(standing.Trading.Role), Provider: visible(standing.Provider), Version: visible(standing.Version),
		Uptime: standing.Uptime, Backup: visible(standing.BackupLine().Text), Problems: []problem{},
	}
	found := []*fault.Error{standing.Fault}
	if standing.Fault == nil && standing.Detail != "" && (!standing.IsStopped() || standing.State == health.Crashed) {
		found = append(found, &fault.Error{Message: standing.Detail, Advice: project.Advice})
	}
	for _, concern := range standing.Concerns() {
		found = append(found, &fault.Error{Message: concern.Text, Advice: fault.Advice{Next: concern.Next}})
	}
	found = append(found, standing.Warning)
	if pending := fleet.PendingText(project.Status); pending != "" {
		found = append(found, &fault.Error{Message: pending})
	}
	var next []string
	for _, one := range found {
		if described := c.problem(one, target); described != nil {
			s.Problems, next = append(s.Problems, *described), append(next, described.NextActions...)
		}
	}
	return s, next
}

type fleetInput struct {
	Machine string `json:"machine,omitempty" jsonschema:"only this machine, by its label, or local. Left out, it is all of them"`
}

type fleetResult struct {
	Default  string       `json:"default,omitempty" jsonschema:"the project that a tool reads when it is given none"`
	Machines []machineRow `json:"machines"`
	advice
}

type machineRow struct {
	Machine  string    `json:"machine"`
	State    string    `json:"state" jsonschema:"such as local, online, offline, unauthorized or disabled"`
	SameAs   string    `json:"sameAs,omitempty" jsonschema:"the machine that this is another name for, which lists the projects"`
	Problem  *problem  `json:"problem,omitempty" jsonschema:"why nothing is known of its projects. They may or may not be trading"`
	Projects []summary `json:"projects"`
}

func readFleet(ctx context.Context, c *call, in fleetInput) (result fleetResult, err error) {
	machines, err := c.Origin.Fleet(ctx, in.Machine)
	if err != nil {
		return result, err
	}
	readings, err := c.Origin.ReadFleet(ctx, machines, api.DefaultStatusWait, nil)
	if err != nil {
		return result, err
	}
	var next []string
	for _, reading := range readings {
		row, commands := c.machineRow(reading)
		result.Machines, next = append(result.Machines, row), append(next, commands...)
	}
	if target, err := c.Origin.Resolve(ctx, origin.Selectors{}); err != nil {
		c.warn(fault.AsError(err), c.target)
	} else if target.Selection.Project != "" {
		result.Default = nameOf(target.Machine, target.Selection.Project)
	}
	result.advice = c.advice(next...)
	return result, nil
}

func (c *call) machineRow(reading origin.Reading) (row machineRow, next []string) {
	row = machineRow{Machine: reading.Machine.Selector(), State: reading.State().Word(), Projects: []summary{}}
	if reading.SameAs != nil {
		row.SameAs = reading.SameAs.Selector()
		return row, nil
	}
	row.Problem = c.problem(reading.Issue, origin.Target{Machine: reading.Machine})
	if row.Problem != nil && reading.Machine.Enabled {
		next = slices.Clone(row.Problem.NextActions)
	}
	for _, project := range reading.Shown() {
		if _, repeated := reading.SameHomeAs[project.Project.Key]; !repeated {
			summary, commands := c.summarize(reading.Target(project), project, fleet.StandingIn(reading, project))
			row.Projects, next = append(row.Projects, summary), append(next, commands...)
		}
	}
	return row, next
}

type statusResult struct {
	summary
	Home       string       `json:"home"`
	ModeSetBy  string       `json:"modeSetBy,omitempty"`
	Service    string       `json:"service,omitempty"`
	Components []namedState `json:"components"`
	Accounts   []namedState `json:"accounts" jsonschema:"the broker accounts"`
	Orders     string       `json:"orders,omitempty"`
	Tasks      string       `json:"tasks,omitempty"`
	NextIssue  string       `json:"nextIssue,omitempty" jsonschema:"the next scheduled task"`
	advice
}

type namedState struct {
	Name  string `json:"name"`
	State string `json:"state"`
}

func readStatus(ctx context.Context, c *call, in projectInput) (result statusResult, err error) {
	if err := c.resolve(ctx, in, "status"); err != nil {
		return result, err
	}
	read, err := c.Origin.Status(ctx, c.target, 0, c.watch)
	if err != nil {
		return result, err
	}
	project := api.ProjectStatus{Project: api.Project{Key: cmp.Or(c.target.Selection.Project, read.Status.AliceProject.Key)}, StatusResult: read}
	standing := fleet.StandingNow(project)
	trading := standing.Trading
	summary, next := c.summarize(c.target, project, standing)
	result = statusResult{
		summary: summary, Home: visible(read.Status.Home), ModeSetBy: visible(trading.SetBy),
		Orders: trading.Orders, Tasks: trading.Tasks, NextIssue: visible(trading.NextIssue), Accounts: []namedState{},
		advice: c.advice(slices.Concat(next, c.commands(read.Advice.Next, c.target))...),
	}
	if read.Service != nil {
		result.Service = visible(read.Service.String())
	}
	for _, component := range standing.Components {
		result.Components = append(result.Components, namedState{component.Name, visible(component.Word)})
	}
	for _, account := range trading.Accounts {
		result.Accounts = append(result.Accounts, namedState{visible(account.Name), string(account.Health)})
	}
	return result, nil
}

package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/probe/health"
)

// fleet is the machines of --all.
func (a *app) fleet(ctx context.Context) ([]origin.Machine, error) {
	if err := a.checkAll(); err != nil {
		return nil, err
	}
	return a.origin.Fleet(ctx, a.flags.machine)
}

// checkAll refuses the selectors that contradict --all.
func (a *app) checkAll() error {
	if selectors := a.flags.selectors(); selectors.Project != "" || selectors.Home != "" {
		return a.usage("--all is every project, and does not go with a TARGET, --project or --home")
	}
	return nil
}

// readFleet asks the machines, and on a terminal fills in the table as they answer.
func (a *app) readFleet(
	ctx context.Context, machines []origin.Machine, wait time.Duration, rows func([]origin.Reading) [][]string,
) ([]origin.Reading, error) {
	var progress func([]origin.Reading)
	if a.live && !a.flags.json {
		progress = func(readings []origin.Reading) { a.showProgress(align(rows(readings))...) }
	}
	defer a.clearProgress()
	return a.origin.ReadFleet(ctx, machines, wait, progress)
}

// fleetStatus is one row of status --all. A machine that did not answer has one, with no project.
type fleetStatus struct {
	jsonTarget
	Connection  health.State `json:"connection"`
	Status      *api.Status  `json:"status"`
	Error       *jsonError   `json:"error,omitempty"`
	Fault       *jsonError   `json:"fault,omitempty"`
	Warning     *jsonError   `json:"warning,omitempty"`
	NextActions []string     `json:"nextActions"`
}

// jsonAlias is a machine or a project that is listed under another name.
type jsonAlias struct {
	jsonTarget
	SameAs jsonTarget `json:"sameAs"`
}

func (a *app) statusOfAll(ctx context.Context, wait time.Duration) error {
	machines, err := a.fleet(ctx)
	if err != nil {
		return err
	}
	readings, err := a.readFleet(ctx, machines, cmp.Or(wait, api.DefaultStatusWait), statusRows)
	if err != nil {
		return err
	}
	if !a.flags.json {
		a.table(a.fitted(statusRows(readings), "WEB", "PROVIDER", "VERSION", "UPTIME"))
		a.explainIssues(readings)
		return faultStatus(readings)
	}
	targets, next := []fleetStatus{}, []string{}
	add := func(reading origin.Reading, target origin.Target, status *api.Status, advice fault.Advice, failure *fault.Error) {
		if failure != nil {
			status, advice = nil, failure.Advice
		}
		row := fleetStatus{
			jsonTarget: targetJSON(target), Connection: reading.Connection,
			Status: status, Error: a.describeError(failure, target), NextActions: a.commandsFor(advice.Next, target),
		}
		targets = append(targets, row)
		if status == nil || status.Class != api.ClassAbsent || status.Crash != nil {
			next = append(next, row.NextActions...)
		}
	}
	var aliases []jsonAlias
	for _, reading := range readings {
		if reading.SameAs != nil {
			aliases = append(aliases, jsonAlias{jsonTarget{Machine: reading.Machine.Key}, jsonTarget{Machine: reading.SameAs.Key}})
			continue
		}
		if reading.Issue != nil {
			add(reading, origin.Target{Machine: reading.Machine}, nil, fault.Advice{}, reading.Issue)
		}
		for _, project := range reading.Inventory.Projects {
			if first, repeated := reading.SameHomeAs[project.Project.Key]; repeated {
				aliases = append(aliases, jsonAlias{targetJSON(reading.Target(project)), targetJSON(first)})
				continue
			}
			advice := fault.Advice{Next: slices.Concat(project.Advice.Next, fleet.StandingIn(reading, project).GuardActions())}
			add(reading, reading.Target(project), &project.Status, advice, project.Error)
			row := &targets[len(targets)-1]
			row.Fault = a.describeError(faultOf(reading, project), reading.Target(project))
			row.Warning = a.describeError(fleet.StandingIn(reading, project).Warning, reading.Target(project))
		}
	}
	if err := emit(a, struct {
		Targets     []fleetStatus `json:"targets"`
		Aliases     []jsonAlias   `json:"aliases,omitempty"`
		NextActions []string      `json:"nextActions"`
	}{targets, aliases, next}); err != nil {
		return err
	}
	return faultStatus(readings)
}

// faultStatus fails, with nothing more to say, if any project that was shown has a fault.
func faultStatus(readings []origin.Reading) error {
	for _, reading := range readings {
		if slices.ContainsFunc(reading.Inventory.Projects, func(p api.ProjectStatus) bool { return faultOf(reading, p) != nil }) {
			return exitStatus(1)
		}
	}
	return nil
}

// faultOf is why a project is unsafe to trade with, or nil.
func faultOf(reading origin.Reading, project api.ProjectStatus) *fault.Error {
	return cmp.Or(project.Fault, reading.Clashes[project.Project.Key].Failure())
}

func statusRows(readings []origin.Reading) [][]string {
	rows := [][]string{{"MACHINE", "PROJECT", "STATE", "MODE", "TRADING", "GUARD", "PROVIDER", "VERSION", "UPTIME", "WEB"}}
	for _, reading := range readings {
		machine := reading.Machine.Selector()
		if len(reading.Inventory.Projects) == 0 || reading.SameAs != nil {
			rows = append(rows, []string{machine, "-", connectionText(reading), ""})
			continue
		}
		for _, project := range reading.Shown() {
			row := []string{machine, project.Project.Key}
			standing := fleet.StandingIn(reading, project)
			if first, repeated := reading.SameHomeAs[project.Project.Key]; repeated {
				row = append(row, "same home as "+first.Name(), "")
			} else if standing.Provider == "" {
				row = append(row, standing.State.Word(), string(standing.Trading.Mode), standing.Trading.Word(), standing.Guard.Word())
				if release := project.Status.Release; release != nil {
					row = append(row, string(release.Provider), standing.Version)
				}
				row = append(row, "")
			} else {
				row = append(row, standing.State.Word(), string(standing.Trading.Mode), standing.Trading.Word(), standing.Guard.Word(),
					standing.Provider, standing.Version, cmp.Or(standing.Uptime, "-"), cmp.Or(standing.Web, "-"))
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func connectionText(reading origin.Reading) string {
	if reading.SameAs != nil && reading.Machine.Enabled {
		return "same as " + reading.SameAs.Selector()
	}
	return reading.State().Word()
}

// explainIssues gives, below a table, the causes that are too long for it.
func (a *app) explainIssues(readings []origin.Reading) {
	for _, reading := range readings {
		if reading.SameAs != nil {
			continue
		}
		if reading.Issue != nil && reading.Machine.Enabled {
			a.explainAbout(origin.Target{Machine: reading.Machine}, reading.Issue)
		}
		for _, project := range reading.Inventory.Projects {
			standing := fleet.StandingIn(reading, project)
			if standing.Fault != nil {
				a.explainAbout(reading.Target(project), standing.Fault)
			} else if standing.Detail != "" && (!standing.IsStopped() || standing.State == health.Crashed) {
				a.explainAbout(reading.Target(project), &fault.Error{Message: standing.Detail, Advice: project.Advice})
			}
			if warning := standing.Warning; warning != nil {
				a.explainAbout(reading.Target(project), &fault.Error{Message: "warning: " + warning.Message, Advice: warning.Advice})
			}
			for _, concern := range standing.Concerns() {
				a.explainAbout(reading.Target(project), &fault.Error{Message: concern.Text, Advice: fault.Advice{Next: concern.Next}})
			}
			if pending := fleet.PendingText(project.Status); pending != "" {
				a.explainAbout(reading.Target(project), &fault.Error{Message: pending})
			}
		}
	}
}

func (a *app) explainAbout(target origin.Target, failure *fault.Error) {
	a.explainError(target.Name()+": ", a.describeError(failure, target))
}

package origin

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe/health"
)

// fleetWorkers bounds the machines that are reached at once. It is high so that
// dead hosts, which each hold a worker for the whole limit, wait side by side.
const fleetWorkers = 128

// Reading is what one machine said of itself.
type Reading struct {
	Machine Machine
	// Connection is how the machine answered, by OpenAlice's names. State says more.
	Connection health.State
	Inventory  api.Inventory
	// Issue is why there is no inventory.
	Issue *fault.Error
	// Account is the machine's identity, as api.Hello gives it, or "" if that is not known.
	Account string
	// SameAs is set if this is another name for a machine that has a reading of its own. Its projects are counted there.
	SameAs *Machine
	// SameHomeAs holds, by key, the projects whose home is that of a project in an earlier reading.
	SameHomeAs map[string]Target
	// Clashes holds, by key, the projects that share a broker account with another project of the same readings.
	Clashes map[string]Clash
}

// State is the machine in one word.
func (r Reading) State() health.State {
	switch {
	case !r.Machine.Enabled:
		return health.Disabled
	case r.Issue != nil && r.Connection.Answers():
		return health.Error
	default:
		return r.Connection
	}
}

// Target is one of the reading's projects.
func (r Reading) Target(project api.ProjectStatus) Target {
	return Target{Machine: r.Machine, Selection: project.Project.Selection()}
}

// Fleet is the machine that selector names or, for "", this one and every
// registered one. Reaching any of them never asks the user anything.
// If the registered ones cannot be read, it returns this one with the error.
func (o *Origin) Fleet(ctx context.Context, selector string) ([]Machine, error) {
	first, err := o.Machine(ctx, selector)
	machines := []Machine{first}
	if err == nil && selector == "" {
		var others []Machine
		others, err = o.Machines(ctx)
		machines = append(machines, others...)
	}
	for i := range machines {
		machines[i] = machines[i].InBackground()
	}
	return machines, err
}

// ReadFleet asks all the machines at once, each within its own deadline. progress,
// if set, sees the readings at the start and after each answer, one call at a time.
func (o *Origin) ReadFleet(ctx context.Context, machines []Machine, wait time.Duration, progress func([]Reading)) ([]Reading, error) {
	readings := make([]Reading, len(machines))
	for i, machine := range machines {
		readings[i] = Reading{Machine: machine, Connection: health.Checking}
	}
	var mu sync.Mutex
	report := func() {
		if progress != nil {
			progress(readings)
		}
	}
	report()
	o.each(ctx, machines, wait, func(ctx context.Context, i int) {
		reading := o.read(ctx, machines[i], wait)
		mu.Lock()
		defer mu.Unlock()
		readings[i] = reading
		MarkAliases(readings)
		report()
	})
	return readings, ctx.Err()
}

// ReadTarget is ReadFleet for one pinned project, which need not be registered.
func (o *Origin) ReadTarget(ctx context.Context, target Target, wait time.Duration) Reading {
	reading := Reading{Machine: target.Machine, Connection: health.Online}
	o.each(ctx, []Machine{target.Machine}, wait, func(ctx context.Context, _ int) {
		project := api.ProjectStatus{Project: api.Project{Key: target.Selection.Project, Home: target.Selection.Home}}
		var err error
		if project.StatusResult, err = o.Status(ctx, target, wait, nil); err != nil {
			reading.Connection = ConnectionAfter(err)
			if reading.Connection != health.Online {
				reading.Issue = fault.AsError(err)
				return
			}
			project.Error = fault.AsError(err)
		}
		reading.Inventory.Projects = []api.ProjectStatus{project}
	})
	if target.Machine.IsLocal() {
		reading.Connection = health.Local
	}
	return reading
}

// ListFleet lists the projects of all the machines at once, each within its own deadline. listed is called
// with a machine's index as soon as that machine has answered or failed, from several goroutines.
func (o *Origin) ListFleet(ctx context.Context, machines []Machine, listed func(int, []api.Project, error)) {
	o.each(ctx, machines, 0, func(ctx context.Context, i int) {
		projects, err := o.Projects(ctx, machines[i], nil)
		listed(i, projects, err)
	})
}

// each calls visit for every machine in parallel, under the deadline that one machine has.
func (o *Origin) each(ctx context.Context, machines []Machine, wait time.Duration, visit func(context.Context, int)) {
	limit := cmp.Or(o.options.FleetLimit, defaultFleetLimit) + wait
	var workers errgroup.Group
	workers.SetLimit(fleetWorkers)
	for i, machine := range machines {
		workers.Go(func() error {
			late := fault.Errorf(fault.CodeSSHUnavailable, "%s did not answer within %s", machine.Name(), limit).
				WithHint("ask it alone with --machine, which waits longer").Try(fault.OnMachine("status"))
			ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
			defer cancel()
			visit(ctx, i)
			return nil
		})
	}
	_ = workers.Wait() // no worker fails
}

func (o *Origin) read(ctx context.Context, machine Machine, wait time.Duration) Reading {
	reading := Reading{Machine: machine, Connection: health.Online}
	var err error
	reading.Inventory, err = Ask(ctx, o, machine, api.MethodInventory, api.InventoryParams{Wait: wait}, wait, nil)
	reading.Account = reading.Inventory.Hello.Account
	if err != nil {
		reading.Connection, reading.Issue = ConnectionAfter(err), fault.AsError(err)
	} else {
		o.rememberInventory(machine, reading.Inventory)
	}
	if machine.IsLocal() {
		reading.Connection = health.Local
	}
	return reading
}

// ConnectionAfter is how a machine answered a request that failed. It is Online if the error came from its agent.
func ConnectionAfter(err error) health.State {
	code := fault.CodeOf(err)
	switch {
	case slices.Contains([]fault.Code{fault.CodeSSHAuth, fault.CodeHostKeyUnknown, fault.CodeHostKeyChanged}, code):
		return health.Unauthorized
	case slices.Contains([]fault.Code{
		fault.CodeIncompatible, fault.CodeInvalidResponse, fault.CodeResponseTooLarge, fault.CodeUnknownMethod,
		fault.CodeAgentMissing, fault.CodeAgentBuild, fault.CodeAgentInstall, fault.CodeAgentStart,
	}, code):
		return health.Incompatible
	case isLinkFault(err), code == fault.CodeTimedOut, code == fault.CodeCancelled:
		return health.Offline
	default:
		return health.Online
	}
}

// MachineHistory is one machine's changes, or why they are not known.
type MachineHistory struct {
	Machine Machine
	Changes []api.HistoryEntry
	Issue   *fault.Error
}

// Histories asks all the enabled machines at once. One that has several names is listed under the first.
func (o *Origin) Histories(ctx context.Context, machines []Machine, params api.HistoryParams) ([]MachineHistory, error) {
	machines = enabled(machines)
	histories := make([]MachineHistory, len(machines))
	accounts := make([]string, len(machines))
	o.each(ctx, machines, 0, func(ctx context.Context, i int) {
		changes, err := o.History(ctx, machines[i], params, nil)
		histories[i] = MachineHistory{Machine: machines[i], Changes: changes}
		if err != nil {
			histories[i].Issue = fault.AsError(err)
			return
		}
		accounts[i] = o.identify(ctx, machines[i]).Account
	})
	var distinct []MachineHistory
	for i, history := range histories {
		if !isRepeat(accounts, i) {
			distinct = append(distinct, history)
		}
	}
	return distinct, ctx.Err()
}

func enabled(machines []Machine) []Machine {
	return slices.DeleteFunc(slices.Clone(machines), func(m Machine) bool { return !m.Enabled })
}

// everyProject gathers what visit says of each project of the enabled machines, all at once. A machine whose projects
// cannot be listed is visited once, with the error. A machine or home that has several names is reported under the
// first. It is visited under each, so that no machine waits for another, and so visit must change nothing.
func everyProject[T any](
	ctx context.Context, o *Origin, machines []Machine, wait time.Duration, visit func(context.Context, Target, error) T,
) ([]T, error) {
	machines = enabled(machines)
	found := make([][]T, len(machines))
	ids := make([][]string, len(machines))
	o.each(ctx, machines, wait, func(ctx context.Context, i int) {
		projects, err := o.Projects(ctx, machines[i], nil)
		if err != nil {
			found[i], ids[i] = []T{visit(ctx, Target{Machine: machines[i]}, err)}, []string{""}
			return
		}
		projects = Shown(projects)
		found[i], ids[i] = make([]T, len(projects)), o.projectIDs(ctx, machines[i], projects)
		var workers errgroup.Group
		workers.SetLimit(fleetWorkers)
		for j, project := range projects {
			workers.Go(func() error {
				found[i][j] = visit(ctx, Target{Machine: machines[i], Selection: project.Selection()}, nil)
				return nil
			})
		}
		_ = workers.Wait() // no worker fails
	})
	var distinct []T
	allIDs := slices.Concat(ids...)
	for i, result := range slices.Concat(found...) {
		if !isRepeat(allIDs, i) {
			distinct = append(distinct, result)
		}
	}
	return distinct, ctx.Err()
}

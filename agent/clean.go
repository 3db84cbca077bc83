package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/alerts"
	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/backuplog"
	"alicectl/agent/lifecycle"
	"alicectl/agent/proc"
	"alicectl/agent/purge"
)

// cleaning is a clean that has passed every check.
type cleaning struct {
	api.CleanPlan
	runtimes []*lifecycle.Runtime
	// records is nil if there are none.
	records *purge.Tree
}

// planClean refuses while anything runs. Cleaning would take its guard and its Guardian's program, or else stop its trading.
func (a *Agent) planClean(ctx context.Context) (c cleaning, err error) {
	reach := alerts.In(a.machine.StateDir).Reach()
	c.CleanPlan = api.CleanPlan{
		Services: []api.Service{}, Agents: a.agentsDir(), Records: a.machine.StateDir, Config: a.registry.ConfigPath(),
		Alerts: append(reach.Destinations, reach.Heartbeats...), Homes: []string{}, Kept: []api.KeptFile{},
		Schedules: []string{}, Modes: []api.SavedMode{},
	}
	if c.runtimes, err = a.machine.Runtimes(ctx); err != nil {
		return c, err
	}
	c.addBackups()
	needs := a.machine.BackupNeeds()
	for _, runtime := range c.runtimes {
		if err := c.add(ctx, runtime); err != nil {
			return c, err
		}
		needs = append(needs, runtime.DataNeeds()...)
	}
	isRunning := func(change api.HistoryEntry) bool { return change.State == api.ChangeRunning }
	if changes, _ := a.journal.History(ctx, 1, isRunning); len(changes) > 0 { // a journal that cannot be read is deleted all the same
		return c, fault.Errorf(fault.CodeOwned, "nothing was deleted: %s by %s is under way", changes[0].Action, changes[0].Actor).
			Try(fault.OnMachine("history"))
	}
	if _, err := os.Lstat(c.Records); os.IsNotExist(err) {
		return c, nil
	}
	if err := purge.CheckNeeds(c.Records, needs); err != nil {
		return c, err
	}
	c.records, err = purge.Survey(ctx, c.Records, "backups") // it has the mirrors that restic reads
	return c, err
}

func (c *cleaning) add(ctx context.Context, runtime *lifecycle.Runtime) error {
	if err := runtime.CheckAtRest(ctx); err != nil {
		return fault.AsError(err).WithHint("stop every project of the machine first, or leave out --clean to let them run on").
			Try(fault.OnMachine("down", "--all"))
	}
	if err := runtime.CheckSettled(); err != nil {
		return err
	}
	services, err := runtime.OurServices()
	if err != nil {
		return err
	}
	c.Services = append(c.Services, services...)
	home, _ := runtime.Home() // the plan leaves out one that is missing
	if home.HasBeenUsed() {
		c.Homes = append(c.Homes, home.Dir)
	}
	c.Kept = append(c.Kept, runtime.BindingRecords()...)
	mode, err := runtime.UnsavedMode()
	if mode != "" {
		c.Modes = append(c.Modes, api.SavedMode{Home: home.Dir, Mode: mode})
	}
	return err
}

// addBackups names the schedules that end, and the repositories whose secrets outlast them.
func (c *cleaning) addBackups() {
	var names []string
	for _, log := range backuplog.All(c.Records) {
		if schedule, err := log.Schedule(); err != nil {
			names = append(names, "a damaged schedule")
		} else if schedule != nil {
			c.Schedules = append(c.Schedules, schedule.Destination())
		}
	}
	for _, repository := range backuplog.Repositories(c.Records) {
		names = append(names, repository.String())
	}
	if slices.Sort(names); len(names) > 0 {
		reason := "it may have the only copy of the passphrase and keys of " + strings.Join(slices.Compact(names), ", ")
		c.Kept = append(c.Kept, api.KeptFile{Path: backuplog.SecretsDir(c.Records), Reason: reason})
	}
}

// agentsDir is "" if this program was not uploaded.
func (a *Agent) agentsDir() string {
	if dir, self := filepath.Split(a.machine.Executable); isUploaded(self) {
		return filepath.Clean(dir)
	}
	return ""
}

// clean removes the services first, since their records are what keeps a stopped project down.
func (a *Agent) clean(ctx context.Context, _ api.None, watch api.Watcher) (api.CleanPlan, error) {
	ctx = context.WithoutCancel(ctx)
	defer a.machine.HoldStarts(ctx)()
	c, err := a.planClean(ctx)
	if err != nil {
		return c.CleanPlan, err
	}
	for _, runtime := range c.runtimes {
		if err := runtime.KeepRole(ctx); err != nil {
			return c.CleanPlan, fault.Wrap(err, "a project is retired or a standby, and that cannot be recorded in its home")
		}
		if err := runtime.KeepMode(); err != nil {
			return c.CleanPlan, err
		}
		if services, _ := runtime.OurServices(); len(services) > 0 {
			if err := runtime.Watched(watch).RemoveServices(ctx); err != nil {
				return c.CleanPlan, err
			}
		}
	}
	watch.Stage("removing the records and the agents")
	if err := c.removeRecords(); err != nil {
		return c.CleanPlan, err
	}
	host := a.machine.Host()
	inUse, err := host.RemoveLeftovers()
	if inUse != "" {
		c.Kept = append(c.Kept, api.KeptFile{Path: inUse, Reason: "it is the service of another Supervisor root"})
	}
	err = errors.Join(err, c.removeAgents())
	_ = os.Remove(host.DataDir()) // it stays unless it is empty
	return c.CleanPlan, err
}

func (c *cleaning) removeRecords() error {
	if c.records == nil {
		return nil
	}
	for _, log := range backuplog.All(c.Records) {
		if _, err := log.RemoveSchedule(); err != nil {
			return err
		}
	}
	// These are of an alicectl that is used on that machine itself.
	keep := []string{"relay", "overruled-default", "logins", "known-projects"}
	secrets := backuplog.SecretsDir(c.Records)
	keep = append(keep, filepath.Base(secrets))
	var err error
	for _, kept := range c.Kept {
		if kept.Path == secrets {
			continue
		}
		dir := filepath.Dir(kept.Path)
		keep = append(keep, filepath.Base(dir))
		others, _ := os.ReadDir(dir) // it has just been read
		for _, other := range others {
			path := filepath.Join(dir, other.Name())
			if !slices.ContainsFunc(c.Kept, func(k api.KeptFile) bool { return k.Path == path }) {
				err = errors.Join(err, os.RemoveAll(path))
			}
		}
	}
	err = errors.Join(err, c.records.Empty(nil, keep))
	_ = os.Remove(c.Records) // it stays unless it is empty
	return err
}

// removeAgents removes this agent's own file too, which it does not need in order to finish.
func (c *cleaning) removeAgents() (err error) {
	if c.Agents == "" {
		return nil
	}
	guardians := slices.DeleteFunc(proc.List(), func(p proc.Process) bool {
		args := p.Args()
		return len(args) != 3 || args[1] != api.RoleFlag || args[2] == api.RoleAgent
	})
	entries, err := os.ReadDir(c.Agents)
	for _, entry := range entries {
		path := filepath.Join(c.Agents, entry.Name())
		switch {
		case !isUploaded(entry.Name()) && !strings.HasPrefix(entry.Name(), api.UploadFilePrefix):
		case slices.ContainsFunc(guardians, func(p proc.Process) bool { return slices.Contains(p.Args(), path) }):
			c.Kept = append(c.Kept, api.KeptFile{Path: path, Reason: "a Runtime of another Supervisor root runs from it"})
		default:
			err = errors.Join(err, os.Remove(path))
		}
	}
	if filepath.Base(filepath.Dir(c.Agents)) == "alicectl" { // a directory that the user chose is the user's
		_ = os.Remove(c.Agents) // it stays unless it is empty
	}
	return err
}

package origin

import (
	"context"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe/health"
)

// IsHidden is the one rule for the default project, which every machine has whether it is wanted or not:
// while it is unused, and not alone among the machine's projects, no list for people shows it and no alert names it.
func IsHidden(project api.Project, projectsOnMachine int) bool {
	return project.Unused && projectsOnMachine > 1
}

// Shown is a machine's projects without the one that IsHidden.
func Shown(projects []api.Project) []api.Project {
	return slices.DeleteFunc(slices.Clone(projects), func(p api.Project) bool { return IsHidden(p, len(projects)) })
}

// Shown is the reading's projects without the one that IsHidden.
func (r Reading) Shown() []api.ProjectStatus {
	projects := r.Inventory.Projects
	return slices.DeleteFunc(slices.Clone(projects), func(p api.ProjectStatus) bool { return IsHidden(p.Project, len(projects)) })
}

// UnusedDefault is an unused default project beside others, which a command has reached only because it named no project.
type UnusedDefault struct {
	Machine Machine
	// Others are the machine's other projects.
	Others []api.ProjectStatus
}

// FindUnusedDefault returns nil unless target is an UnusedDefault. It must be asked before a start, which uses the project.
func (o *Origin) FindUnusedDefault(ctx context.Context, target Target, watch api.Watcher) (*UnusedDefault, error) {
	if !target.Selection.Implied || target.Selection.Project != api.DefaultProject {
		return nil, nil
	}
	// The list is cheap, where an inventory waits for every Runtime.
	projects, err := o.Projects(ctx, target.Machine, watch)
	if err != nil && ConnectionAfter(err) == health.Online {
		return nil, nil // the command itself reports a broken configuration, if it matters to this project
	}
	if err != nil || len(Shown(projects)) == len(projects) {
		return nil, err
	}
	wait := api.DefaultStatusWait
	inventory, err := Ask(ctx, o, target.Machine, api.MethodInventory, api.InventoryParams{Wait: wait}, wait, watch)
	others := Reading{Inventory: inventory}.Shown()
	if err != nil || len(others) == len(inventory.Projects) {
		return nil, err
	}
	return &UnusedDefault{Machine: target.Machine, Others: others}, nil
}

// active are the other projects of which something runs, healthy or not.
func (d *UnusedDefault) active() []api.ProjectStatus {
	return slices.DeleteFunc(slices.Clone(d.Others), func(p api.ProjectStatus) bool {
		return p.Error != nil || p.Status.Class == api.ClassAbsent
	})
}

// Warning names the other projects, and suggests the command for the likeliest of them.
func (d *UnusedDefault) Warning(command string) *fault.Error {
	var names []string
	for _, project := range d.Others {
		state := health.State(project.Status.Class)
		if project.Error != nil {
			state = health.Error
		}
		names = append(names, project.Project.Key+" ("+state.Word()+")")
	}
	likely := d.active()
	if len(likely) == 0 || command == "up" {
		likely = d.Others
	}
	const maxSuggestions = 3
	var next []fault.Action
	for _, project := range likely[:min(len(likely), maxSuggestions)] {
		next = append(next, fault.OnMachine(append(strings.Fields(command), "--project", project.Project.Key)...))
	}
	return fault.Errorf(fault.CodeNoProjectNamed,
		"no project was named, so %s went to project default, which had never been used; %s also has %s",
		command, d.Machine.Name(), strings.Join(names, ", ")).
		WithHint("name a project with --project, or make one the Default with project use").Try(next...)
}

// StopFailure is the error of a down that went to it while another project runs, or nil.
// Exit status 0 would tell the user that trading has stopped.
func (d *UnusedDefault) StopFailure() error {
	if d == nil || len(d.active()) == 0 {
		return nil
	}
	failure := d.Warning("down")
	failure.Message = "nothing was stopped: " + failure.Message
	return failure
}

// ModeFailure is the error of a change of mode that went to it, or nil. Exit status 0 would tell the user that
// the mode of the project they meant has changed, whether that project runs now or is started later.
func (d *UnusedDefault) ModeFailure(mode api.TradingMode) error {
	if d == nil {
		return nil
	}
	failure := d.Warning("mode " + string(mode))
	failure.Message = "no mode was changed: " + failure.Message
	return failure
}

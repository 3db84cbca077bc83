package cli

import (
	"context"
	"strconv"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/op"
)

func (a *app) projectCommand() *ffcli.Command {
	list := func(ctx context.Context, _ []string) error { return a.listProjects(ctx) }
	return a.define(spec{
		name: "project", summary: "Create, list, choose, move, back up and remove projects",
		flags: a.flagSet().machine().json(), run: list,
		subcommands: []*ffcli.Command{
			a.define(spec{
				name: "list", summary: "List the projects of this machine, or of --machine",
				examples: []string{"project list", "project list --machine box --json"},
				flags:    a.flagSet().machine().json(), run: list,
			}),
			a.define(spec{
				name: "use", arguments: "TARGET", summary: "Make a project the Default",
				details: `Make a project the Default, which commands act on when they name none. TARGET is
KEY or MACHINE/KEY. Nothing is started or stopped.`,
				examples: []string{"project use lab", "project use box/lab"},
				flags:    a.flagSet().machine().json(), run: a.useProject,
			}),
			a.createProjectCommand(),
			a.copyCredentialsCommand(), a.transferCommand(), a.backupCommand(), a.backupsCommand(),
			a.restoreCommand(), a.promoteCommand(),
			a.removeProjectCommand(),
		},
	})
}

func (a *app) listProjects(ctx context.Context) error {
	machine, err := a.resolveMachine(ctx)
	if err != nil {
		return err
	}
	projects, err := a.origin.Projects(ctx, machine, a.watch)
	if err != nil {
		return err
	}
	pair, saved := a.savedDefault(ctx)
	type listed struct {
		api.Project
		IsDefault bool `json:"isDefault"`
	}
	result := struct {
		DefaultProject string    `json:"defaultProject"`
		Projects       []listed  `json:"projects"`
		DefaultTarget  *api.Pair `json:"defaultTarget"`
	}{Projects: []listed{}}
	if saved {
		result.DefaultTarget = &pair
	}
	rows := [][]string{{"", "KEY", "NAME", "PORT", "HOME"}}
	defaultIsHidden := false
	for _, project := range projects {
		isDefault := pair == api.Pair{Machine: machine.Key, Project: project.Key}
		result.Projects = append(result.Projects, listed{project, isDefault && saved})
		mark, port, home := "", strconv.Itoa(project.Port), project.Home
		if isDefault {
			mark = "*"
		}
		if isDefault && saved {
			result.DefaultProject = project.Key
		}
		if project.PortAutomatic {
			port = "auto"
		}
		if !project.Available {
			home += " (does not exist)"
		}
		if project.Role != "" {
			home += " (" + string(project.Role) + ")"
		}
		if origin.IsHidden(project, len(projects)) {
			defaultIsHidden = isDefault
			continue
		}
		rows = append(rows, []string{mark, project.Key, project.DisplayName, port, home})
	}
	if a.flags.json {
		return emitBare(a, result)
	}
	a.table(rows)
	if saved && pair.Machine != machine.Key {
		a.printf("The Default is %s.", pair)
	}
	if defaultIsHidden {
		use := a.commandsFor([]fault.Action{fault.OnMachine("project", "use", "KEY")}, origin.Target{Machine: machine})
		a.printf("None of these is the Default. Choose one with: %s", use[0])
	}
	return nil
}

// savedDefault is the Default for a listing, which is still worth showing if there is none to be had.
func (a *app) savedDefault(ctx context.Context) (api.Pair, bool) {
	pair, saved, err := a.origin.Default(ctx)
	if err != nil {
		a.warn(a.describeError(fault.AsError(err), a.target).warning)
		return api.Pair{}, false
	}
	return pair, saved
}

func (a *app) resolveArgument(ctx context.Context, name string) (origin.Target, error) {
	target, err := a.origin.ParseProject(ctx, a.flags.machine, name)
	if err == nil {
		a.target = target
	}
	return target, err
}

func (a *app) useProject(ctx context.Context, arguments []string) error {
	target, err := a.resolveArgument(ctx, arguments[0])
	if err != nil {
		return err
	}
	pair := target.Pair()
	result, err := perform(ctx, a, op.UseProject{})
	if err != nil {
		return err
	}
	if a.flags.json {
		return emit(a, struct {
			DefaultTarget api.Pair `json:"defaultTarget"`
			about
		}{pair, a.about(pair.Project, result.Advice.Next...)})
	}
	a.printf("The Default is now %s (%s).", pair, standingOf(result).State.Word())
	return nil
}

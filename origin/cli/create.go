package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/registry"
)

// create declares the flags of both commands that create a project.
func (s flagSet) create(params *api.CreateParams) flagSet {
	flags := s.machine().yes().operation().json().
		text(&params.Key, "name", "the new project's `KEY`: lower-case letters, digits, - and _").
		text(&params.Home, "home", "its home `DIRECTORY`: new, empty, or already an OpenAlice home").
		toggle(&params.RequireEmpty, "require-empty", "refuse a home that is already in use")
	return choice(flags, &params.Product, "product", "what the home is for", api.ProductTrader, api.ProductNano)
}

func (a *app) createProjectCommand() *ffcli.Command {
	var params api.CreateParams
	return a.define(spec{
		name: "create", arguments: "[NAME]", summary: "Register a new project, and prepare its home",
		details: `Register a project and prepare its home, which is ~/.openalice-KEY unless --home
names another. NAME is KEY or MACHINE/KEY; without it, everything is asked for.
The project is neither started nor made the Default.`,
		examples: []string{"project create lab", "project create box/lab --home /srv/lab --yes"},
		flags:    a.flagSet().create(&params),
		run: func(ctx context.Context, arguments []string) error {
			if len(arguments) > 0 && params.Key != "" {
				return a.usage("the project is named twice, as an argument and by --name")
			}
			if a.flags.project = cmp.Or(append(arguments, params.Key)...); a.flags.project == "" {
				return a.createProject(ctx, params)
			}
			if err := a.splitProject(ctx); err != nil {
				return err
			}
			params.Key, params.Home = a.flags.project, cmp.Or(params.Home, origin.UsualHome(a.flags.project))
			return a.createProject(ctx, params)
		},
	})
}

// createCommand is OpenAlice's spelling of project create.
func (a *app) createCommand() *ffcli.Command {
	var params api.CreateParams
	return a.define(spec{
		name: "create", summary: "OpenAlice's spelling of project create",
		subcommands: []*ffcli.Command{a.define(spec{
			name: "alice-project", summary: "Register a project with a home of its own",
			details: `Register a project on this machine or on --machine, and prepare its home. It is
neither started nor made the Default. What the flags leave out is asked for.`,
			examples: []string{"create alice-project", "--machine box create alice-project --name lab --home /home/ada/lab --yes"},
			flags:    a.flagSet().create(&params),
			run:      func(ctx context.Context, _ []string) error { return a.createProject(ctx, params) },
		})},
	})
}

func (a *app) createProject(ctx context.Context, params api.CreateParams) error {
	machine, err := a.resolveMachine(ctx)
	if err != nil {
		return err
	}
	if err := a.completeProject(ctx, &params); err != nil {
		return err
	}
	project, err := perform(ctx, a, op.CreateProject{Params: params})
	if err != nil {
		return err
	}
	a.target.Selection = project.Selection()
	result := a.aboutChange(project.Key, fault.OnProject("up"), fault.Command("project", "use", a.target.Name()))
	if a.flags.json {
		return emit(a, projectResult{project, result})
	}
	a.printf("Created project %s on %s.", project.Key, machine.Name())
	a.field("Home", project.Home)
	a.field("Product", string(project.Product))
	a.field("Start it", result.NextActions[0])
	a.field("Make it the Default", result.NextActions[1])
	return nil
}

type projectResult struct {
	Project api.Project `json:"project"`
	about
}

// completeProject asks for what the flags left out.
func (a *app) completeProject(ctx context.Context, params *api.CreateParams) error {
	if params.Key != "" && params.Home != "" {
		return nil
	}
	if a.flags.yes || !a.interactive() {
		return a.usage("a new project needs --name and --home").WithHint("project create KEY chooses a home by itself")
	}
	ask := func(question, given, fallback string) (string, error) {
		if given != "" {
			return given, nil
		}
		if fallback != "" {
			question += " [" + fallback + "]"
		}
		answer, err := terminal{a.console}.Ask(ctx, question+": ", true)
		return cmp.Or(strings.TrimSpace(answer), fallback), err
	}
	var err error
	for !registry.ValidKey(params.Key) && err == nil {
		params.Key, err = ask("Key (a lower-case letter, then letters, digits, - or _)", "", "")
	}
	for params.Product != api.ProductTrader && params.Product != api.ProductNano && err == nil {
		var product string
		product, err = ask("Product (trader or nano)", "", string(api.ProductTrader))
		params.Product = api.Product(product)
	}
	if err == nil {
		params.Home, err = ask("Home", params.Home, origin.UsualHome(params.Key))
	}
	return err
}

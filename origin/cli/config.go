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

// maxPipedValue bounds a setting that is read from standard input.
const maxPipedValue = 64 << 10

func (a *app) configCommand() *ffcli.Command {
	var scope api.SettingsScope
	flags := func() flagSet {
		return a.flagSet().selectors().overrides(&scope.Overrides).json().
			toggle(&scope.Defaults, "defaults", "the machine's defaults instead of one project's settings")
	}
	show := func(ctx context.Context, _ []string) error { return a.showSettings(ctx, scope) }
	return a.define(spec{
		name: "config", summary: "Show and change a project's settings",
		flags: flags(), run: show,
		subcommands: []*ffcli.Command{
			a.define(spec{
				name: "show", summary: "Show each setting in force, and where it comes from",
				examples: []string{"config show", "config show --machine box --defaults"},
				flags:    flags(), run: show,
			}),
			a.define(spec{
				name: "get", arguments: "SETTING", summary: "Print the value of one setting",
				details: `Print the value in force, and nothing else. It is an empty line for a setting
that has none. An env setting may be a secret, and is never printed.`,
				examples: []string{"config get home", "config get port --project box/lab"},
				flags:    flags(),
				run:      func(ctx context.Context, arguments []string) error { return a.getSetting(ctx, scope, arguments[0]) },
			}),
			a.define(spec{
				name: "set", arguments: "SETTING VALUE", summary: "Save a setting",
				details: `Save a setting, which takes effect at the next start. A VALUE of - is read from
standard input, which keeps a secret off the command line. A setting that a flag
or variable overrides is refused, and so are home and port while it runs.

Settings: ` + strings.Join(registry.SettingKeys(), ", "),
				examples: []string{
					"config set port 48100", "config set command 'my-server --port {port} --data {home}'",
					"config set env.BROKER_TOKEN - < token.txt", "config set --defaults updateChecks false",
				},
				flags: flags().operation(),
				run: func(ctx context.Context, arguments []string) error {
					value, err := a.settingValue(ctx, arguments[1])
					if err != nil {
						return err
					}
					return a.changeSetting(ctx, api.SettingChange{SettingsScope: scope, Key: arguments[0], Value: &value})
				},
			}),
			a.define(spec{
				name: "unset", arguments: "SETTING", summary: "Remove a setting, so that it is inherited",
				examples: []string{"config unset port"},
				flags:    flags().operation(),
				run: func(ctx context.Context, arguments []string) error {
					return a.changeSetting(ctx, api.SettingChange{SettingsScope: scope, Key: arguments[0]})
				},
			}),
			a.configDowngradeCommand(),
		},
	})
}

func (a *app) settingValue(ctx context.Context, argument string) (string, error) {
	switch {
	case argument != "-":
		return argument, nil
	case inForeground(a.Stdin):
		return terminal{a.console}.Ask(ctx, "Value: ", false)
	default:
		return a.readValue(ctx, "-", maxPipedValue)
	}
}

func (a *app) resolveScope(ctx context.Context, scope api.SettingsScope) (origin.Target, error) {
	if selectors := a.flags.selectors(); scope.Defaults && (selectors.Project != "" || selectors.Home != "") {
		return origin.Target{}, a.usage("--defaults is for a whole machine, and does not go with --project or --home")
	}
	return a.resolve(ctx)
}

func (a *app) scopeText(project string) string {
	if project == "" {
		return "the defaults of " + a.target.Machine.Name()
	}
	return "project " + a.target.Machine.Selector() + "/" + project
}

func (a *app) showSettings(ctx context.Context, scope api.SettingsScope) error {
	target, err := a.resolveScope(ctx, scope)
	if err != nil {
		return err
	}
	settings, err := a.origin.Settings(ctx, target, scope, a.watch)
	if err != nil {
		return err
	}
	if a.flags.json {
		return emit(a, struct {
			api.Settings
			about
		}{settings, a.about(settings.Project)})
	}
	a.printf("Settings of %s, from %s", a.scopeText(settings.Project), settings.File)
	rows := [][]string{{"SETTING", "VALUE", "SOURCE"}}
	for _, setting := range settings.Values {
		value, source := cmp.Or(setting.Value, "-"), string(setting.Layer)
		if setting.IsSecret() && setting.Layer != api.LayerDefault {
			value = "(hidden)"
		}
		if setting.Origin != "" && setting.Layer != api.LayerProject && setting.Layer != api.LayerMachine {
			source += " (" + setting.Origin + ")"
		}
		if setting.Pending {
			source += ", pending until a restart"
		}
		rows = append(rows, []string{setting.Key, value, source})
	}
	a.table(rows)
	return nil
}

func (a *app) getSetting(ctx context.Context, scope api.SettingsScope, key string) error {
	target, err := a.resolveScope(ctx, scope)
	if err != nil {
		return err
	}
	settings, err := a.origin.Settings(ctx, target, scope, a.watch)
	if err != nil {
		return err
	}
	setting, err := origin.FindSetting(settings, key)
	if err != nil {
		return err
	}
	if a.flags.json {
		return emit(a, struct {
			Setting api.Setting `json:"setting"`
			about
		}{setting, a.about(settings.Project)})
	}
	a.printf("%s", setting.Value)
	return nil
}

func (a *app) changeSetting(ctx context.Context, change api.SettingChange) error {
	if _, err := a.resolveScope(ctx, change.SettingsScope); err != nil {
		return err
	}
	changed, err := perform(ctx, a, op.ChangeSetting{Change: change})
	switch {
	case err != nil:
		return err
	case a.flags.json:
		subject := a.aboutChange(changed.Project)
		subject.NextActions = append(subject.NextActions, a.restartsFor(changed)...)
		return emit(a, struct {
			api.SettingChanged
			about
		}{changed, subject})
	case change.Value == nil:
		a.printf("Unset %s for %s.", changed.Key, a.scopeText(changed.Project))
	default:
		a.printf("Set %s for %s.", changed.Key, a.scopeText(changed.Project))
	}
	for _, command := range a.restartsFor(changed) {
		a.printf("It is pending in a running project, until: %s", command)
	}
	return nil
}

// restartsFor is the commands that put a changed setting in force.
func (a *app) restartsFor(changed api.SettingChanged) (commands []string) {
	for _, project := range changed.PendingIn {
		commands = append(commands, a.commandsFor([]fault.Action{fault.OnMachine("restart", "--project", project)}, a.target)...)
	}
	return commands
}

package cli

import (
	"context"
	"slices"
	"strconv"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/op"
)

func (a *app) machineCommand() *ffcli.Command {
	list := func(ctx context.Context, _ []string) error { return a.listMachines(ctx) }
	var label string
	return a.define(spec{
		name: "machine", summary: "Add, list and inspect SSH machines",
		flags: a.flagSet().ssh().json(), run: list,
		subcommands: []*ffcli.Command{
			a.define(spec{
				name: "list", summary: "List the registered machines, without reaching them",
				flags: a.flagSet().ssh().json(), run: list,
			}),
			a.addMachineCommand(),
			a.inspectCommand(),
			a.disconnectCommand(),
			a.editMachineCommand(spec{
				name: "rename", summary: "Change a machine's label", examples: []string{"machine rename box --label 'Build box'"},
				flags: a.flagSet().text(&label, "label", "the new `LABEL`"),
			}, "Renamed", func() (op.EditMachine, error) { return op.RenameMachine(label), a.needLabel(label) }),
			a.editMachineCommand(spec{
				name: "enable", summary: "Let a machine be reached again", examples: []string{"machine enable box"},
			}, "Enabled", func() (op.EditMachine, error) { return op.EnableMachine(), nil }),
			a.editMachineCommand(spec{
				name: "disable", summary: "Stop reaching a machine; what runs there goes on", examples: []string{"machine disable box"},
			}, "Disabled", func() (op.EditMachine, error) { return op.DisableMachine(), nil }),
			a.removeMachineCommand(),
		},
	})
}

func (a *app) needLabel(label string) error {
	if label == "" {
		return a.usage("%s needs --label", a.command)
	}
	return nil
}

// jsonMachine is a row of OpenAlice's machine list, with the key added.
type jsonMachine struct {
	ID      string `json:"id"`
	Label   string `json:"label"`
	Target  string `json:"target"`
	Enabled bool   `json:"enabled"`
	SSHPort *int   `json:"sshPort"`
	Key     string `json:"key"`
}

func describeMachine(m origin.Machine) jsonMachine {
	return jsonMachine{ID: m.ID, Label: m.Label, Target: m.Target, Enabled: m.Enabled, SSHPort: orNull(m.SSHPort), Key: m.Key}
}

// orNull makes a zero value JSON's null.
func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func (a *app) listMachines(ctx context.Context) error {
	machines, err := a.origin.Machines(ctx)
	if err != nil {
		return err
	}
	type listedMachine struct {
		jsonMachine
		KeptLink *jsonKeptLink `json:"keptLink"`
	}
	kept := a.origin.KeptLinks(ctx, machines)
	listed, rows := []listedMachine{}, [][]string{{"LABEL", "KEY", "TARGET", "STATE"}}
	if slices.ContainsFunc(kept, func(link *origin.KeptLink) bool { return link != nil }) {
		rows[0] = append(rows[0], "LINK")
	}
	for i, machine := range machines {
		target, state := machine.Target, "enabled"
		if machine.SSHPort != 0 {
			target += " port " + strconv.Itoa(machine.SSHPort)
		}
		if !machine.Enabled {
			state = "disabled"
		}
		listed = append(listed, listedMachine{describeMachine(machine), describeKeptLink(kept[i])})
		rows = append(rows, []string{machine.Label, machine.Key, target, state, keptLinkText(kept[i])}[:len(rows[0])])
	}
	switch {
	case a.flags.json:
		return emitBare(a, struct {
			SchemaVersion int             `json:"schemaVersion"`
			Machines      []listedMachine `json:"machines"`
		}{1, listed})
	case len(machines) == 0:
		a.printf("No machine is registered. Add one with: %s machine add HOST --label LABEL", a.name)
	default:
		a.table(rows)
	}
	return nil
}

// hostFlags are how a host is reached, where the SSH configuration does not say.
type hostFlags struct {
	port     int
	identity string
}

func (s flagSet) host(into *hostFlags) flagSet {
	return s.ssh().port(&into.port, "ssh-port", "the SSH `PORT`").text(&into.identity, "identity", "the private key `FILE`")
}

func (a *app) addMachineCommand() *ffcli.Command {
	var login hostFlags
	var label string
	return a.define(spec{
		name: "add", arguments: "HOST", summary: "Register a machine, and put the agent on it",
		details: `Register a machine. HOST is whatever you give ssh: an alias, or [user@]host.
The agent is uploaded to ~/.local/share/alicectl there, now and whenever this
program changes. Nothing is started, and nothing needs root or the internet.`,
		examples: []string{
			"machine add ada@box --label box", "machine add box.example --label box --ssh-port 2222 --identity ~/.ssh/box --yes",
		},
		flags: a.flagSet().host(&login).yes().json().text(&label, "label", "the `LABEL` that --machine will take"),
		run: func(ctx context.Context, arguments []string) error {
			if err := a.needLabel(label); err != nil {
				return err
			}
			host, err := a.origin.Host(arguments[0], login.port, login.identity)
			if err != nil {
				return err
			}
			host.Label = label
			return a.addMachine(ctx, host)
		},
	})
}

func (a *app) addMachine(ctx context.Context, host origin.Machine) error {
	a.target = origin.Target{Machine: host}
	added, err := perform(ctx, a, op.AddMachine{})
	if err != nil {
		return err
	}
	machine, contact := added.Machine, added.Contact
	actions := []fault.Action{
		fault.OnMachine("project", "create"), fault.OnMachine("status", "--all"), fault.Command("deploy", machine.Selector(), "--name", "KEY"),
	}
	next := a.commandsFor(actions, origin.Target{Machine: machine})
	if a.flags.json {
		return emit(a, struct {
			Machine jsonMachine `json:"machine"`
			origin.Contact
			NextActions []string `json:"nextActions"`
		}{describeMachine(machine), contact, next})
	}
	a.printf("Added machine %s: %s, %s/%s.", machine.Label, contact.Hello.Hostname, contact.Hello.OS, contact.Hello.Arch)
	a.field("Agent", contact.Route.AgentPath)
	a.field("Deploy a project", next[2])
	a.field("Create a project", next[0])
	a.field("See what is there", next[1])
	return nil
}

// editMachineCommand completes a command that edits one entry of machines.json. done begins its result.
func (a *app) editMachineCommand(s spec, done string, edit func() (op.EditMachine, error)) *ffcli.Command {
	if s.flags.FlagSet == nil {
		s.flags = a.flagSet()
	}
	s.arguments = "MACHINE"
	s.flags = s.flags.ssh().yes().json()
	s.run = func(ctx context.Context, arguments []string) error {
		operation, err := edit()
		if err != nil {
			return err
		}
		machine, err := a.origin.RegisteredMachine(ctx, arguments[0])
		if err != nil {
			return err
		}
		a.target = origin.Target{Machine: machine}
		if machine, err = perform(ctx, a, operation); err != nil {
			return err
		}
		if a.flags.json {
			return emit(a, struct {
				Machine jsonMachine `json:"machine"`
			}{describeMachine(machine)})
		}
		a.printf("%s machine %s (%s).", done, machine.Label, machine.Target)
		return nil
	}
	return a.define(s)
}

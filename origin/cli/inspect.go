package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/probe/health"
)

// inspectWait is how long each Runtime has to answer an inventory.
const inspectWait = 750 * time.Millisecond

func (a *app) inspectCommand() *ffcli.Command {
	return a.define(spec{
		name: "inspect", arguments: "[MACHINE]", summary: "Reach one machine or all, and list what is there",
		details: `Reach one machine, or all at once, and list its platform and projects. One that
cannot be reached is listed with the cause, and the exit status is still 0.`,
		examples: []string{"machine inspect", "machine inspect box --json"},
		flags:    a.flagSet().machine().json(),
		run: func(ctx context.Context, arguments []string) error {
			if len(arguments) > 0 && a.flags.machine != "" {
				return a.usage("the machine is named twice, as an argument and by --machine")
			}
			return a.inspect(ctx, append(arguments, a.flags.machine)[0])
		},
	})
}

func (a *app) inspect(ctx context.Context, selector string) error {
	machines, err := a.origin.Fleet(ctx, selector)
	if err != nil {
		return err
	}
	readings, err := a.readFleet(ctx, machines, inspectWait, machineRows)
	if err != nil {
		return err
	}
	if !a.flags.json {
		a.table(machineRows(readings))
		if selector != "" && readings[0].Issue == nil {
			a.printf("")
			a.table(statusRows(readings))
		}
		a.explainIssues(readings)
		return nil
	}
	pair, saved := a.savedDefault(ctx)
	if !saved {
		pair = api.Pair{}
	}
	result := fleet.SnapshotOf(readings, pair).Document(a.commandsFor)
	if selector != "" {
		result.Machine, result.Machines = result.Machines[0], nil
	}
	return emitBare(a, result)
}

func machineRows(readings []origin.Reading) [][]string {
	rows := [][]string{{"MACHINE", "STATE", "TARGET", "HOSTNAME", "PLATFORM", "AGENT", "PROJECTS"}}
	for _, reading := range readings {
		row := []string{reading.Machine.Selector(), connectionText(reading), cmp.Or(reading.Machine.Target, "-")}
		hello, projects := reading.Inventory.Hello, reading.Shown()
		if len(projects) == 0 || reading.SameAs != nil {
			rows = append(rows, append(row, ""))
			continue
		}
		running := 0
		for _, project := range projects {
			if fleet.StandingNow(project).State == health.Running {
				running++
			}
		}
		count := fmt.Sprintf("%d of %d running", running, len(projects))
		rows = append(rows, append(row, hello.Hostname, hello.OS+"/"+hello.Arch, hello.Version, count))
	}
	return rows
}

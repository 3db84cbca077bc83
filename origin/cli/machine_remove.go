package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/probe/health"
)

func (a *app) removeMachineCommand() *ffcli.Command {
	var operation op.RemoveMachine
	return a.define(spec{
		name: "remove", arguments: "MACHINE", summary: "Forget a machine; with --clean, remove alicectl from it too",
		details: `Forget a machine. What runs there goes on, and is named first.

--clean first removes alicectl's agents, services and records there, its history
and alert destinations included. Every project must be stopped. No home is
deleted, and the projects stay registered for OpenAlice's own CLI. A lowered mode
is saved in its home, and the passphrases of scheduled backups are kept.`,
		examples: []string{"machine remove box", "machine remove box --clean --yes"},
		flags:    a.flagSet().ssh().yes().json().toggle(&operation.Clean, "clean", "remove alicectl's own files and services from it"),
		run: func(ctx context.Context, arguments []string) error {
			machine, err := a.origin.RegisteredMachine(ctx, arguments[0])
			if err != nil {
				return err
			}
			a.target = origin.Target{Machine: machine}
			return a.removeMachine(ctx, operation)
		},
	})
}

// leftProject is a project of a removed machine that runs, may run, or has a service.
type leftProject struct {
	Project string       `json:"project"`
	State   health.State `json:"state"`
	Trading string       `json:"trading,omitempty"`
	Service *api.Service `json:"service,omitempty"`
}

func (a *app) removeMachine(ctx context.Context, operation op.RemoveMachine) error {
	plan, err := operation.Plan(ctx, a.origin, a.request())
	if err != nil {
		return err
	}
	left := []leftProject{}
	if plan.Reading != nil {
		left = a.warnOfLeft(*plan.Reading)
	} else if a.showsPlan() {
		a.showClean(*plan.Clean)
	}
	if plan.Reading != nil && a.showsPlan() {
		a.flushWarnings() // under --json they would come after the question
	}
	removed, err := performPlanned(ctx, a, operation, plan)
	if err != nil {
		return err
	}
	if a.flags.json {
		return emit(a, struct {
			Machine jsonMachine `json:"machine"`
			// Left is null if the machine could not be asked.
			Left    []leftProject  `json:"left"`
			Cleaned *api.CleanPlan `json:"cleaned,omitempty"`
		}{describeMachine(removed.Machine), left, removed.Cleaned})
	}
	if removed.Cleaned == nil {
		a.printf("Removed machine %s (%s).", removed.Machine.Label, removed.Machine.Target)
		return nil
	}
	a.printf("Cleaned and removed machine %s (%s).", removed.Machine.Label, removed.Machine.Target)
	for _, kept := range removed.Cleaned.Kept {
		a.printf("Kept %s: %s.", kept.Path, kept.Reason)
	}
	return nil
}

// warnOfLeft names what goes on out of sight. It returns nil if that is not known.
func (a *app) warnOfLeft(reading origin.Reading) []leftProject {
	label := reading.Machine.Label
	if reading.Issue != nil {
		a.warn(warning{Message: fmt.Sprintf("what runs on %s is not known, and may still trade: %s", label, reading.Issue.Message)})
		return nil
	}
	left := []leftProject{}
	for _, row := range reading.Inventory.Projects {
		if row.Error == nil && row.Status.Class == api.ClassAbsent && row.Service == nil {
			continue
		}
		one := leftProject{Project: row.Project.Key, State: health.Error}
		if row.Error == nil {
			one.State = standingOf(row.StatusResult).State
		}
		text := fmt.Sprintf("%s/%s is %s", label, one.Project, one.State.Word())
		if row.Error == nil && row.Status.Class != api.ClassAbsent && row.Status.Trading != nil {
			one.Trading = health.TradingOf(row.Status).String()
			text += ", with trading " + one.Trading
		}
		if row.Service != nil {
			one.Service = &row.Service.Service
			text += ", and has " + one.Service.String()
		}
		left = append(left, one)
		a.warn(warning{Message: text})
	}
	if len(left) > 0 {
		advice := fault.Advice{Hint: "to end it, run down --all on the machine while it is registered, and remove it with --clean"}
		a.warn(a.describe("removing "+label+" stops none of that, and takes it out of status --all and the brake", advice, a.target))
	}
	return left
}

func (a *app) showClean(plan api.CleanPlan) {
	a.printf("Cleaning %s removes:", a.target.Machine.Label)
	for _, service := range plan.Services {
		a.printf("  %s", service)
	}
	a.field("  the agents in", plan.Agents)
	a.field("  the history, saved orders and other records in", plan.Records)
	a.field("  the alert destinations", strings.Join(plan.Alerts, ", "))
	a.field("  the schedules of backups to", strings.Join(plan.Schedules, ", "))
	for _, saved := range plan.Modes {
		a.printf("It saves the mode %s in %s, so that OpenAlice's own CLI keeps to it too.", saved.Mode, saved.Home)
	}
	a.printf("It leaves:")
	for _, home := range plan.Homes {
		a.field("  the home", home)
	}
	a.field("  the projects and their settings in", plan.Config)
	for _, kept := range plan.Kept {
		a.field("  "+kept.Path, kept.Reason)
	}
}

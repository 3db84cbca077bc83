package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

type jsonAlerts struct {
	Machines    []jsonMachineAlerts `json:"machines"`
	OperationID string              `json:"operationId,omitempty"`
}

type jsonMachineAlerts struct {
	Machine      string                 `json:"machine"`
	Destinations []api.AlertDestination `json:"destinations"`
	Unguarded    []jsonUnguarded        `json:"unguarded"`
	Warnings     []warning              `json:"warnings,omitempty"`
	Error        *jsonError             `json:"error,omitempty"`
}

type jsonUnguarded struct {
	Project     string   `json:"project"`
	Detail      string   `json:"detail"`
	NextActions []string `json:"nextActions"`
}

func (a *app) describeAlerts(answer origin.MachineAlerts) jsonMachineAlerts {
	machine := origin.Target{Machine: answer.Machine}
	row := jsonMachineAlerts{
		Machine: answer.Machine.Key, Destinations: append([]api.AlertDestination{}, answer.Destinations...), Unguarded: []jsonUnguarded{},
		Error: a.describeError(answer.Issue, machine),
	}
	for _, project := range answer.Unguarded {
		target := origin.Target{Machine: answer.Machine, Selection: api.Selection{Project: project.Key}}
		row.Unguarded = append(row.Unguarded, jsonUnguarded{project.Key, project.Detail, a.commandsFor(project.Next, target)})
	}
	for _, notice := range answer.Notices {
		row.Warnings = append(row.Warnings, a.describe(notice.Text, notice.Advice, machine))
	}
	return row
}

// reportAlerts gives the answers in one shape, whether they are those of one machine or of all.
func (a *app) reportAlerts(answers []origin.MachineAlerts, id origin.OperationID, draw func([]origin.MachineAlerts)) error {
	a.clearProgress()
	result := jsonAlerts{OperationID: id.String()}
	var failure error
	failed := 0
	for _, answer := range answers {
		result.Machines = append(result.Machines, a.describeAlerts(answer))
		if answer.Issue != nil {
			failure = answer.Issue
			failed++
		}
	}
	if failed > 0 && a.flags.all {
		failure = fault.Errorf(fault.CodeFleet, "%s --all: %d done, %d failed", a.command, len(answers)-failed, failed)
	}
	if a.flags.json {
		return emitOutcome(a, result, failure)
	}
	draw(answers)
	for i, answer := range answers {
		a.explainAlerts(answer.Machine.Selector(), result.Machines[i])
	}
	return failure
}

func (a *app) explainAlerts(machine string, row jsonMachineAlerts) {
	for _, w := range row.Warnings {
		a.explain("warning: "+machine+": ", w, nil)
	}
	for _, project := range row.Unguarded {
		text := fmt.Sprintf("%s/%s has no supervisor to send its alerts: %s", machine, project.Project, project.Detail)
		a.explain("warning: ", warning{Message: text, NextActions: project.NextActions}, nil)
	}
	if row.Error != nil && a.flags.all {
		a.explainError(machine+": ", row.Error)
	}
}

func (a *app) drawAlertList(answers []origin.MachineAlerts) {
	if !a.flags.all && len(answers[0].Destinations) == 0 {
		if answers[0].Issue == nil {
			add := a.commandsFor([]fault.Action{fault.OnMachine("alerts", "add", "NAME", "--url", "-")}, origin.Target{Machine: answers[0].Machine})
			a.printf("Nobody would be told of an incident on %s. Add a destination with: %s", answers[0].Machine.Name(), add[0])
		}
		return
	}
	rows := [][]string{{"MACHINE", "NAME", "FORMAT", "WAITING", "LAST DELIVERY", "STATE"}}
	for _, answer := range answers {
		machine := answer.Machine.Selector()
		if answer.Issue != nil {
			rows = append(rows, []string{machine, "-", "-", "-", "-", "unknown"})
		} else if len(answer.Destinations) == 0 {
			rows = append(rows, []string{machine, "-", "-", "-", "-", "nobody would be told"})
		}
		for _, d := range answer.Destinations {
			delivered, state := "-", "ok"
			if !d.DeliveredAt.IsZero() {
				delivered = d.DeliveredAt.Local().Format(time.DateTime)
			}
			if d.Failure != "" {
				state = "failing: " + d.Failure
			}
			rows = append(rows, []string{machine, d.Name, cmp.Or(string(d.Format), "-"), strconv.Itoa(d.Waiting), delivered, state})
		}
	}
	a.table(rows)
}

// drawAlertOutcomes leaves the failures to their errors.
func (a *app) drawAlertOutcomes(answers []origin.MachineAlerts) {
	for _, answer := range answers {
		machine := answer.Machine.Name()
		if len(answer.Destinations) == 0 && answer.Issue == nil {
			a.printf("Skipped %s, which has no such destination.", machine)
		}
		for _, d := range answer.Destinations {
			switch d.Outcome {
			case api.AlertAdded:
				a.printf("Added %s (%s) on %s. %s", d.Name, d.Format, machine, testText(d))
			case api.AlertReplaced:
				a.printf("Replaced the URL of %s (%s) on %s. %s", d.Name, d.Format, machine, testText(d))
			case api.AlertDelivered:
				a.printf("Tested %s (%s) from %s. %s", d.Name, d.Format, machine, testText(d))
			case api.AlertRemoved:
				a.printf("Removed %s from %s.", d.Name, machine)
			}
		}
	}
}

func testText(d api.AlertDestination) string {
	switch {
	case d.Unconfirmed:
		return "The service accepted a test, but does not say whether anyone is shown it: check that it has arrived."
	case d.Format == api.FormatHeartbeat:
		return "A ping was delivered."
	default:
		return "A test message was delivered."
	}
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
	"alicectl/origin/promote"
	"alicectl/probe/format"
)

func (a *app) promoteCommand() *ffcli.Command {
	var operation op.Promote
	return a.define(spec{
		name: "promote", summary: "Make a standby the copy that trades",
		details: `Stop and retire the copy that trades, and give the standby its mode back. TARGET is
KEY or MACHINE/KEY. A standby that runs is restarted; one that is stopped stays so.
It is refused if the other copy has a newer ledger or newer schedule markers.
If that copy cannot be reached, it needs --original-is-off, which --yes does not
imply. Run it again when that machine answers, to retire the original.`,
		examples: []string{"project promote box/lab", "project promote lab --original-is-off"},
		flags: a.flagSet().selectors().yes().idle().operation().json().
			toggle(&operation.OriginalIsOff, "original-is-off", "go ahead though the original cannot be reached: you know that it is off"),
		run: func(ctx context.Context, _ []string) error {
			return a.onTarget(ctx, func() error { return a.promote(ctx, operation) })
		},
	})
}

func (a *app) promote(ctx context.Context, operation op.Promote) error {
	planned, err := operation.Plan(ctx, a.origin, a.request())
	if planned.Promotion == nil {
		return err
	}
	plan := *planned.Promotion
	a.showPromotion(plan)
	if err != nil {
		return err
	}
	if len(plan.Doubts) > 0 {
		a.warn(warning{Message: strings.Join(plan.Doubts, "; "), Hint: promote.RevokeAdvice})
	}
	operation.Reviewed = &plan
	done, err := performPlanned(ctx, a, operation, planned)
	if err != nil {
		return err
	}
	var next []fault.Action
	if done.Status.Class == api.ClassAbsent {
		next = append(next, fault.OnProject("up"))
	}
	result := a.aboutChange(plan.Project.Key, next...)
	if a.flags.json {
		return emit(a, struct {
			promote.Result
			about
		}{done, result})
	}
	for _, place := range done.Retired {
		a.printf("Retired %s.", place)
	}
	if done.WasStandby {
		a.printf("Promoted %s.", plan.Project.Place())
	} else {
		a.printf("%s is the active copy already.", plan.Project.Place())
	}
	a.drawTrading(done.Status)
	for _, command := range result.NextActions {
		a.field("It is stopped, so nothing trades until", command)
	}
	return nil
}

// showPromotion gives warnings, so that --json has them too.
func (a *app) showPromotion(plan promote.Plan) {
	role := plan.Project.Role
	if role.Standby == nil {
		return
	}
	age := fleet.DurationText(max(0, time.Since(role.Standby.CopiedAt)))
	a.warn(warning{Message: fmt.Sprintf("this copy is %s old: it was taken from %s at %s, and its mode will be %s",
		age, role.Standby.From, format.Time(role.Standby.CopiedAt.Local()), cmp.Or(role.Mode, api.TradingPro))})
	if plan.LoweredBy != "" {
		a.warn(warning{Message: "that mode is lower than the one that it was copied with, because " + plan.LoweredBy})
	}
	if issues := plan.Project.Issues; len(issues) > 0 {
		a.warn(warning{Message: "these scheduled Issues will fire in it, those that are overdue at once: " + strings.Join(issues, ", ")})
	}
}

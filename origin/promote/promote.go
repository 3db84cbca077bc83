// Package promote makes a standby the copy that trades. Every other copy that could trade is retired first,
// so a failure at any step leaves none trading rather than two, and the same command then finishes the work.
package promote

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

// RevokeAdvice goes with every promotion whose original was not reached.
const RevokeAdvice = "revoke the broker keys that the original holds, and enter new ones in this copy: " +
	"nothing else stops the original from trading if its machine comes back"

// Result is a promotion that has been done.
type Result struct {
	// WasStandby is false if the project was the active copy already.
	WasStandby bool        `json:"wasStandby"`
	Retired    []api.Place `json:"retired"`
	// Unretired are remembered in the home, until a later promote retires them.
	Unretired []api.Place `json:"unretired"`
	api.Promoted
}

// CheckReached fails if a copy may be trading out of reach, unless the user has said that none is.
func (p Plan) CheckReached(originalIsOff bool) error {
	if len(p.Doubts) == 0 || originalIsOff {
		return nil
	}
	failure := fault.Errorf(api.CodeOriginalUnreached, "another copy may still be trading: %s", strings.Join(p.Doubts, "; "))
	if p.Project.Role.Standby == nil && len(p.Unreached) > 0 {
		return failure.WithHint("run this again when that machine answers; if it is gone for good, remove the machine and add --original-is-off")
	}
	return failure.WithHint("make sure that it is switched off, and then add --original-is-off; %s", RevokeAdvice)
}

// Retires lists the copies that are not retired yet.
func (p Plan) Retires() []Found {
	return slices.DeleteFunc(slices.Clone(p.Others), Found.isRetired)
}

// isRetired is false of a copy that still runs, whatever its role.
func (f Found) isRetired() bool { return f.Role.Retired != nil && !f.Running }

// Apply carries out a plan that has passed CheckReached.
func Apply(ctx context.Context, o *origin.Origin, plan Plan, idle api.Idle, id origin.OperationID, watch api.Watcher) (done Result, err error) {
	defer func() {
		if err != nil && len(done.Retired) > 0 {
			watch.Notice(fault.Advice{Hint: "run the same command again to finish the promotion"},
				"%s is retired, so it may be that no copy trades now", done.Retired[0])
		}
	}()
	project := plan.Project
	done = Result{WasStandby: project.Role.Standby != nil, Retired: []api.Place{}, Unretired: append([]api.Place{}, plan.Unreached...)}
	params := api.PromoteParams{Selection: project.Target.Selection, Unretired: plan.Unreached}
	if done.WasStandby {
		params.StandbyID = project.Role.Standby.ID
		// Its restart is a planned one, and must be refused, if it is to be, before the original is stopped.
		now, err := inspect(ctx, o, project.Target, &idle, watch)
		if err != nil {
			return done, err
		}
		if now.Role.Name != api.RoleStandby {
			return done, fault.Errorf(api.CodeConflict, "project %s has become %s since the promotion was planned", now.Key, now.Role.Name)
		}
	}
	for i, other := range plan.Others {
		step := id.Step(fmt.Sprintf("retire-%d", i))
		if err := plan.retire(ctx, o, other, idle, step, watch); err != nil {
			return done, err
		}
		if !other.isRetired() {
			done.Retired = append(done.Retired, other.Place())
		}
	}
	params.MaxMode = plan.Project.Role.Mode
	done.Promoted, err = origin.Change(ctx, o, project.Target.Machine, api.MethodPromote, params, api.DefaultStartWait, id, watch)
	if err == nil {
		plan.warnOfLowerMode(watch)
		plan.warnOfDefault(ctx, o, watch)
	}
	return done, err
}

func (p Plan) warnOfLowerMode(watch api.Watcher) {
	if p.LoweredBy != "" {
		watch.Notice(fault.Advice{Next: []fault.Action{fault.OnProject("mode", "pro")}},
			"project %s is in %s, and places no orders, because %s", p.Project.Key, p.Project.Role.Mode, p.LoweredBy)
	}
}

func (p Plan) warnOfDefault(ctx context.Context, o *origin.Origin, watch api.Watcher) {
	pair, _, err := o.Default(ctx)
	for _, other := range p.Retires() {
		if err == nil && p.Project.Registered && o.IsProject(ctx, pair, other.Target.Machine, other.Key) {
			use := fault.Command("project", "use", p.Project.Target.Machine.Selector()+"/"+p.Project.Key)
			watch.Notice(fault.Advice{Next: []fault.Action{use}}, "the Default is still %s, which is now retired", pair)
		}
	}
}

// retire also visits a copy that is retired already, which may be running, or may have only the setting.
// It lowers the plan's mode if that of the copy has been lowered since the plan, as in its Web UI.
func (p *Plan) retire(ctx context.Context, o *origin.Origin, other Found, idle api.Idle, id origin.OperationID, watch api.Watcher) error {
	params := api.RetireParams{
		Selection: other.Target.Selection, Retirement: api.Retirement{To: p.Project.Place()}, Seen: other.Role.Successor(), Idle: idle,
	}
	standby := p.Project.Role.Standby
	if standby != nil {
		params.Retirement.StandbyID = standby.ID
	}
	if p.compares(other) {
		params.NotAfter, params.CopiedAt, params.LimitedAt = &p.Project.Records, standby.CopiedAt, other.LimitedAt
	}
	watch.Stage("retiring %s", other.Place())
	retired, err := origin.Change(ctx, o, other.Target.Machine, api.MethodRetire, params, idle.Limit(), id, func(event api.Event) {
		if event.Kind == api.EventNotice {
			event.Text, event.Advice = other.Place().String()+": "+event.Text, other.aim(event.Advice)
		}
		watch.Send(event)
	})
	switch {
	case fault.CodeOf(err) == api.CodeOriginalNewer:
		return p.errNewer(other, err.Error())
	case err != nil:
		failure := fault.Wrap(err, "%s could not be retired", other.Place())
		failure.Advice = other.aim(failure.Advice)
		return failure
	}
	p.lower(retired.Mode, causeSetTo, other.Place())
	if standby == nil && other.Records.NewerThan(p.Project.Records, time.Now()) != "" {
		watch.Notice(fault.Advice{Hint: "check the orders and positions at the broker"},
			"%s has trades or scheduled runs that this copy lacks; they stay in %s", other.Place(), other.Home)
	}
	return nil
}

// aim makes advice name this copy, since a surface would add the standby's selectors.
func (f Found) aim(advice fault.Advice) fault.Advice {
	advice.Next = slices.Clone(advice.Next)
	for i, action := range advice.Next {
		selectors := []string{"--machine", f.Target.Machine.Selector()}
		switch action.Scope {
		case fault.ScopeNone:
			continue
		case fault.ScopeProject:
			selectors = append(selectors, "--home", f.Home)
		}
		advice.Next[i] = fault.Command(slices.Concat(selectors, action.Args)...)
	}
	return advice
}

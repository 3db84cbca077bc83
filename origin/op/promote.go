package op

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/promote"
)

// Promote makes the target, a standby, the copy that trades. On a project that was promoted
// while its original could not be reached, it retires that original.
type Promote struct {
	// OriginalIsOff is the user's word that no copy trades out of reach.
	OriginalIsOff bool
	// Reviewed is the plan that the user agreed to. If it is nil, Run makes one.
	Reviewed *promote.Plan
}

// Describe implements Operation.
func (Promote) Describe() Description {
	return Description{
		Command: "project promote", Verb: "Promote", Doing: "Promoting", Warning: "The copy that trades now is stopped and retired.",
	}
}

// Plan implements Operation. It returns a plan with EORIGINALUNREACHED too, so that a surface can show what is at stake.
func (p Promote) Plan(ctx context.Context, o *origin.Origin, r Request) (Plan, error) {
	plan, err := promote.NewPlan(ctx, o, r.Target, r.Watch)
	if err != nil {
		return Plan{}, err
	}
	var retires []string
	for _, other := range plan.Retires() {
		retires = append(retires, other.Place().String())
	}
	var question string
	mode := cmp.Or(plan.Project.Role.Mode, api.TradingPro)
	switch isStandby := plan.Project.Role.Standby != nil; {
	case isStandby && len(retires) > 0:
		question = fmt.Sprintf("Stop and retire %s, and promote %s, in %s?", strings.Join(retires, " and "), plan.Project.Place(), mode)
	case isStandby:
		question = fmt.Sprintf("Promote %s, in %s?", plan.Project.Place(), mode)
	case len(retires) > 0:
		question = fmt.Sprintf("Stop and retire %s?", strings.Join(retires, " and "))
	}
	return Plan{Question: question, Promotion: &plan}, plan.CheckReached(p.OriginalIsOff)
}

// Run implements Operation. It restarts a standby that is running, and does not start one that is stopped.
func (p Promote) Run(ctx context.Context, o *origin.Origin, r Request) (result Result[promote.Result], err error) {
	if p.Reviewed == nil {
		plan, err := p.Plan(ctx, o, r)
		if err != nil {
			return result, err
		}
		p.Reviewed = plan.Promotion
	}
	if err := p.Reviewed.CheckReached(p.OriginalIsOff); err != nil {
		return result, err
	}
	done, err := promote.Apply(ctx, o, *p.Reviewed, r.Idle, r.ID, r.Watch)
	if err != nil {
		return result, err
	}
	return Result[promote.Result]{Value: done, Outcome: "promoted", Status: &done.Status}, nil
}

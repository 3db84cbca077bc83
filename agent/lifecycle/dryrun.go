package lifecycle

import (
	"context"
	"errors"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/provider"
)

// DryRun says what Up would do, by the same checks, and changes nothing.
func (r *Runtime) DryRun(ctx context.Context, params api.StartParams) (api.DryRun, error) {
	s := r.newStart(params, api.ModeDetached)
	seen := s.settle(ctx)
	rehearsal := api.DryRun{Status: seen.Status}
	var err error
	if rehearsal.Actions, err = s.dryRun(ctx, seen); err != nil {
		rehearsal.Blocker = fault.AsError(err)
	}
	return rehearsal, ctx.Err()
}

func (s *start) dryRun(ctx context.Context, seen Observation) (actions []string, err error) {
	if err := s.checkProject(); err != nil {
		return nil, err
	}
	var old predecessor
	switch next, err := s.decide(seen); {
	case err != nil:
		return nil, err
	case next == leaveRunning:
		return []string{"leave the Runtime running"}, nil
	case next == waitForOthers:
		return []string{"wait for the Runtime, which is " + string(seen.Status.Class)}, nil
	case next == replace:
		old, actions = s.describePredecessor(seen), []string{"end " + ownerText(seen)}
	case !s.homeExists():
		actions = []string{"make the home " + s.home.Dir}
	}
	s.SkipPrepare, s.Rebuild = true, false
	plan, err := s.plan(ctx, old)
	if plan.AppDir != "" && s.launch.Prepare.Value != "" && errors.Is(err, provider.ErrNotBuilt) {
		actions, err = append(actions, "run the prepare setting in "+plan.AppDir), nil
	}
	if err != nil {
		return nil, err
	}
	return append(actions, "start "+providerText(plan.Kind, plan.AppDir)), nil
}

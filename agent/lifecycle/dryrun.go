package lifecycle

import (
	"context"
	"errors"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/provider"
	"alicectl/probe/health"
)

// DryRun says what Up would do, by the same checks, and changes nothing.
func (r *Runtime) DryRun(ctx context.Context, params api.StartParams) (api.DryRun, error) {
	params.SkipPrepare, params.Rebuild = true, false
	request := newStartRequest(desired.Up, params)
	seen, step, err := r.decideStart(ctx, request)
	result := api.DryRun{Status: seen.Status}
	if projectErr := r.checkProject(); projectErr != nil {
		err = projectErr
	}
	if err == nil {
		result.Actions, err = r.describeStep(ctx, request, seen, step)
	}
	if err != nil {
		result.Blocker = fault.AsError(err)
	}
	return result, ctx.Err()
}

func (r *Runtime) describeStep(ctx context.Context, request startRequest, seen Observation, step desired.Step) ([]string, error) {
	var actions []string
	switch {
	case step == desired.Keep:
		return []string{"leave the Runtime running"}, nil
	case step == desired.Wait:
		return []string{"wait for the Runtime, which is " + health.State(seen.Status.Class).Word()}, nil
	case step == desired.Replace:
		actions = []string{"end " + ownerText(seen)}
	case !r.homeExists():
		actions = []string{"make the home " + r.home.Dir}
	}
	plan, err := r.planStart(ctx, request, r.predecessorOf(seen))
	switch {
	case plan.AppDir != "" && r.launch.Prepare.Value != "" && errors.Is(err, provider.ErrNotBuilt):
		actions = append(actions, "run the prepare setting in "+plan.AppDir)
	case err != nil:
		return nil, err
	}
	return append(actions, "start "+providerText(plan.Kind, plan.AppDir)), nil
}

// CheckStart says why a start would fail if nothing ran. It builds nothing, and changes nothing.
func (r *Runtime) CheckStart(ctx context.Context, seen Observation) error {
	if err := r.checkProject(); err != nil {
		return err
	}
	_, err := r.planStart(ctx, newStartRequest(desired.Up, api.StartParams{SkipPrepare: true}), r.predecessorOf(seen))
	return err
}

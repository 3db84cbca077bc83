package origin

import (
	"context"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// PlanPurge says what purging the target would delete.
func (o *Origin) PlanPurge(ctx context.Context, target Target, watch api.Watcher) (api.PurgePlan, error) {
	return Ask(ctx, o, target.Machine, api.MethodPlanPurge, api.RemoveParams{Key: target.Selection.Project}, api.PurgeLimit, watch)
}

// Purge deletes a project, if its home is still the one that was planned. The Default stays.
func (o *Origin) Purge(ctx context.Context, target Target, planned api.PurgePlan, id OperationID, watch api.Watcher) (api.PurgePlan, error) {
	key := target.Selection.Project
	params := api.PurgeParams{Key: key, Home: planned.Project.Home, HomeID: planned.Project.HomeID}
	purged, err := Change(ctx, o, target.Machine, api.MethodPurge, params, api.PurgeLimit, id, watch)
	if err == nil {
		o.forgetProject(target.Machine, key)
		o.warnIfDefault(ctx, watch, func(pair api.Pair) bool { return o.IsProject(ctx, pair, target.Machine, key) })
	}
	return purged, err
}

// LastLook reads a machine that is about to be forgotten. It uploads nothing, asks nothing and does not wait long,
// since a machine is often removed because it is gone.
func (o *Origin) LastLook(ctx context.Context, machine Machine) Reading {
	late := fault.Errorf(fault.CodeSSHUnavailable, "%s did not answer within %s", machine.Name(), aliasLimit)
	ctx, cancel := context.WithTimeoutCause(ctx, aliasLimit, late)
	defer cancel()
	return o.read(ctx, machine.WithoutUpload().Unattended(), 0)
}

// PlanClean says what cleaning a machine would remove. It refuses one that is still managed under another name.
func (o *Origin) PlanClean(ctx context.Context, machine Machine, watch api.Watcher) (api.CleanPlan, error) {
	contact, err := o.Greet(ctx, machine, watch)
	if err != nil {
		return api.CleanPlan{}, fault.Wrap(err, "machine %s must be reached to be cleaned, and is still registered", machine.Label)
	}
	others, err := o.Fleet(ctx, "")
	if err != nil {
		return api.CleanPlan{}, err
	}
	others = slices.DeleteFunc(others, func(other Machine) bool { return other.Key == machine.Key })
	if alias := o.findAliasAmong(ctx, others, contact.Hello.Account); alias != nil {
		return api.CleanPlan{}, fault.Errorf(api.CodeNotDeleted,
			"nothing was deleted: %s is the same machine and account as %s, which still needs its services and records",
			machine.Label, alias.Selector()).Try(fault.Command("machine", "remove", machine.Label))
	}
	return Ask(ctx, o, machine, api.MethodPlanClean, api.None{}, 0, watch)
}

// Clean removes our services, records and agents from a machine. Any later request would upload the agent again.
func (o *Origin) Clean(ctx context.Context, machine Machine, watch api.Watcher) (api.CleanPlan, error) {
	cleaned, err := call(ctx, o, machine, api.MethodClean, api.None{}, api.MaxWait, api.CallOptions{Watch: watch})
	if err != nil {
		return cleaned, fault.Wrap(err, "machine %s is still registered", machine.Label)
	}
	return cleaned, nil
}

package origin

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// CredentialCopy is the AI credentials of one project, on their way to another. A surface cannot see them.
type CredentialCopy struct {
	to     Target
	params api.MergeVaultParams
}

// Count is how many credentials the source has.
func (c CredentialCopy) Count() int { return len(c.params.Credentials) }

// PlanCredentialCopy reads the source's AI vault, and changes nothing.
func (o *Origin) PlanCredentialCopy(ctx context.Context, from, to Target, watch api.Watcher) (CredentialCopy, error) {
	source := api.Pair{Machine: from.Machine.Key, Project: from.Selection.Project}
	if from.Machine.Key == to.Machine.Key && source.Project == to.Selection.Project {
		return CredentialCopy{}, fault.Errorf(fault.CodeUsage, "%s is both the source and the destination", source)
	}
	vault, err := Ask(ctx, o, from.Machine, api.MethodReadVault, from.Selection, 0, watch)
	plan := CredentialCopy{
		to: to, params: api.MergeVaultParams{Selection: to.Selection, Credentials: vault.Credentials, From: source.String()},
	}
	if err != nil {
		return plan, err
	}
	// Reach the destination first, because comparing the hosts has a deadline, and a login may ask the user questions.
	if _, err := o.linkTo(ctx, to.Machine, watch); err != nil {
		return plan, err
	}
	if sameHost, _ := o.CompareHosts(ctx, from.Machine, to.Machine); sameHost {
		plan.params.FromHome = vault.Home
	}
	return plan, nil
}

// CopyCredentials adds to the destination's AI vault what it lacks.
func (o *Origin) CopyCredentials(ctx context.Context, plan CredentialCopy, id OperationID, watch api.Watcher) (api.VaultMerged, error) {
	if plan.Count() == 0 {
		// Nothing is written, but a destination that does not exist is still a mistake.
		_, err := o.Status(ctx, plan.to, 0, watch)
		return api.VaultMerged{Added: []string{}, Skipped: []string{}, Renamed: []api.SlugRenamed{}}, err
	}
	return Change(ctx, o, plan.to.Machine, api.MethodMergeVault, plan.params, 0, id, watch)
}

package origin

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// DowngradeConfig moves a machine's config.json back to an earlier schema.
func (o *Origin) DowngradeConfig(
	ctx context.Context, machine Machine, schema int, op Operation, watch api.Watcher,
) (api.Downgraded, error) {
	return Change(ctx, o, machine, api.MethodDowngradeConfig, api.DowngradeParams{Schema: schema}, 0, op, watch)
}

// examineOwnConfig checks this computer's config.json while the project is on another.
// The Default is kept here, and so is the openalice that the user types.
func (o *Origin) examineOwnConfig(ctx context.Context) []api.Check {
	const id = "origin.openalice"
	sharing, err := Ask(ctx, o, Local(), api.MethodCheckSharing, api.None{}, doctorSlack, nil)
	if err != nil {
		return []api.Check{api.Unverified.Because(id, err)}
	}
	readable := sharing.Readable
	readable.ID = id
	readable.Summary = "on this computer, " + readable.Summary
	for i, action := range readable.Next {
		readable.Next[i] = fault.Command(action.Args...) // without the other machine's selector
	}
	return []api.Check{readable, sharing.Default}
}

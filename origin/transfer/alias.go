package transfer

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

// transferID identifies the transfer of one content to one home. The id depends on the destination's key, so if the transfer
// was begun under another name for that machine, the id under that name is returned.
func transferID(ctx context.Context, o *origin.Origin, to origin.Machine, scan api.HomeScan, report api.DestinationReport) string {
	idUnder := func(key string) string {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", scan.Source.ProjectID, key, report.Home, scan.Digest))
		return fmt.Sprintf("transfer-%x", sum[:20])
	}
	machines, _ := o.Fleet(ctx, "") // without the list, no other name is known
	for _, machine := range machines {
		id := idUnder(machine.Key)
		begun := id == scan.RetiredBy || (report.Arrived != nil && id == report.Arrived.TransferID)
		if begun && o.IsSameAccount(ctx, to, machine.Key) {
			return id
		}
	}
	return idUnder(to.Key)
}

// checkSameHost adds a note to the plan if its two machines are one host, and a blocker if the new home would be inside the
// source's.
func checkSameHost(ctx context.Context, o *origin.Origin, plan *Plan) {
	from, to := plan.request.From.Machine, plan.request.To
	if from.Key == to.Key {
		return
	}
	sameHost, sameAccount := o.CompareHosts(ctx, from, to)
	if !sameHost {
		return
	}
	relation := "another account on the same host as"
	if sameAccount {
		relation = "the same machine and account as"
	}
	plan.Notes = append(plan.Notes,
		fmt.Sprintf("%s is %s %s, so the project does not leave that host", to.Selector(), relation, from.Selector()))
	// The destination's registry refuses this itself only if the source is one of its own projects.
	if !sameAccount && strings.HasPrefix(plan.Destination.Home+"/", plan.Source.Home+"/") {
		inside := fault.Errorf(api.CodeDestHome, "%s is in the source's own home, since %s and %s are one host",
			plan.Destination.Home, to.Selector(), from.Selector())
		plan.Blockers = append(plan.Blockers, inside.WithHint("choose a --to-home outside %s", plan.Source.Home))
		plan.ReadyToApply = false
	}
}

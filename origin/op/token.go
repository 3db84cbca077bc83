package op

import (
	"context"
	"fmt"

	"alicectl/agent/api"
	"alicectl/origin"
)

// ReplaceAdminToken gives the target's OpenAlice a new admin token.
type ReplaceAdminToken struct{}

// Describe implements Operation.
func (ReplaceAdminToken) Describe() Description {
	return Description{Command: "token --new", Verb: "Replace the admin token of", Doing: "Replacing the admin token of"}
}

// Plan implements Operation.
func (ReplaceAdminToken) Plan(_ context.Context, _ *origin.Origin, r Request) (Plan, error) {
	return Plan{Question: fmt.Sprintf("Replace the admin token of %s? The old one stops working, and every browser is signed out.", targetName(r.Target))}, nil
}

// Run implements Operation.
func (ReplaceAdminToken) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.None], error) {
	_, err := origin.Change(ctx, o, r.Target.Machine, api.MethodReplaceAdminToken, r.Target.Selection, api.DefaultStartWait, r.ID, r.Watch)
	return Result[api.None]{Outcome: "replaced"}, err
}

package op

import (
	"context"
	"fmt"

	"alicectl/agent/api"
	"alicectl/origin"
)

// CreateProject registers a project on the target's machine. It neither starts it nor makes it the Default.
type CreateProject struct{ Params api.CreateParams }

// Describe implements Operation.
func (CreateProject) Describe() Description {
	return Description{Command: "create", Verb: "Create", Doing: "Creating"}
}

// Plan implements Operation.
func (c CreateProject) Plan(_ context.Context, o *origin.Origin, r Request) (Plan, error) {
	home, err := o.Path(r.Target.Machine, c.Params.Home)
	question := fmt.Sprintf("Create project %s in %s on %s?", c.Params.Key, home, r.Target.Machine.Name())
	return Plan{Question: question, Harmless: true}, err
}

// Run implements Operation.
func (c CreateProject) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.Project], error) {
	project, err := o.CreateProject(ctx, r.Target.Machine, c.Params, r.ID, r.Watch)
	return Result[api.Project]{Value: project, Outcome: "created"}, err
}

// RemoveProject unregisters a project, and keeps its home.
type RemoveProject struct{}

// Describe implements Operation.
func (RemoveProject) Describe() Description {
	return Description{Command: "project remove", Verb: "Unregister", Doing: "Unregistering", Warning: "Its home stays."}
}

// Plan implements Operation.
func (RemoveProject) Plan(_ context.Context, _ *origin.Origin, r Request) (Plan, error) {
	return Plan{Question: fmt.Sprintf("Unregister %s, and remove its service if it has one? Its home stays.", targetName(r.Target))}, nil
}

// Run implements Operation.
func (RemoveProject) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.Project], error) {
	project, err := o.RemoveProject(ctx, r.Target, r.ID, r.Watch)
	return Result[api.Project]{Value: project, Outcome: "unregistered"}, err
}

// UseProject makes a project the Default, and returns its status.
type UseProject struct{ noQuestion }

// Describe implements Operation.
func (UseProject) Describe() Description {
	return Description{Command: "project use", Verb: "Use", Doing: "Choosing"}
}

// Run implements Operation.
func (UseProject) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.StatusResult], error) {
	_, status, err := o.Use(ctx, r.Target, r.Watch)
	return Result[api.StatusResult]{Value: status, Outcome: "is the Default", Status: &status.Status}, err
}

// CopyCredentials adds the AI credentials that were read from From to the target's.
type CopyCredentials struct {
	From origin.Target
	Copy origin.CredentialCopy
}

// Describe implements Operation.
func (CopyCredentials) Describe() Description {
	return Description{Command: "project copy-ai-creds", Verb: "Copy AI credentials to", Doing: "Copying AI credentials to"}
}

// Plan implements Operation.
func (c CopyCredentials) Plan(_ context.Context, _ *origin.Origin, r Request) (Plan, error) {
	if c.Copy.Count() == 0 {
		return Plan{}, nil
	}
	question := fmt.Sprintf("Copy the AI credentials of %s (%d) to %s?", targetName(c.From), c.Copy.Count(), targetName(r.Target))
	return Plan{Question: question}, nil
}

// Run implements Operation.
func (c CopyCredentials) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.VaultMerged], error) {
	merged, err := o.CopyCredentials(ctx, c.Copy, r.ID, r.Watch)
	return Result[api.VaultMerged]{Value: merged, Outcome: "copied"}, err
}

// ChangeSetting sets or removes one setting.
type ChangeSetting struct {
	noQuestion
	Change api.SettingChange
}

// Describe implements Operation.
func (c ChangeSetting) Describe() Description {
	if c.Change.Value == nil {
		return Description{Command: "config unset", Verb: "Unset", Doing: "Unsetting"}
	}
	return Description{Command: "config set", Verb: "Set", Doing: "Setting"}
}

// Run implements Operation.
func (c ChangeSetting) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.SettingChanged], error) {
	changed, err := o.ChangeSetting(ctx, r.Target, c.Change, r.ID, r.Watch)
	return Result[api.SettingChanged]{Value: changed, Outcome: "saved"}, err
}

// DowngradeConfig moves the config.json of the target's machine back to an earlier schema.
type DowngradeConfig struct {
	noQuestion
	Schema int
}

// Describe implements Operation.
func (DowngradeConfig) Describe() Description {
	return Description{Command: "config downgrade", Verb: "Downgrade", Doing: "Downgrading"}
}

// Run implements Operation.
func (d DowngradeConfig) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.Downgraded], error) {
	downgraded, err := o.DowngradeConfig(ctx, r.Target.Machine, d.Schema, r.ID, r.Watch)
	return Result[api.Downgraded]{Value: downgraded, Outcome: "downgraded"}, err
}

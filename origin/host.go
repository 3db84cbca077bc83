package origin

import (
	"context"
	"fmt"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// HostPlan is what registering a host and starting a project there would do.
type HostPlan struct {
	Platform string `json:"platform"`
	// Agent is the version of the agent that is there, or "".
	Agent string `json:"agent"`
	// Status is nil if there is no agent to ask.
	Status  *api.Status `json:"status"`
	Actions []string    `json:"actions"`
	// Blocker is why it cannot be done.
	Blocker *fault.Error `json:"-"`
}

// PlanHost looks at a host and leaves it as it is, using any agent that is already there.
func (o *Origin) PlanHost(ctx context.Context, target Target, params api.StartParams, watch api.Watcher) (HostPlan, error) {
	target.Machine = target.Machine.WithoutUpload()
	if err := o.CompleteStart(&params, target); err != nil {
		return HostPlan{}, err
	}
	plan := HostPlan{Actions: []string{}}
	contact, err := o.Greet(ctx, target.Machine, watch)
	if missing, found := MissingAgent(err); found {
		plan.Platform = missing.Platform.String()
		if missing.HaveBuild {
			plan.Actions = append(plan.Actions, "upload the agent to "+missing.Directory,
				"start the Runtime unless it is running, which only an agent can tell")
		} else {
			plan.Blocker = fault.Errorf(fault.CodeAgentBuild, "there is no agent build for %s here", missing.Platform).
				WithHint("make agents builds them for Linux and macOS, on amd64 and arm64")
		}
		return plan, nil
	}
	if err != nil {
		return plan, err
	}
	plan.Platform, plan.Agent = contact.Hello.OS+"/"+contact.Hello.Arch, contact.Hello.Version
	if contact.Hello.Identity != o.options.Build.Identity {
		plan.Actions = append(plan.Actions,
			fmt.Sprintf("upload this program's agent, %s, beside the one that is there", o.options.Build.Version))
	}
	dryRun, err := Ask(ctx, o, target.Machine, api.MethodDryRun, params, 0, watch)
	plan.Status, plan.Actions, plan.Blocker = &dryRun.Status, append(plan.Actions, dryRun.Actions...), dryRun.Blocker
	return plan, err
}

package origin

import (
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe/health"
)

// ReadTarget is ReadFleet for one pinned project, which need not be registered.
func (o *Origin) ReadTarget(ctx context.Context, target Target, wait time.Duration) Reading {
	reading := Reading{Machine: target.Machine, Connection: health.Online}
	o.each(ctx, []Machine{target.Machine}, wait, func(ctx context.Context, _ int) {
		project := api.ProjectStatus{Project: api.Project{Key: target.Selection.Project, Home: target.Selection.Home}}
		var err error
		if project.StatusResult, err = o.Status(ctx, target, wait, nil); err != nil {
			reading.Connection = ConnectionAfter(err)
			if reading.Connection != health.Online {
				reading.Issue = fault.AsError(err)
				return
			}
			project.Error = fault.AsError(err)
		}
		reading.Inventory.Projects = []api.ProjectStatus{project}
	})
	if target.Machine.IsLocal() {
		reading.Connection = health.Local
	}
	return reading
}

package lifecycle

import (
	"context"

	"alicectl/agent/api"
)

// LowerStandby precedes a promotion. If the project is the standby with that id, it will come back in no higher mode.
func (r *Runtime) LowerStandby(ctx context.Context, id string, mode api.TradingMode) error {
	if !r.Desired().Read("").Role.Mode.Above(mode) {
		return nil
	}
	unlock, err := r.lockProject(context.WithoutCancel(ctx), api.DefaultStartWait)
	if err != nil {
		return err
	}
	defer unlock()
	return r.Desired().LowerStandby(id, mode)
}

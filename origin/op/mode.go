package op

import (
	"context"
	"fmt"

	"alicectl/agent/api"
	"alicectl/origin"
)

// SetMode sets a project's trading mode.
type SetMode struct {
	Mode api.TradingMode
	// OnlyLower makes it the brake, which leaves a project in a lower mode alone, and never waits for it to be idle.
	OnlyLower bool
}

// Describe implements Operation.
func (s SetMode) Describe() Description {
	description := Description{Command: "mode " + string(s.Mode), Doing: "Setting " + string(s.Mode) + " on"}
	if s.Mode == api.TradingPro {
		description.Verb = "Allow trading in"
		description.Warning = "OpenAlice can then place real orders."
		return description
	}
	description.Verb = "Brake"
	description.Warning = "Its mode is lowered to " + string(s.Mode) + ", by a restart or a stop if need be. " +
		"Staged and pending orders are dropped. Positions and resting orders stay at the broker, " +
		"and OpenAlice can then neither cancel nor close them."
	return description
}

// Plan implements Operation. Only pro needs a question.
func (s SetMode) Plan(_ context.Context, _ *origin.Origin, r Request) (Plan, error) {
	if s.Mode != api.TradingPro {
		return Plan{}, nil
	}
	return Plan{Question: fmt.Sprintf("Set %s to pro, in which OpenAlice can place real orders?", targetName(r.Target))}, nil
}

// Run implements Operation.
func (s SetMode) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.ModeSet], error) {
	params := api.ModeParams{Selection: r.Target.Selection, Mode: s.Mode, OnlyLower: s.OnlyLower, Idle: r.Idle}
	// A change of mode may take a restart.
	limit := origin.StartLimit(api.StartParams{Idle: r.Idle})
	set, err := origin.Change(ctx, o, r.Target.Machine, api.MethodSetMode, params, limit, r.ID, r.Watch)
	if err == nil {
		o.RememberMode(r.Target.Machine, set.Home, set.Mode)
	}
	return Result[api.ModeSet]{Value: set, Outcome: modeOutcome(set)}, err
}

func modeOutcome(set api.ModeSet) string {
	switch set.Outcome {
	case api.ModeUnchanged:
		return fmt.Sprintf("already %s", set.Mode)
	case api.ModeSaved:
		return fmt.Sprintf("%s, saved for its next start", set.Mode)
	case api.ModeStopped:
		return fmt.Sprintf("stopped, since it could not be brought to %s (was %s)", set.Mode, set.Previous)
	case api.ModeRestarted:
		return fmt.Sprintf("%s, after a restart (was %s)", set.Mode, set.Previous)
	default:
		return fmt.Sprintf("%s, confirmed (was %s)", set.Mode, set.Previous)
	}
}

package op

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/health"
)

// StartUTA brings back the dead UTA of a running project, as up does. It never starts a project that has stopped.
type StartUTA struct{ noQuestion }

// Describe implements Operation.
func (StartUTA) Describe() Description {
	return Description{Command: "up", Verb: "Start UTA", Doing: "Starting the UTA of"}
}

// Run implements Operation. It fails if trading is still down.
func (StartUTA) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.Started], error) {
	result, err := Start{Params: api.StartParams{OnlyIfActive: true}}.Run(ctx, o, r)
	if err != nil {
		return result, err
	}
	trading := health.TradingOf(result.Value.Status)
	if trading.State == api.TradingDown {
		return result, fault.Errorf(fault.CodeStart, "trading is still down: %s", result.Value.Status.Trading.Detail).
			WithHint("a UTA that is frozen is replaced only by a restart of the project").
			Try(fault.OnProject("restart"), fault.OnProject("logs", "--level", "warn"))
	}
	result.Outcome = "trading " + trading.String()
	return result, nil
}

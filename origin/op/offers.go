package op

import (
	"alicectl/agent/api"
	"alicectl/origin/fleet"
)

// Offer is an operation that a key or a button runs on a project, while its fleet.Standing allows the Action.
type Offer struct {
	Action    fleet.Action
	Operation Any
}

// Offers lists them in the order in which they are shown. overrides apply to those that start a Runtime.
func Offers(overrides api.Overrides) []Offer {
	return []Offer{
		{fleet.ActionStart, AsAny(Start{Params: api.StartParams{Overrides: overrides}})},
		{fleet.ActionStartUTA, AsAny(StartUTA{})},
		{fleet.ActionRestart, AsAny(Restart{Params: api.StartParams{Overrides: overrides}})},
		{fleet.ActionStop, AsAny(Stop{})},
		{fleet.ActionBrake, AsAny(SetMode{Mode: api.TradingReadonly, OnlyLower: true})},
		{fleet.ActionUpdate, AsAny(Update{})},
		{fleet.ActionForceRestart, AsAny(Restart{Params: api.StartParams{Overrides: overrides, Force: true}})},
		{fleet.ActionForceStop, AsAny(Stop{Params: api.StopParams{Force: true}})},
		{fleet.ActionTakeOver, AsAny(Start{Params: api.StartParams{Overrides: overrides, Takeover: true}})},
	}
}

// For is the operation that is offered for an action, if there is one.
func For(action fleet.Action, overrides api.Overrides) (Any, bool) {
	for _, offer := range Offers(overrides) {
		if offer.Action == action {
			return offer.Operation, true
		}
	}
	return nil, false
}

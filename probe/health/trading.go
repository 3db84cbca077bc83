package health

import (
	"slices"

	"alicectl/agent/api"
)

// Trading is a project's mode and trading state, in our own words only.
type Trading struct {
	Mode  api.TradingMode
	State api.TradingState
	// Clash says that another project trades on one of its accounts.
	Clash bool
	// AtRisk says that nothing keeps another project from doing so: a promotion's original answers, and is not retired.
	AtRisk bool
	// Standby says that its trading is off until it is promoted.
	Standby bool
}

// TradingOf is what a status says of trading. What it lacks, or gives a word for that we do not know, is unknown.
func TradingOf(status api.Status) Trading {
	trading := Trading{Mode: api.TradingUnknown, State: api.TradingStateUnknown}
	reported := status.Trading
	if reported == nil {
		return trading
	}
	if slices.Contains(api.TradingModes(), reported.Mode) {
		trading.Mode = reported.Mode
	}
	if slices.Contains([]api.TradingState{api.TradingOff, api.TradingReady, api.TradingDegraded, api.TradingDown}, reported.State) {
		trading.State = reported.State
	}
	trading.Standby = reported.Role.Name == api.RoleStandby && trading.State == api.TradingOff
	return trading
}

// IsFine reports whether the project is known to trade as it should, or to be off on purpose.
func (t Trading) IsFine() bool {
	return !t.Clash && !t.AtRisk && (t.State == api.TradingReady || t.State == api.TradingOff)
}

// Limit is the health of a project whose Runtime's checks add up to level. It is not Healthy unless trading is fine.
func (t Trading) Limit(level Level) Level {
	if level == Healthy && !t.IsFine() {
		return Degraded
	}
	return level
}

// Word is the trading state as people read it.
func (t Trading) Word() string {
	switch {
	case t.Clash:
		return "twice"
	case t.AtRisk && t.State != api.TradingDown:
		return "at risk"
	case t.Standby:
		return string(api.RoleStandby)
	default:
		return string(t.State)
	}
}

// String is the state with the mode, in words that follow "trading": "down in pro".
func (t Trading) String() string {
	if t.Mode == api.TradingUnknown || t.Mode == "" {
		return t.Word()
	}
	return t.Word() + " in " + string(t.Mode)
}

// Tone is the colour of the trading state.
func (t Trading) Tone() Tone {
	switch {
	case t.Clash, t.AtRisk, t.State == api.TradingDown:
		return ToneBad
	case t.State == api.TradingReady:
		return ToneGood
	case t.State == api.TradingOff:
		return ToneDim
	default:
		return ToneWarn
	}
}

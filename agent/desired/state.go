// Package desired owns what a project should be doing, and decides the next
// step from that, from what is observed and from what is asked.
//
// The state is kept in several files, each of which must outlast a different
// failure. Only this package reads or writes them:
//
//	the retired setting          what the user and a transfer set, in config.json
//	launches/ID.json             a copy of that setting, for when config.json breaks, and the time of the last stop
//	retirements/ID               the transfer that retired the project, until it has finished
//	holds/ID                     the work that keeps the project stopped, and whether a down has overruled it
//	mode-limits/ID               the lower mode that the mode command has set
//	services/ID/down             keeps a service from starting the project, also after a reboot
package desired

import (
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// State is what a project should be doing.
type State struct {
	// Key names the project in messages.
	Key string
	// Running says that the project was started, and has not been stopped on request since.
	Running bool
	// StartedAt is when its last start became ready, or zero.
	StartedAt time.Time
	// StoppedAt is when it was last stopped on request. It is zero while Running, and if it never was.
	StoppedAt time.Time
	// StayDown says that its service must not start it.
	StayDown bool

	// Hold is set while some work keeps the project stopped.
	Hold *Hold
	// ModeLimit is the mode, lite or readonly, above which no variable may raise the project. It is "" if there is none.
	ModeLimit api.TradingMode
	// ModeLimitedAt is when that limit was last set.
	ModeLimitedAt time.Time

	// RetiredBy names the setting that retires the project, and is "" unless it is retired.
	RetiredBy string
	// RetiringTransfer is the id of the transfer that retired it and has not finished, or "".
	RetiringTransfer string

	// ConfigErr is why config.json cannot be read, or nil.
	ConfigErr error
	// WasRetired and HadEnv are what the settings said when they could last be read.
	WasRetired, HadEnv bool
}

// Retired reports whether the project must not run, because a copy of it may be trading.
func (s State) Retired() bool { return s.RetiredBy != "" }

// CheckStart says why the project must not be started, whatever is running. It is nil if it may be.
func (s State) CheckStart() error {
	switch {
	case s.Retired():
		return fault.Errorf(fault.CodeRetired, "project %s is retired, by %s", s.Key, s.RetiredBy).
			WithHint("a copy of it may be trading on the same accounts; undo the retirement only if none is").
			Try(fault.OnProject("config", "unset", "retired"))
	case s.ConfigErr != nil && s.WasRetired:
		return fault.Wrap(s.ConfigErr, "cannot start: the project was retired, and config.json cannot be read to see whether it still is")
	case s.ConfigErr != nil && s.HadEnv:
		return fault.Wrap(s.ConfigErr, "cannot start: the project's env settings, which may limit its trading, are in config.json, and it cannot be read")
	default:
		return nil
	}
}

// Package desired owns what a project should be doing, and decides the next
// step from that, from what is observed and from what is asked.
//
// The state is kept in several files, each of which must outlast a different
// failure. Only this package reads or writes them:
//
//	HOME/.alicectl-role.json     whether the home is retired or a standby, and the mode that it had
//	the retired setting          what the user and a transfer set, in config.json
//	launches/ID.json             a copy of that setting, for when config.json breaks, and the time of the last stop
//	retirements/ID               the transfer that retired the project, until it has finished
//	holds/ID                     the work that keeps the project stopped, and whether a down has overruled it
//	mode-limits/ID               the lower mode that the mode command has set, or that a copy came with
//	releases/ID.json             the release that it is on, the one before with its snapshot, and an update that is under way
//	services/ID/down             keeps a service from starting the project, also after a reboot
//	services/ID/mode             the lower mode of a Runtime that the service has adopted, which binds its own starts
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

	// Role is that of the home, and is retired also if only the setting says so. RoleErr is why the home's cannot be read.
	Role    api.Role
	RoleErr error
	// RoleInHome says that the home itself is marked as retired or as a standby, so that Role.Mode is its mode.
	RoleInHome bool
	// RetiredBy names the setting or file that retires the project, and is "" unless it is retired.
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
	case s.RoleErr != nil:
		return s.RoleErr
	case s.ConfigErr != nil && s.WasRetired:
		return fault.Wrap(s.ConfigErr, "cannot start: the project was retired, and config.json cannot be read to see whether it still is")
	case s.Retired():
		return s.errRetired()
	case s.ConfigErr != nil && s.HadEnv:
		return fault.Wrap(s.ConfigErr, "cannot start: the project's env settings, which may limit its trading, are in config.json, and it cannot be read")
	default:
		return nil
	}
}

func (s State) errRetired() error {
	failure := fault.Errorf(fault.CodeRetired, "project %s is retired, by %s", s.Key, s.RetiredBy)
	if s.Role.Successor() != (api.Place{}) {
		failure = fault.Errorf(fault.CodeRetired, "project %s is %s", s.Key, s.Role.Text())
	}
	return failure.WithHint("a copy of it may be trading on the same accounts; undo the retirement only if none is").
		Try(fault.OnProject("config", "unset", "retired"))
}

// CheckMode says why the project's mode may not be set. It is nil if it may be.
func (s State) CheckMode() error {
	switch {
	case s.Retired():
		return s.errRetired()
	case s.Role.Standby != nil:
		return fault.Errorf(api.CodeStandby, "project %s is a standby of %s, and stays in lite", s.Key, s.Role.Standby.From).
			WithHint("a promotion retires the original, and brings this copy's mode back").Try(fault.OnProject("project", "promote"))
	default:
		return nil
	}
}

// ModeOfCopy is the lowest mode that anything holds the project to, or "" if nothing does.
// saved is the mode in OpenAlice's file, and forced are those of variables. Each may be "".
func (s State) ModeOfCopy(saved api.TradingMode, forced ...api.TradingMode) api.TradingMode {
	if s.RoleErr != nil {
		return api.TradingLite
	}
	mode := saved
	if s.RoleInHome {
		mode = s.Role.Mode // the file has our lite
	}
	if mode == "" { // otherwise the file has the limit too, or has been changed since in the Web UI
		mode = s.ModeLimit
	}
	for _, limit := range forced {
		if mode.Above(limit) {
			mode = limit
		}
	}
	return mode
}

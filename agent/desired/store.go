package desired

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/provider"
	"alicectl/agent/service"
	"alicectl/registry"
	"alicectl/registry/file"
)

const maxRecordSize = 128

// Store reads and changes the State of one project.
type Store struct {
	// StateDir is our directory in the Supervisor root.
	StateDir string
	Launch   registry.Launch
}

func (s Store) launchFile() provider.LaunchFile {
	return provider.LaunchFileOf(s.StateDir, s.Launch.ID)
}

func (s Store) retirementFile() string { return filepath.Join(s.StateDir, "retirements", s.Launch.ID) }

// Read returns the state. records are those of the project's service, or "" to leave StayDown false.
func (s Store) Read(records service.Records) State {
	last, _ := s.launchFile().Load() // a start reports a damaged record
	state := State{
		Key: s.Launch.Key.Value, Running: last.ReadyAt.After(last.StoppedAt), StartedAt: last.ReadyAt,
		StayDown:  StaysDown(records),
		ConfigErr: s.Launch.Broken, WasRetired: last.Retired, HadEnv: last.HadEnv,
	}
	state.Hold = s.readHold()
	limit, _ := file.Read(s.ModeLimitFile(), maxRecordSize) // most projects have none
	state.ModeLimit, _ = api.ParseTradingMode(string(limit))
	if info, err := os.Stat(s.ModeLimitFile()); err == nil {
		state.ModeLimitedAt = info.ModTime()
	}
	if !state.Running {
		state.StoppedAt = last.StoppedAt
	}
	state.Role, state.RoleErr = ReadRole(s.home())
	state.RoleInHome = !state.Role.MayTrade()
	switch {
	case s.Launch.Retired.Value:
		state.RetiredBy = s.Launch.Retired.Origin
		state.Role.Name, state.Role.Retired = api.RoleRetired, cmp.Or(state.Role.Retired, &api.Retirement{})
	case state.Role.Retired != nil:
		state.RetiredBy = s.RolePath()
	}
	if state.Retired() {
		transferID, _ := file.Read(s.retirementFile(), maxRecordSize) // there is none if the user retired it
		state.RetiringTransfer = string(transferID)
	}
	return state
}

// MarkStarted saves the record of a launch that has become ready.
func (s Store) MarkStarted(launch provider.LastLaunch) error {
	launch.ReadyAt, launch.HadEnv, launch.Retired = time.Now(), len(s.Launch.Env) > 0, false
	return s.launchFile().Save(launch)
}

// MarkStopped records that the project was stopped on request.
func (s Store) MarkStopped() {
	last, err := s.launchFile().Load()
	if err != nil || last.Home == "" {
		return
	}
	last.StoppedAt = time.Now()
	_ = s.launchFile().Save(last) // without it, doctor only warns that it cannot tell how the run ended
}

// CopyRetired copies the retired setting to where it is still known if config.json breaks.
func (s Store) CopyRetired() error {
	last, _ := s.launchFile().Load() // a damaged record is replaced
	last.Retired = s.Launch.Retired.Value
	return s.launchFile().Save(last)
}

// BeginRetirement names the transfer that is about to retire the project. Only that one may be finished later.
func (s Store) BeginRetirement(transferID string) error {
	return file.Write(s.retirementFile(), []byte(transferID))
}

// FinishRetirement follows the publishing of the copy. From then on, not even that transfer may make another.
func (s Store) FinishRetirement() error { return os.RemoveAll(s.retirementFile()) }

func modeLimitFile(stateDir, projectID string) string {
	return filepath.Join(stateDir, "mode-limits", projectID)
}

// ModeLimitFile holds the mode that the user has set, if that is not pro.
func (s Store) ModeLimitFile() string { return modeLimitFile(s.StateDir, s.Launch.ID) }

// SetModeLimit records the mode that the user has set. With pro there is no limit.
func (s Store) SetModeLimit(mode api.TradingMode) error {
	// A copy is no longer held to the lower mode that a variable gave the last run.
	if last, err := s.launchFile().Load(); err == nil && mode.Above(last.Variables.Mode) {
		last.Variables.Mode = ""
		_ = s.launchFile().Save(last) // without it, a copy only has a lower mode than it might
	}
	if mode == api.TradingPro {
		return os.RemoveAll(s.ModeLimitFile())
	}
	return file.Write(s.ModeLimitFile(), []byte(mode))
}

func downFile(records service.Records) string { return filepath.Join(string(records), "down") }

// StaysDown reports whether the service with these records must not start its project. It is also true if that cannot be checked.
func StaysDown(records service.Records) bool {
	if records == "" {
		return false
	}
	_, err := os.Lstat(downFile(records))
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

// KeepDown keeps the service from starting its project, also after a reboot.
func KeepDown(records service.Records) error {
	if err := file.Write(downFile(records), nil); err != nil {
		return fault.Wrap(err, "cannot tell the service to stay down")
	}
	return records.SavePaused(nil)
}

// KeptDownAt is when KeepDown was last called, or zero if it has been undone.
func KeptDownAt(records service.Records) time.Time {
	info, err := os.Lstat(downFile(records))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// AllowStart undoes KeepDown.
func AllowStart(records service.Records) error { return os.RemoveAll(downFile(records)) }

func runLimitFile(records service.Records) string { return filepath.Join(string(records), "mode") }

// RunLimit is the mode above which the service with these records must not start its project by itself, or "".
func RunLimit(records service.Records) api.TradingMode {
	if records == "" {
		return ""
	}
	text, _ := file.Read(runLimitFile(records), maxRecordSize) // there is usually none
	limit, _ := api.ParseTradingMode(string(text))
	return limit
}

// SetRunLimit sets RunLimit. "" lifts it.
func SetRunLimit(records service.Records, mode api.TradingMode) error {
	if mode == "" {
		return os.RemoveAll(runLimitFile(records))
	}
	return file.Write(runLimitFile(records), []byte(mode))
}

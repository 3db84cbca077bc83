package release

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/registry/file"
)

// The states of a receipt.
const (
	statePending    = "pending"
	stateConfirmed  = "confirmed"
	stateRolledBack = "rolled_back"
)

// receipt is the installer's note that it has moved the pointer to a release that has not run yet.
type receipt struct {
	SchemaVersion   int        `json:"schemaVersion"`
	ActiveRelease   string     `json:"activeRelease"`
	PreviousRelease *string    `json:"previousRelease"`
	ProductVersion  string     `json:"productVersion"`
	State           string     `json:"state"`
	ActivatedAt     string     `json:"activatedAt"`
	ConfirmedAt     string     `json:"confirmedAt,omitempty"`
	RolledBackAt    string     `json:"rolledBackAt,omitempty"`
	FailureCode     fault.Code `json:"failureCode,omitempty"`
}

func (r Release) receiptPath() string { return filepath.Join(r.Root, "cli", "activation.json") }

// pendingReceipt is the receipt if it is pending for this very release, and otherwise nil.
func (r Release) pendingReceipt() (*receipt, error) {
	if r.Method != MethodDirect {
		return nil, nil
	}
	var found receipt
	err := readJSON(r.receiptPath(), &found)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = found.check()
	}
	if err != nil {
		return nil, fault.Errorf(fault.CodeActivation, "the installer's receipt %s cannot be used: %w", r.receiptPath(), err).
			WithContentHint("no release is confirmed or rolled back until that file is deleted")
	}
	if found.State != statePending || found.ActiveRelease != filepath.Base(r.Dir) {
		return nil, nil
	}
	return &found, nil
}

func (r receipt) check() error {
	switch {
	case r.SchemaVersion != 1:
		return fmt.Errorf("schemaVersion is %d, not 1", r.SchemaVersion)
	case !isName(r.ActiveRelease):
		return errors.New("activeRelease is not the name of a release")
	case r.PreviousRelease != nil && (!isName(*r.PreviousRelease) || *r.PreviousRelease == r.ActiveRelease):
		return errors.New("previousRelease is not the name of another release")
	case !isName(r.ProductVersion):
		return errors.New("productVersion is not a version")
	case r.State != statePending && r.State != stateConfirmed && r.State != stateRolledBack:
		return errors.New("state is not pending, confirmed or rolled_back")
	}
	return nil
}

func isName(name string) bool {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-"
	return strings.Trim(name, ".") != "" && len(name) <= 255 && strings.Trim(name, alphabet) == ""
}

func (r Release) save(updated *receipt) error { return writeJSON(r.receiptPath(), updated) }

// isRunning reports whether status is of a ready Runtime that a CLI started from this release.
func (r Release) isRunning(status api.Status) bool {
	return startedByCLI(status) && r.Identity != "" && status.Provider.ContentIdentity == r.Identity
}

func startedByCLI(status api.Status) bool {
	return status.Class == api.ClassRunning && (status.Surface() == api.SurfaceCLI || status.Surface() == "cli")
}

// Pending says whether this release still waits to become the one that runs.
// With an error it is still as true as it can be without the receipt.
func (r Release) Pending(status api.Status) (*api.PendingActivation, error) {
	pending, err := r.pendingReceipt()
	switch {
	case pending != nil && r.isRunning(status):
		return nil, nil
	case pending != nil:
		return &api.PendingActivation{
			ProductVersion: pending.ProductVersion, RestartRequired: status.Class != api.ClassAbsent,
			Reason: "this release is installed, and has not been started yet",
		}, nil
	case startedByCLI(status) && r.Identity != "" && !r.isRunning(status):
		return &api.PendingActivation{ProductVersion: r.Version, RestartRequired: true, Reason: "the installed release is not the one running"}, err
	default:
		return status.PendingActivation, err
	}
}

// Displaced is the release that was current before this one, if this one has never been ready.
func (r Release) Displaced() (Release, bool) {
	pending, _ := r.pendingReceipt() // one that cannot be read tells nothing
	if pending == nil || pending.PreviousRelease == nil || r.checkRetained(*pending.PreviousRelease) != nil {
		return Release{}, false
	}
	return direct(r.Root, filepath.Join(filepath.Dir(r.Dir), *pending.PreviousRelease)), true
}

// Confirm marks a pending receipt confirmed if status shows this release ready.
func (r Release) Confirm(status api.Status) error {
	if r.isRunning(status) {
		return r.confirm()
	}
	_, err := r.pendingReceipt()
	return err
}

func (r Release) confirm() error {
	pending, err := r.pendingReceipt()
	if pending == nil {
		return err
	}
	pending.State, pending.ConfirmedAt = stateConfirmed, api.Timestamp(time.Now())
	return r.save(pending)
}

// RollBack points the installation back at the release that the receipt kept,
// if this one has never been ready. It returns that release's name, or "" if
// there was nothing to undo. It touches the pointer and the receipt, and nothing else.
func (r Release) RollBack(failure fault.Code) (string, error) {
	pending, err := r.pendingReceipt()
	if pending == nil || pending.PreviousRelease == nil {
		return "", err
	}
	if now, err := current(r.Root); err != nil || now.Dir != r.Dir {
		return "", err // the installer has moved on since this start began
	}
	previous := *pending.PreviousRelease
	if err := errors.Join(r.checkInstallerIdle(), r.checkRetained(previous)); err != nil {
		return "", err
	}
	if err := file.Symlink(filepath.Join("releases", previous), pointer(r.Root)); err != nil {
		return "", err
	}
	pending.State, pending.RolledBackAt, pending.FailureCode = stateRolledBack, api.Timestamp(time.Now()), failure
	return previous, r.save(pending)
}

func (r Release) checkInstallerIdle() error {
	if pid := installerPID(r.Root); pid != 0 {
		return fmt.Errorf("the installer is running, as pid %d", pid)
	}
	return nil
}

func (r Release) checkRetained(name string) error {
	dir := filepath.Join(r.Root, "cli", "releases", name)
	var source installSource
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !proc.IsProgram(executable(dir)) ||
		readJSON(provenance(r.Root, name), &source) != nil || !strings.HasPrefix(name, source.Version+"-") {
		return fmt.Errorf("the previous release, %s, is no longer whole", name)
	}
	return nil
}

// UpdateCheck is what OpenAlice last learned about newer releases.
type UpdateCheck struct {
	CheckedAt string `json:"checkedAt"`
	Result    struct {
		// Status is available, current or unsupported.
		Status        string `json:"status"`
		LatestVersion string `json:"latestVersion"`
	} `json:"result"`
}

// OffersMoreThan reports whether the check found a release that is still news to one with that version.
func (c UpdateCheck) OffersMoreThan(version string) bool {
	latest := c.Result.LatestVersion
	return c.Result.Status == "available" && (!api.IsVersion(latest) || !api.IsVersion(version) || api.CompareVersions(latest, version) > 0)
}

// LastUpdateCheck reads OpenAlice's cache of a direct install. We ask no server ourselves.
func (r Release) LastUpdateCheck() (UpdateCheck, error) {
	var check UpdateCheck
	err := readJSON(filepath.Join(r.Root, ".cli-update-check.json"), &check)
	return check, err
}

package release

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

// Activate makes an installed release the current one, as OpenAlice's installer does: the receipt, the pointer,
// and the launchers. It first checks every file of the release. Run again after a crash, it does what is left.
func (s Store) Activate(ctx context.Context, params api.ActivateParams) (api.Activated, error) {
	release, err := s.Get(params.Name)
	if err != nil {
		return api.Activated{}, err
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return api.Activated{}, err
	}
	defer unlock()
	result := api.Activated{Current: s.Current()}
	switch {
	case result.Current == params.Name && params.Confirmed:
		err = release.confirm()
	case result.Current == params.Name, result.Current != "" && params.OnlyIfNone:
	default:
		err = s.movePointer(ctx, release, result.Current, params.Confirmed)
		result = api.Activated{Current: params.Name, Previous: result.Current, Moved: true}
	}
	if err != nil {
		return api.Activated{}, err
	}
	return result, s.writeLaunchers()
}

func (s Store) movePointer(ctx context.Context, release Release, previous string, confirmed bool) error {
	name := filepath.Base(release.Dir)
	if err := s.Verify(ctx, name); err != nil {
		return err
	}
	if info, err := os.Lstat(pointer(s.Root)); err == nil && info.Mode().Type() != fs.ModeSymlink {
		return fault.Errorf(fault.CodeActivation, "%s is not a symbolic link", pointer(s.Root)).WithHint("move it away")
	}
	broken, _ := os.Readlink(pointer(s.Root)) // there may be none
	now := time.Now()
	record := &receipt{SchemaVersion: 1, ActiveRelease: name, ProductVersion: release.Version, State: statePending, ActivatedAt: api.Timestamp(now)}
	if previous != "" {
		record.PreviousRelease = &previous
	}
	if confirmed {
		record.State, record.ConfirmedAt = stateConfirmed, record.ActivatedAt
	}
	if err := release.save(record); err != nil {
		return err
	}
	if err := file.Symlink(filepath.Join("releases", name), pointer(s.Root)); err != nil {
		record.State, record.ConfirmedAt = stateRolledBack, ""
		record.RolledBackAt, record.FailureCode = record.ActivatedAt, "EINSTALL"
		return errors.Join(err, release.save(record))
	}
	if previous == "" && broken != "" && broken != filepath.Join("releases", name) {
		s.Watch.Notice(fault.Advice{}, "%s pointed to %s, which is not an installed release", pointer(s.Root), broken)
	}
	// After the next activation, this makes it the release that OpenAlice's rollback returns to.
	return os.Chtimes(release.Dir, time.Time{}, now)
}

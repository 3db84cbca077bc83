package release

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/archive"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

// publish gives a checked tree its name in cli/releases.
func (s Store) publish(ctx context.Context, params api.ReceiveReleaseParams, tree string) (api.StageOutcome, error) {
	name := params.Archive.Name()
	if err := file.SyncTree(ctx, tree); err != nil {
		return "", err
	}
	info, err := os.Lstat(s.dir(name))
	switch {
	case err == nil && info.IsDir():
		return api.ReleaseRepaired, s.repair(ctx, params, tree)
	case err == nil:
		return "", fault.Errorf(fault.CodeActivation, "%s is in the way, and is not a directory", s.dir(name)).WithHint("move it away")
	case !errors.Is(err, fs.ErrNotExist):
		return "", err
	}
	if err := os.Chmod(tree, 0o755); err != nil {
		return "", err
	}
	if err := os.Chtimes(tree, time.Time{}, s.beforeEveryRelease()); err != nil {
		return "", err
	}
	// The provenance comes first, since one release without it breaks OpenAlice's rollback.
	if err := s.writeProvenance(params); err != nil {
		return "", err
	}
	return api.ReleaseInstalled, moveInto(tree, s.dir(name))
}

// beforeEveryRelease is the time for the directory of a release that has never been current. OpenAlice's
// rollback goes to the newest other directory, which must remain the release that was current before.
func (s Store) beforeEveryRelease() time.Time {
	oldest := time.Now()
	entries, _ := os.ReadDir(s.path("releases")) // there may be none yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(oldest) {
			oldest = info.ModTime()
		}
	}
	return oldest.Add(-time.Second)
}

// repair replaces the damaged files one by one. The directory stays, since a Runtime may be running in it.
func (s Store) repair(ctx context.Context, params api.ReceiveReleaseParams, tree string) error {
	name := params.Archive.Name()
	manifest, err := archive.ReadManifest(tree)
	if err != nil {
		return err
	}
	damaged, err := manifest.Damaged(ctx, s.dir(name))
	if err != nil {
		return err
	}
	if there, err := archive.ReadManifest(s.dir(name)); err != nil || there.ID() != manifest.ID() {
		damaged = append(damaged, archive.ManifestName)
	}
	for _, path := range damaged {
		if err := moveInto(filepath.Join(tree, path), filepath.Join(s.dir(name), path)); err != nil {
			return fault.Wrap(err, "release %s cannot be repaired", name)
		}
	}
	if len(damaged) > 0 {
		if file.Exists(s.spare(name)) { // it has the damaged files
			_ = errors.Join(os.RemoveAll(s.spare(name)), s.Keep(name)) // the next start makes one, or says why it cannot
		}
		s.Watch.Notice(fault.Advice{}, "release %s had missing or altered files, which were restored: %s", name, someOf(damaged))
	}
	if _, installed := s.describe(name); installed {
		return nil
	}
	return s.writeProvenance(params)
}

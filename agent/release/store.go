package release

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/archive"
	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
)

// Store is the releases under one install root, in the layout of OpenAlice's own installer.
type Store struct {
	Root string
	// Environ has the PATH on which a Runtime would look for git and bash.
	Environ proc.Environ
	Watch   api.Watcher
}

func (s Store) path(parts ...string) string {
	return filepath.Join(append([]string{s.Root, "cli"}, parts...)...)
}

func (s Store) dir(name string) string { return s.path("releases", name) }

// Get is the installed release of that name, whether or not it is current. It reads no file but the manifest and the provenance.
func (s Store) Get(name string) (Release, error) {
	if _, installed := s.describe(name); !installed {
		return Release{}, fault.Errorf(api.CodeNoRelease, "release %.100s is not installed in %s", name, s.Root).Try(InstallAction(name))
	}
	dir, err := filepath.EvalSymlinks(s.dir(name))
	if err != nil {
		return Release{}, err
	}
	return direct(s.Root, dir), nil
}

// InstallAction is the command that installs the release of that name or, for "", the newest.
func InstallAction(name string) fault.Action {
	if id, valid := api.ParseReleaseName(name); valid {
		return fault.OnMachine("install", id.Version)
	}
	return fault.OnMachine("install")
}

// describe reports whether name is a real directory with provenance, which is what OpenAlice takes for a release.
func (s Store) describe(name string) (api.InstalledRelease, bool) {
	id, valid := api.ParseReleaseName(name)
	if !valid {
		return api.InstalledRelease{}, false
	}
	var source installSource
	info, err := os.Lstat(s.dir(name))
	if err != nil || !info.IsDir() || readJSON(provenance(s.Root, name), &source) != nil || source.Version != id.Version {
		return api.InstalledRelease{}, false
	}
	return source.describe(id), true
}

// list has the release that was installed last first.
func (s Store) list() ([]api.InstalledRelease, error) {
	entries, err := os.ReadDir(s.path("releases"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	releases := []api.InstalledRelease{}
	for _, entry := range entries {
		if found, installed := s.describe(entry.Name()); installed {
			releases = append(releases, found)
		}
	}
	slices.SortStableFunc(releases, func(a, b api.InstalledRelease) int { return b.InstalledAt.Compare(a.InstalledAt) })
	return releases, nil
}

// Installed are the releases that can be read, the one that was installed last first.
func (s Store) Installed() []api.InstalledRelease {
	releases, _ := s.list() // List reports why there are none
	return releases
}

// Current names the release that the pointer names. It is "" if there is no pointer, or it names no release.
func (s Store) Current() string {
	found, err := current(s.Root)
	if err != nil {
		return ""
	}
	return filepath.Base(found.Dir)
}

// HasCurrent reports whether the pointer names a release.
func (s Store) HasCurrent() bool { return s.Current() != "" }

// List describes the installation, and checks every file of the releases that have the version verify. It changes nothing.
func (s Store) List(ctx context.Context, verify string) (api.Installation, error) {
	found := api.Installation{Root: s.Root, Platform: Platform(), Current: s.Current(), LacksLaunchers: s.lacksLaunchers()}
	if err := s.checkMachine(); err != nil {
		found.Blocker = fault.AsError(err)
	}
	var err error
	if found.Releases, err = s.list(); err != nil {
		return found, err
	}
	for i, one := range found.Releases {
		found.Releases[i].Verified = one.Version == verify && s.Verify(ctx, one.Name()) == nil
	}
	return found, ctx.Err()
}

// Verify checks every file of an installed release against its release.json.
func (s Store) Verify(ctx context.Context, name string) error {
	if _, err := s.Get(name); err != nil {
		return err
	}
	damaged, err := s.damaged(ctx, name)
	if err != nil || len(damaged) == 0 {
		return err
	}
	return fault.Errorf(api.CodeArchive, "release %s is damaged: %s", name, someOf(damaged)).
		WithHint("installing it again restores its files").Try(InstallAction(name))
}

// damaged lists the files of a release that are missing or altered. If its manifest is one, the others cannot be judged.
func (s Store) damaged(ctx context.Context, name string) ([]string, error) {
	if manifest, err := archive.ReadManifest(s.dir(name)); err == nil && manifest.ID().Name() == name {
		return manifest.Damaged(ctx, s.dir(name))
	}
	return []string{archive.ManifestName}, nil
}

// someOf names the first few paths.
func someOf(paths []string) string {
	const most = 3
	if len(paths) > most {
		return strings.Join(paths[:most], ", ") + " and others"
	}
	return strings.Join(paths, ", ")
}

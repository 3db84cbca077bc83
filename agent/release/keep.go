package release

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/archive"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

// OpenAlice's installer prunes cli/releases with no regard to the projects that run them. So a release that a project
// is on has a spare under cli/keptDir/NAME: hard links to its files, which take no room, and to its provenance.
const (
	keptDir        = "alicectl-kept"
	keptTree       = "release"
	keptProvenance = "provenance.json"
)

func (s Store) spare(name string) string { return s.path(keptDir, name) }

// Keep makes a spare of an installed release, unless it has one.
func (s Store) Keep(name string) error {
	if file.Exists(s.spare(name)) {
		return nil
	}
	if _, installed := s.describe(name); !installed {
		return nil
	}
	if err := os.MkdirAll(s.path(keptDir), 0o700); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(s.path(keptDir), name+".")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // what is left takes room, and does no harm
	err = errors.Join(linkTree(s.dir(name), filepath.Join(scratch, keptTree)), os.Link(provenance(s.Root, name), filepath.Join(scratch, keptProvenance)))
	if err != nil {
		return err
	}
	if err := os.Rename(scratch, s.spare(name)); err != nil && !file.Exists(s.spare(name)) { // another project's start may be quicker
		return err
	}
	return nil
}

// CanRecover reports whether a release was pruned, and has a spare. An installation with no current release was not pruned, but broken or removed.
func (s Store) CanRecover(name string) bool {
	return !file.Exists(s.dir(name)) && file.Exists(s.spare(name)) && s.HasCurrent()
}

// Recover installs a release again from its spare, after checking every file.
func (s Store) Recover(ctx context.Context, name string) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if file.Exists(s.dir(name)) {
		return nil
	}
	spare := filepath.Join(s.spare(name), keptTree)
	if err := checkSpare(ctx, spare, name); err != nil {
		return err
	}
	var source installSource
	if err := readJSON(filepath.Join(s.spare(name), keptProvenance), &source); err != nil {
		return err
	}
	scratch, err := s.makeScratch("recovered")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // what is left takes room, and does no harm
	tree := filepath.Join(scratch, name)
	if err := errors.Join(os.RemoveAll(tree), linkTree(spare, tree)); err != nil {
		return err
	}
	// As in publish, OpenAlice's rollback must neither choose it nor find it without provenance.
	if err := errors.Join(os.Chtimes(tree, time.Time{}, s.beforeEveryRelease()), writeJSON(provenance(s.Root, name), source)); err != nil {
		return err
	}
	return moveInto(tree, s.dir(name))
}

func checkSpare(ctx context.Context, tree, name string) error {
	manifest, err := archive.ReadManifest(tree)
	if err != nil {
		return err
	}
	damaged, err := manifest.Damaged(ctx, tree)
	if err == nil && len(damaged) > 0 {
		err = fault.Errorf(api.CodeArchive, "its spare copy is damaged: %s", someOf(damaged)).Try(InstallAction(name))
	}
	return err
}

// linkTree makes to a tree like from, with the same files.
func linkTree(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := to + strings.TrimPrefix(path, from)
		switch {
		case entry.IsDir():
			return os.Mkdir(target, 0o755)
		case entry.Type() == fs.ModeSymlink:
			text, err := os.Readlink(path)
			if err != nil {
				return err
			}
			return os.Symlink(text, target)
		default:
			return os.Link(path, target)
		}
	})
}

// orphanedSpares name the spares of releases that are not installed. Each takes the room of a release.
func (s Store) orphanedSpares() (names []string) {
	entries, _ := os.ReadDir(s.path(keptDir)) // there may be none
	for _, entry := range entries {
		if _, valid := api.ParseReleaseName(entry.Name()); valid && !file.Exists(s.dir(entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func isMentioned(name string, mentions []string) bool {
	return slices.ContainsFunc(mentions, func(text string) bool { return strings.Contains(text, name) })
}

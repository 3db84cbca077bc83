package registry

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

// projectsAt lists the projects whose home is this very directory.
func (r *Registry) projectsAt(c *config, home string) []string {
	wanted := fileIDOf(home)
	return slices.DeleteFunc(c.keys(), func(key string) bool {
		theirs := r.homeOf(c, key).Value
		return theirs == "" || wanted != fileIDOf(theirs)
	})
}

// checkAllSeparate fails if any two homes are equal or nested.
func (r *Registry) checkAllSeparate(c *config) error {
	// homes maps a directory to the project whose home it is; holders maps it to the first project whose home is at or below it.
	homes, holders := map[fileID]string{}, map[fileID]string{}
	for _, key := range c.keys() {
		home := r.homeOf(c, key).Value
		if home == "" {
			continue
		}
		ours := lineageOf(home)
		other := holders[ours[0]]
		for _, dir := range ours {
			other, holders[dir] = cmp.Or(other, homes[dir]), cmp.Or(holders[dir], key)
		}
		if other != "" {
			return r.overlapError(c, other, key)
		}
		homes[ours[0]] = key
	}
	return nil
}

func (r *Registry) overlapError(c *config, first, second string) error {
	return fault.Errorf(fault.CodeConfig, "%s: the homes of projects %q (%s) and %q (%s) overlap",
		r.ConfigPath(), first, r.homeOf(c, first).Value, second, r.homeOf(c, second).Value).
		WithHint("give one of them another home, or unregister it; its files stay").
		Try(fault.OnMachine("project", "remove", second))
}

// checkSeparate fails if project key cannot have this home beside the others.
// It overlooks their own overlaps, so that those can be fixed one at a time.
func (r *Registry) checkSeparate(c *config, key, home string) error {
	ours := lineageOf(home)
	for _, other := range c.keys() {
		if theirs := r.homeOf(c, other).Value; other != key && theirs != "" && ours.overlaps(lineageOf(theirs)) {
			return fault.Errorf(fault.CodeConfig, "%s overlaps %s, the home of project %q", home, theirs, other).
				WithHint("choose a directory that is neither inside nor above another project's home")
		}
	}
	return nil
}

// claimHome makes a directory ready to be the home of project key. It changes
// nothing on disk until every check has passed.
func (r *Registry) claimHome(c *config, key, home string, product api.Product, requireEmpty bool) error {
	if err := r.checkSeparate(c, key, home); err != nil {
		return err
	}
	if lineageOf(r.root).within(lineageOf(home)) {
		return fault.Errorf(fault.CodeConfig, "%s cannot be a home: it holds the Supervisor root %s", home, r.root)
	}
	empty, err := isEmptyDir(home)
	switch {
	case err != nil:
		return fault.Errorf(fault.CodeConfig, "%s cannot be a home: %w", home, err)
	case empty:
		return makeHome(home, product)
	case requireEmpty:
		return fault.Errorf(fault.CodeConfig, "%s is not empty", home).WithHint("choose a new or empty directory")
	case !looksLikeHome(home):
		return fault.Errorf(fault.CodeConfig, "%s is neither empty nor an OpenAlice home", home).
			WithHint("choose a new or empty directory")
	}
	// A home in use that has no stamp is a trader's, and must not become anything else.
	if err := checkProduct(home, product); err != nil {
		return err
	}
	return stampProduct(home, product)
}

func makeHome(home string, product api.Product) error {
	if err := os.MkdirAll(home, privateDir); err != nil {
		return fault.Errorf(fault.CodeConfig, "cannot make the home %s: %w", home, file.WithoutPath(err))
	}
	// It may have been there already, and will hold broker keys.
	if err := os.Chmod(home, privateDir); err != nil {
		return fault.Errorf(fault.CodeConfig, "cannot make the home %s private: %w", home, file.WithoutPath(err))
	}
	return stampProduct(home, product)
}

// checkUsable fails unless dir is a directory that this user can read and write.
func checkUsable(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return file.WithoutPath(err)
	}
	if !info.IsDir() {
		return syscall.ENOTDIR
	}
	return unix.Access(dir, unix.R_OK|unix.W_OK|unix.X_OK)
}

// isEmptyDir is also true of a directory that is absent, or holds only a file manager's litter.
func isEmptyDir(dir string) (bool, error) {
	if err := checkUsable(dir); errors.Is(err, fs.ErrNotExist) {
		return true, checkNoBrokenLink(dir)
	} else if err != nil {
		return false, err
	}
	entries, err := os.ReadDir(dir)
	return !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !slices.Contains([]string{".DS_Store", "Thumbs.db", "desktop.ini"}, entry.Name())
	}), file.WithoutPath(err)
}

func looksLikeHome(dir string) bool {
	signs := []string{
		"provider-keys.json", "sealing.key", "data/config", "workspaces/workspaces.json",
		"state/guardian.lock", "state/runtime.lock", "runtime/broker-packs",
		"state/alicectl.lock", // the built-in Runtime leaves little else
	}
	return slices.ContainsFunc(signs, func(sign string) bool { return file.Exists(filepath.Join(dir, sign)) })
}

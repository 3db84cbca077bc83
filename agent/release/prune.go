package release

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/registry/file"
)

const (
	envKeep = "OPENALICE_INSTALL_KEEP_RELEASES"
	// defaultKeep is how many releases OpenAlice's installer keeps.
	defaultKeep = 3
)

// Prune removes old releases, and returns their names. It keeps the newest three, the current one, the one that the
// receipt would go back to, any that a process runs, and any whose name occurs in a text that needed returns, such as a path.
// needed is called with the lock held. If it fails, nothing is removed.
func (s Store) Prune(ctx context.Context, needed func() ([]string, error)) ([]string, error) {
	removed := []string{}
	count, err := s.keepCount()
	if err != nil || !file.Exists(s.path("releases")) {
		return removed, err
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return removed, err
	}
	defer unlock()
	releases, err := s.list()
	orphans := s.orphanedSpares()
	if err != nil || (len(releases) <= count && len(orphans) == 0) {
		return removed, err
	}
	mentions, err := needed()
	if err != nil {
		return removed, fault.Wrap(err, "it is not known which releases the projects need")
	}
	own, err := s.neededByInstaller()
	if err != nil {
		return removed, err
	}
	for _, name := range surplus(releases, count, slices.Concat(mentions, own, runningPaths())) {
		if err := s.remove(name); err != nil {
			return removed, err
		}
		removed = append(removed, name)
	}
	for _, name := range slices.Concat(orphans, removed) {
		if !isMentioned(name, mentions) {
			err = errors.Join(err, os.RemoveAll(s.spare(name)))
		}
	}
	return removed, err
}

func (s Store) keepCount() (int, error) {
	text := s.Environ.Get(envKeep)
	if text == "" {
		return defaultKeep, nil
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		return 0, fault.Errorf(fault.CodeUsage, "%s must be a whole number from 1 up, not %.40q", envKeep, text)
	}
	return count, nil
}

// surplus names the releases, which come newest first, that are past count and that no text mentions.
func surplus(releases []api.InstalledRelease, count int, mentions []string) (names []string) {
	for _, release := range releases[min(count, len(releases)):] {
		name := release.Name()
		if !isMentioned(name, mentions) {
			names = append(names, name)
		}
	}
	return names
}

// neededByInstaller is the text of the pointer and of the receipt.
func (s Store) neededByInstaller() ([]string, error) {
	record, err := os.ReadFile(Release{Root: s.Root}.receiptPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return []string{s.Current(), string(record)}, nil
}

// runningPaths are where this account's processes run from, whichever CLI started them and whichever home they serve.
func runningPaths() (paths []string) {
	for _, process := range proc.List() {
		environ := process.Environ()
		paths = append(paths, environ.Get("OPENALICE_RELEASE_DIR"), environ.Get("OPENALICE_APP_HOME"), environ.Get("OPENALICE_RUNTIME_EXECUTABLE"))
		if args := process.Args(); len(args) > 0 {
			paths = append(paths, args[0])
		}
	}
	return paths
}

// remove takes the release out of cli/releases in one step, so that a crash leaves no half of one there.
func (s Store) remove(name string) error {
	trash, err := s.makeScratch("removed")
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(filepath.Join(trash, name)), os.Rename(s.dir(name), filepath.Join(trash, name))); err != nil {
		return err
	}
	return errors.Join(os.Remove(provenance(s.Root, name)), os.RemoveAll(trash))
}

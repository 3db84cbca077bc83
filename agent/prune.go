package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"alicectl/agent/api"
)

const (
	// keptAgents lets a few origins with different builds share a machine without uploading in turn.
	keptAgents = 3
	// pruneAge keeps clear of an upload in progress, and of an agent that is about to be run.
	pruneAge = 24 * time.Hour
)

// isUploaded reports whether name is an agent under its content hash, and not a build beside alicectl.
func isUploaded(name string) bool {
	hash, found := strings.CutPrefix(name, api.AgentFilePrefix)
	return found && hash != "" && strings.Trim(hash, "0123456789abcdef") == ""
}

// markInUse keeps an uploaded agent from being pruned while this process runs
// from it: a Guardian starts its child from that file again after each crash.
func markInUse(executable string) (release func()) {
	lock := lockOn(executable)
	if isUploaded(filepath.Base(executable)) {
		_, _ = lock.TryRLock() // where files cannot be locked, none is pruned
	}
	return func() { lock.Close() }
}

func lockOn(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDONLY)) }

// prune removes old agents and abandoned uploads beside this one.
func (a *Agent) prune(ctx context.Context, _ api.None, _ api.Watcher) (api.None, error) {
	dir, self := filepath.Split(a.machine.Executable)
	if !isUploaded(self) {
		return api.None{}, nil
	}
	entries, err := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && entry.Name() != self {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	kept := 1
	for _, file := range files {
		isAgent := isUploaded(file.Name())
		switch {
		case !isAgent && !strings.HasPrefix(file.Name(), api.UploadFilePrefix):
		case isAgent && kept < keptAgents:
			kept++
		case time.Since(file.ModTime()) > pruneAge && ctx.Err() == nil:
			err = errors.Join(err, removeUnlessInUse(filepath.Join(dir, file.Name())))
		}
	}
	return api.None{}, err
}

func removeUnlessInUse(path string) error {
	lock := lockOn(path)
	defer lock.Close()
	if free, err := lock.TryLock(); !free {
		return err
	}
	return os.Remove(path)
}

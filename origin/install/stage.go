package install

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/format"
)

// mostAtOnce bounds the machines that are staged together. They share this computer's link.
const mostAtOnce = 16

// Staged is how one machine fared.
type Staged struct {
	Machine origin.Machine
	// Before is what the machine had.
	Before api.Installation
	// Release is the one for its platform, and Outcome is "" after an Error.
	Release api.ReleaseID
	Outcome api.StageOutcome
	// SentBytes went to the machine. They are fewer than the archive's if an earlier upload was resumed.
	SentBytes int64
	Error     *fault.Error
}

// Dir is where the release is on the machine.
func (s Staged) Dir() string {
	return filepath.Join(s.Before.Root, "cli", "releases", s.Release.Name())
}

// Inspect lists a machine's releases, and fails if the source's could not be installed there. It changes nothing.
func (s *Source) Inspect(ctx context.Context, o *origin.Origin, machine origin.Machine, watch api.Watcher) (api.Installation, error) {
	found, err := origin.Ask(ctx, o, machine, api.MethodListReleases, api.ListReleasesParams{Verify: s.Version}, 0, watch)
	if err != nil {
		return found, err
	}
	return found, s.Check(found, machine)
}

// Check fails if the source's release could not be installed on a machine that has found.
func (s *Source) Check(found api.Installation, machine origin.Machine) error {
	switch {
	case found.Blocker != nil:
		return fault.Wrap(found.Blocker, "OpenAlice cannot be installed on %s", machine.Name())
	case !api.IsReleasePlatform(found.Platform): // it becomes part of a URL and of a file's name
		return fault.Errorf(fault.CodeInvalidResponse, "the agent on %s names the unknown platform %.40q", machine.Name(), found.Platform)
	case s.given != nil && s.given.Platform != found.Platform:
		return fault.Errorf(api.CodePlatform, "%s is for %s, and %s is %s", s.given.path, s.given.Platform, machine.Name(), found.Platform).
			WithHint("give %s, or the npm package openalice-%s", archiveName(s.Version, found.Platform), found.Platform)
	}
	return nil
}

// Stage puts the release into cli/releases on each machine, and makes it current on none. The machines are served
// together, and one that fails does not stop the others. An archive is downloaded only if a machine of its platform
// can take it and does not have it. The result is in the order of machines.
func (s *Source) Stage(ctx context.Context, o *origin.Origin, machines []origin.Machine, watch api.Watcher) []Staged {
	work := &staging{Source: s, origin: o, watch: watch.Serialized(), platforms: map[string]*supply{}}
	defer work.close()
	results := make([]Staged, len(machines))
	var workers errgroup.Group
	workers.SetLimit(mostAtOnce)
	for i, machine := range machines {
		workers.Go(func() error {
			results[i].Machine = machine
			if err := work.stage(ctx, &results[i]); err != nil {
				results[i].Outcome, results[i].Error = "", fault.AsError(err)
			}
			return nil
		})
	}
	_ = workers.Wait() // each failure is in its result
	return results
}

// Failure is the error of the only machine, or counts the failures of several. It is nil if none has failed.
func Failure(results []Staged) error {
	failed := slices.DeleteFunc(slices.Clone(results), func(result Staged) bool { return result.Error == nil })
	switch {
	case len(failed) == 0:
		return nil
	case len(results) == 1:
		return failed[0].Error
	}
	return fault.Errorf(fault.CodeFleet, "%d of %s failed; the first is %s: %s",
		len(failed), format.Count(len(results), "machine"), failed[0].Machine.Selector(), failed[0].Error.Message)
}

// staging is one call of Stage.
type staging struct {
	*Source
	origin *origin.Origin
	watch  api.Watcher

	mu        sync.Mutex
	platforms map[string]*supply
	files     []*os.File
}

// supply is what all the machines of one platform share. Each part is got once, when the first machine needs it.
type supply struct {
	checksum func() (string, error)
	archive  func() (opened, error)
}

// opened is an archive that stays readable if the cache drops it.
type opened struct {
	api.ReleaseArchive
	file *os.File
}

func (w *staging) close() {
	for _, file := range w.files {
		file.Close()
	}
}

func (w *staging) stage(ctx context.Context, result *Staged) (err error) {
	if result.Before, err = w.Inspect(ctx, w.origin, result.Machine, w.watch); err != nil {
		return err
	}
	platform := result.Before.Platform
	supply := w.supplyFor(ctx, platform)
	has := func(matches func(api.InstalledRelease) bool) bool {
		index := slices.IndexFunc(result.Before.Releases, func(one api.InstalledRelease) bool {
			_, isNamed := api.ParseReleaseName(one.Name())
			return isNamed && one.Verified && one.Version == w.Version && one.Platform == platform && matches(one)
		})
		if index >= 0 {
			result.Release, result.Outcome = result.Before.Releases[index].ReleaseID, api.ReleasePresent
		}
		return index >= 0
	}
	if w.given == nil {
		sum, err := supply.checksum()
		if err != nil || has(func(one api.InstalledRelease) bool { return one.ArtifactSHA256 == sum }) {
			return err
		}
	}
	archive, err := supply.archive()
	if err != nil || has(func(one api.InstalledRelease) bool { return one.ReleaseID == archive.ReleaseID }) {
		return err
	}
	result.Release = archive.ReleaseID
	return w.upload(ctx, archive, result)
}

func (w *staging) supplyFor(ctx context.Context, platform string) *supply {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.platforms[platform] == nil {
		shared := &supply{checksum: sync.OnceValues(func() (string, error) { return w.checksum(ctx, platform) })}
		shared.archive = sync.OnceValues(func() (opened, error) { return w.open(ctx, platform, shared) })
		w.platforms[platform] = shared
	}
	return w.platforms[platform]
}

// label names a platform's archive in the cache. A dev build has the version of a release that it is not.
func (s *Source) label(platform string) string {
	if s.dev != nil {
		return "dev-" + s.Version + "-" + platform
	}
	return s.Version + "-" + platform
}

// checksum asks the server. If that cannot be reached, an earlier download of the same version will do.
func (w *staging) checksum(ctx context.Context, platform string) (string, error) {
	sum, err := w.server.checksum(ctx, w.Version, platform, w.dev)
	if fault.CodeOf(err) != api.CodeDownload {
		return sum, err
	}
	if sum = w.cache.lastChecksum(w.label(platform)); sum == "" {
		return "", err
	}
	w.watch.Notice(fault.Advice{}, "using the archive of %s that was downloaded earlier: %v", w.Version, err)
	return sum, nil
}

func (w *staging) open(ctx context.Context, platform string, shared *supply) (opened, error) {
	found, err := w.locate(ctx, platform, shared)
	if err != nil {
		return opened{}, err
	}
	file, err := os.Open(found.path)
	if err != nil {
		return opened{}, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.files = append(w.files, file)
	return opened{ReleaseArchive: found.ReleaseArchive, file: file}, nil
}

func (w *staging) locate(ctx context.Context, platform string, shared *supply) (local, error) {
	if w.given != nil {
		return *w.given, nil
	}
	sum, err := shared.checksum()
	if err != nil {
		return local{}, err
	}
	address, err := w.server.fileAddress(w.Version, w.dev, archiveName(w.Version, platform))
	if err != nil {
		return local{}, err
	}
	return w.cache.get(ctx, download{label: w.label(platform), version: w.Version, platform: platform, sha256: sum, address: address}, w.watch)
}

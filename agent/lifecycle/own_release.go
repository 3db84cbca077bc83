package lifecycle

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/release"
	"alicectl/agent/rewind"
)

// releases is the project's record, with Current completed from last. OpenAlice's own CLI may have started
// a newer release since we did, and a project that we have not started since records were kept has only last.
func (r *Runtime) releases(last provider.LastLaunch) (desired.Releases, error) {
	record, err := r.Desired().Releases()
	switch launched := last.Build(); {
	case record.Update != nil:
	case r.home.OpenAliceMark() == "": // there is no data that could have met anything
		if !record.Chosen {
			record = desired.Releases{}
		}
	case launched.Exists() && !launched.IsOlderThan(record.Current) && launched != record.Current:
		if !record.Current.Exists() || launched.Differs(record.Current) {
			record.Migrations = nil
		}
		launched.Version = cmp.Or(launched.Version, record.Current.Version)
		record.Current = launched
	case record.Chosen: // something has made data, and it was no start of ours that became ready
		record.Assumed = true
	case !record.Current.Exists():
		if before, found := r.pointedRelease().Displaced(); found {
			record.Current, record.Assumed = provider.ChoiceOf(before).Build(), true
		}
	}
	return record, err
}

// unfinishedUpdate is nil if there is none, or if the record cannot be read, which a start reports.
func (r *Runtime) unfinishedUpdate() *desired.Update {
	record, _ := r.Desired().Releases()
	return record.Update
}

// pointedRelease is the installer's current release. It is zero if there is none.
func (r *Runtime) pointedRelease() release.Release {
	found, err := release.Find(provider.WithSettingPath(r.environ, r.launch.Path.Value), r.machine.UserHome, "")
	if err != nil || found.Method != release.MethodDirect {
		return release.Release{}
	}
	return found
}

// pointedName names the installer's current release, in the root of build if that has one. It is "" if there is none.
func (r *Runtime) pointedName(build provider.Build) string {
	if build.ReleaseName() != "" {
		return release.StoreOf(build.AppDir).Current()
	}
	return provider.ChoiceOf(r.pointedRelease()).Build().ReleaseName()
}

// unseenMigrations are those of a release that we never saw running, as after openalice up and down.
// A checkout keeps its version from one commit to the next, so the migrations that it has are its own.
func (r *Runtime) unseenMigrations(record desired.Releases) []string {
	gained, _ := rewind.Drift(r.home, record.Migrations)
	return slices.DeleteFunc(gained, func(id string) bool { return hasMigration(record.Current, id) })
}

func hasMigration(build provider.Build, id string) bool {
	if build.Kind != api.ProviderSource {
		return false
	}
	number, _, _ := strings.Cut(id, "_")
	entries, _ := os.ReadDir(filepath.Join(build.AppDir, "src", "migrations")) // without it, none is known to be its own
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), number) })
}

func (r *Runtime) migratedUnseen(record desired.Releases) bool {
	return len(r.unseenMigrations(record)) > 0
}

// likelyMigrator is the version of the newest installed release, if that is newer than own, and otherwise "".
func (r *Runtime) likelyMigrator(own provider.Build) string {
	store := release.Store{Root: release.Root(r.environ, r.machine.UserHome)}
	if own.ReleaseName() != "" {
		store = release.StoreOf(own.AppDir)
	}
	newest := own
	for _, installed := range store.Installed() {
		if other := (provider.Build{Version: installed.Version}); newest.IsOlderThan(other) {
			newest = other
		}
	}
	if newest == own {
		return ""
	}
	return newest.Version
}

// versionMet is the newest version that the data may have met, or "" if that is not known.
func (r *Runtime) versionMet(record desired.Releases) string {
	switch {
	case r.migratedUnseen(record):
		return cmp.Or(r.likelyMigrator(record.Current), record.Current.Version)
	case record.Assumed:
		return cmp.Or(record.ArrivedWith, record.Current.Version)
	default:
		return cmp.Or(record.Current.Version, record.ArrivedWith)
	}
}

// checkNotOutgrown refuses the project's own release, and any older, once another has migrated the data.
func (r *Runtime) checkNotOutgrown(next provider.Build, record desired.Releases) error {
	own := record.Current
	unseen := slices.DeleteFunc(r.unseenMigrations(record), func(id string) bool { return hasMigration(next, id) })
	mayBeNewer := next.Differs(own) && !next.IsOlderThan(own)
	if len(unseen) == 0 || mayBeNewer || next == (provider.Build{}) {
		return nil
	}
	failure := fault.Errorf(api.CodeOldRelease,
		"a newer OpenAlice, which alicectl did not start, has migrated the data of project %s (%.80q), and %s could spoil it",
		r.launch.Key.Value, unseen[len(unseen)-1], next.Text()).
		WithHint("update it to that release; to risk the older one, delete %s", r.Desired().ReleasesPath())
	if version := r.likelyMigrator(own); version != "" {
		return failure.Try(fault.OnProject("update", version))
	}
	return failure.Try(fault.OnProject("update"))
}

func (r *Runtime) pin(last provider.LastLaunch) provider.Pin {
	record, _ := r.releases(last) // a start reports a damaged record
	return provider.Pin{Own: record.Current, PassedOver: record.PassedOver, Arrived: record.ArrivedWith}
}

// staysOnOwnRelease reports whether a start leaves a pending activation for a command to make.
func (r *Runtime) staysOnOwnRelease(request startRequest, last provider.LastLaunch) bool {
	record, _ := r.releases(last)
	return request.command == desired.Supervise && !r.migratedUnseen(record)
}

// checkArrival refuses a release that is older than the data of a copy had met before it came here.
func (r *Runtime) checkArrival(next provider.Build, record desired.Releases) error {
	arrived := provider.Build{Version: record.ArrivedWith}
	if !next.IsOlderThan(arrived) {
		return nil
	}
	failure := fault.Errorf(api.CodeOldRelease, "the data of project %s came from %s, and the older %s could spoil it",
		r.launch.Key.Value, arrived.Text(), next.Version).WithHint("to risk the older one, delete %s", r.Desired().ReleasesPath())
	if !record.Current.Exists() || record.Current.IsOlderThan(arrived) {
		return failure.Try(fault.OnProject("update", arrived.Version))
	}
	return failure
}

// checkNotOlder refuses a release that is older than the data has met, unless it is the one before and no migration has run since.
func (r *Runtime) checkNotOlder(next provider.Build, record desired.Releases) error {
	if err := cmp.Or(r.checkArrival(next, record), r.checkNotOutgrown(next, record)); err != nil {
		return err
	}
	own, previous := record.Current, record.Previous
	if !next.IsOlderThan(own) {
		return nil
	}
	hasWayBack := previous != nil && previous.Build != provider.Build{}
	if hasWayBack && !next.IsOlderThan(previous.Build) && len(rewind.MigratedSince(r.home, previous.Snapshot.Migrations)) == 0 {
		return nil
	}
	failure := fault.Errorf(api.CodeOldRelease, "the data of project %s has met %s, and the older %s in %s could spoil it",
		r.launch.Key.Value, own.Text(), next.Version, next.AppDir)
	if hasWayBack {
		return failure.WithHint("start the newer release, or take the data back too").Try(own.InstallAction(), fault.OnProject("rollback"))
	}
	return failure.WithHint("start the newer release; to risk the older one, delete %s and %s", r.Desired().ReleasesPath(), r.launchFile).
		Try(own.InstallAction())
}

// recordRelease follows a launch that has become ready.
func (r *Runtime) recordRelease(build provider.Build) {
	if !build.Exists() {
		return
	}
	migrations, pointed := rewind.Migrations(r.home), r.pointedName(build)
	_, err := r.Desired().EditReleases(func(record *desired.Releases) {
		if record.Update.IsUnsettled() {
			return
		}
		if previous := record.Previous; previous != nil && previous.IsIdentified() && (!previous.Differs(build) || build.IsOlderThan(previous.Build)) {
			record.Previous = nil
		}
		if pointed == build.ReleaseName() {
			record.PassedOver = ""
		}
		record.Current, record.Migrations, record.Chosen = build, migrations, false
	})
	r.warnUnsavedLaunch(err)
	r.keepRelease(build)
}

// ownRelease is the record of a project whose Runtime is as seen. If nothing tells what its data has met, that is what it would start.
func (r *Runtime) ownRelease(seen Observation) (desired.Releases, error) {
	last, _ := r.launchFile.Load() // a start reports a damaged record
	if guardian := seen.Locks[0].Process; guardian.PID != 0 {
		last, _ = learnLaunch(last, seen, []proc.Process{guardian})
	}
	record, err := r.releases(last)
	if last.Provider == api.ProviderCommand {
		record.Current = provider.Build{}
	} else if !record.Current.Exists() && r.home.OpenAliceMark() != "" {
		request := r.providerRequest(last)
		request.LoginPath = func() string { return "" } // too slow for a status
		if choice, err := provider.Choose(request); err == nil {
			record.Current, record.Assumed = choice.Build(), true
		}
	}
	return record, err
}

// describeRelease is nil for a project that has not run OpenAlice.
func (r *Runtime) describeRelease(seen Observation) *api.ProjectRelease {
	record, _ := r.ownRelease(seen) // a start and doctor report a damaged record
	if !record.Current.Exists() {
		return nil
	}
	described := describeBuild(record.Current)
	described.NotCurrent = described.Name != "" && described.Name != r.pointedName(record.Current)
	if record.Previous != nil && record.Previous.Build != (provider.Build{}) {
		described.Previous = cmp.Or(record.Previous.Version, api.Unknown)
	}
	if update := record.Update; update != nil && update.Phase != desired.PhaseResuming {
		described.UpdatingTo = cmp.Or(update.To.Version, api.Unknown)
	}
	return described
}

func describeBuild(build provider.Build) *api.ProjectRelease {
	described := &api.ProjectRelease{Version: cmp.Or(build.Version, api.Unknown), Provider: build.Kind, Name: build.ReleaseName()}
	if described.Name != "" {
		described.Channel = release.ChannelOf(build.AppDir)
	}
	return described
}

// ReleaseEvidence is what doctor needs to know of a project's release.
type ReleaseEvidence struct {
	desired.Releases
	// Err is why the record cannot be read.
	Err error
	// Theirs is what openalice up would start, or zero if that is not known.
	Theirs provider.Build
	// Outgrown is set if a newer release has migrated the data out of our sight.
	Outgrown error
	// Gone is set if the files of an installed release are missing, and Kept says that the next start puts them back.
	Gone error
	Kept bool
}

func (r *Runtime) examineRelease(seen Observation) (e ReleaseEvidence) {
	e.Releases, e.Err = r.ownRelease(seen)
	e.Outgrown = r.checkNotOutgrown(e.Current, e.Releases)
	if e.Current.Kind != api.ProviderBun {
		return e
	}
	if name := e.Current.ReleaseName(); name != "" {
		_, e.Gone = e.Current.Choice()
		e.Kept = release.StoreOf(e.Current.AppDir).CanRecover(name)
	}
	theirs, err := release.Find(r.releaseEnviron(seen.Status), r.machine.UserHome, e.Current.AppDir)
	if errors.Is(err, release.ErrNotInstalled) {
		theirs, err = release.Find(provider.WithRuntimePath(r.environ, "", r.loginPath()), r.machine.UserHome, e.Current.AppDir)
	}
	if err == nil {
		e.Theirs = provider.ChoiceOf(theirs).Build()
	}
	return e
}

package lifecycle

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/provider"
	"alicectl/agent/rewind"
)

// untriedLimit is how long after its snapshot a release that fails its first launch takes the data back with it.
// Later, something else may have run on that data.
const untriedLimit = 10 * time.Minute

// lockSnapshots lets one command at a time take or remove the project's snapshots. It does not wait.
// unlock may be called more than once.
func (r *Runtime) lockSnapshots() (unlock func(), err error) {
	path := filepath.Join(r.home.Dir, home.UpdatesDir, "lock")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fault.Errorf(api.CodeConflict, "an update or a rollback of project %s is under way", r.launch.Key.Value).
			WithHint("wait until it has finished").Try(fault.OnProject("history"))
	}
	return sync.OnceFunc(func() { lock.Close() }), nil
}

// pruneSnapshots removes those that are no longer needed. It is slow, so it follows the launch. Whoever has their lock does it afterwards.
func (r *Runtime) pruneSnapshots() {
	unlock, err := r.lockSnapshots()
	if err != nil {
		return
	}
	defer unlock()
	record, err := r.Desired().Releases()
	if err == nil {
		err = rewind.Prune(r.home, record)
	}
	if err != nil {
		r.watch.Notice(fault.Advice{}, "an old snapshot was not removed: %v", err)
	}
}

// stopAndSnapshot is prepareAndStop. If the plan is for a release that the data is not known to have met, it also takes a snapshot,
// and records that release as the project's own. done must be called after the launch.
func (s *checkedStart) stopAndSnapshot(ctx context.Context) (stopped bool, done func(), err error) {
	r, next := s.runtime, s.plan.Build()
	record, err := r.releases(s.plan.last)
	if err != nil {
		return false, func() {}, err
	}
	_, putBack := rewind.Drift(r.home, record.Migrations)
	if r.home.OpenAliceMark() == "" || !next.Exists() || (!putBack && !record.NeedsSnapshot(next)) {
		err = s.prepareAndStop(ctx)
		return err == nil && s.old.exists(), func() {}, err
	}
	unlock, err := r.lockSnapshots()
	if err != nil {
		return false, func() {}, err
	}
	done = func() {
		unlock()
		r.pruneSnapshots()
	}
	taking, err := rewind.Begin(ctx, home.At(r.home.Dir, s.plan.Environ.Get), rewind.NewID(), r.watch)
	if err != nil {
		return false, done, fault.Wrap(err, "%s was not started", next.Text())
	}
	defer taking.Close()
	if err := s.prepareAndStop(ctx); err != nil {
		return false, done, err
	}
	ctx = context.WithoutCancel(ctx)
	return s.old.exists(), done, r.asOnlyWriter(ctx, func() error {
		taken, err := taking.Finish(ctx)
		if err != nil {
			return err
		}
		return r.adoptRelease(ctx, s.plan, record, taken)
	})
}

func (r *Runtime) adoptRelease(ctx context.Context, plan launchPlan, before desired.Releases, taken desired.Snapshot) error {
	next, outgrown := plan.Build(), r.migratedUnseen(before)
	// After a failed first launch, nothing must forget that the data has outgrown the release before.
	previous := &desired.Previous{Build: before.WayBack(outgrown), Snapshot: taken, Untried: !outgrown}
	if choice, err := r.findAgain(ctx, previous.Build); err == nil && !previous.Exists() {
		previous.Build = choice.Build()
	}
	if previous.IsIdentified() && !previous.Differs(next) { // it was only assumed, or older data has been put back
		previous.Build = provider.Build{}
	}
	_, err := r.Desired().EditReleases(func(record *desired.Releases) {
		record.Current, record.Migrations, record.Previous, record.Chosen = next, nil, previous, false
		record.Moves++
	})
	if err == nil && plan.last.Build().Exists() && !before.Current.IsOlderThan(next) { // by version alone, the last launch would seem as new
		err = r.launchFile.Save(plan.last.After(plan.Choice))
	}
	if err != nil {
		return err
	}
	if previous.Build == (provider.Build{}) {
		r.watch.Notice(fault.Advice{}, "starting %s after a snapshot of the data, since the release that last ran on it is not known", next.Text())
	} else {
		r.watch.Notice(fault.Advice{}, "starting %s in place of %s, after a snapshot of the data", next.Text(), previous.Text())
	}
	return nil
}

// takeUntried precedes a launch of build. It returns what to go back to if that launch is the build's first, and fails.
func (r *Runtime) takeUntried(build provider.Build) (previous *desired.Previous) {
	if record, _ := r.Desired().Releases(); record.Previous == nil || !record.Previous.Untried || !build.Exists() {
		return nil
	}
	record, err := r.Desired().EditReleases(func(record *desired.Releases) {
		if record.Previous != nil {
			record.Previous.Untried = false
		}
	})
	if err != nil || record.Previous == nil || time.Since(record.Previous.Snapshot.TakenAt).Abs() > untriedLimit {
		return nil
	}
	return record.Previous
}

// undoFirstLaunch takes release and data back after a newer release has failed its first launch, and says so in failure.
// The old release is not started.
func (s *checkedStart) undoFirstLaunch(ctx context.Context, previous desired.Previous, failure *fault.Error) {
	r, failed := s.runtime, s.plan.Build()
	var gone error
	if previous.Exists() {
		_, gone = previous.Choice()
	}
	// With no release to stay on, or with a checkout or a package, a supervisor would try the same again, and take the data back each time.
	triesAgain := s.request.command == desired.Supervise && (failed.ReleaseName() == "" || !previous.Exists())
	if gone != nil || triesAgain || !isReleasesFault(failure) {
		if previous.Exists() || isReleasesFault(failure) {
			failure.Next = append(failure.Next, fault.OnProject("rollback"))
		}
		return
	}
	unlock, err := r.lockProject(ctx, settleLimit)
	if err != nil {
		return // another start has the release by now
	}
	defer unlock()
	record, _ := r.Desired().Releases() // one that cannot be read has no snapshot
	overtaken := record.Update != nil || r.checkSameSnapshot(record, previous.Snapshot) != nil
	if overtaken || r.observeSettled(ctx).Status.Class != api.ClassAbsent {
		return
	}
	update := &desired.Update{
		ID: rewind.NewID(), Phase: desired.PhaseRestoring, BeganAt: previous.Snapshot.TakenAt, From: previous.Build, To: failed,
		Snapshot: previous.Snapshot, Mode: rewind.ModeOf(r.home, previous.Snapshot), Failure: "its first start failed", Silent: true,
	}
	_, err = r.Desired().EditReleases(func(record *desired.Releases) { record.Update, record.Previous = update, nil })
	if err == nil {
		_, err = r.settle(ctx, true)
	}
	if err != nil {
		r.warn(err)
		return
	}
	failure.Message += "; " + r.outcomeOf(*update)
}

package op

import (
	"context"
	"sync"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/format"
	"alicectl/origin/install"
)

// StageRelease puts a release on machines, beside those that they have. It makes it current on none, and touches no project.
type StageRelease struct {
	Source *install.Source
	// Machines are the target's machine if there are none.
	Machines []origin.Machine
}

// Describe implements Operation.
func (StageRelease) Describe() Description {
	return Description{Command: "install", Verb: "Stage OpenAlice on", Doing: "Staging OpenAlice on"}
}

func (s StageRelease) machines(r Request) []origin.Machine {
	if len(s.Machines) == 0 {
		return []origin.Machine{r.Target.Machine}
	}
	return s.Machines
}

// Plan implements Operation. It fails if a machine could not run the release, and downloads nothing.
func (s StageRelease) Plan(ctx context.Context, o *origin.Origin, r Request) (Plan, error) {
	machines, watch := s.machines(r), r.Watch.Serialized()
	results := make([]install.Staged, len(machines))
	var workers sync.WaitGroup
	for i, machine := range machines {
		workers.Go(func() {
			results[i].Machine = machine
			if _, err := s.Source.Inspect(ctx, o, machine, watch); err != nil {
				results[i].Error = fault.AsError(err)
			}
		})
	}
	workers.Wait()
	return Plan{}, stagingFailure(results)
}

// Run implements Operation. Its Value says how each machine fared, also when it fails.
func (s StageRelease) Run(ctx context.Context, o *origin.Origin, r Request) (Result[[]install.Staged], error) {
	results := s.Source.Stage(ctx, o, s.machines(r), r.Watch)
	return Result[[]install.Staged]{Value: results, Outcome: "staged"}, stagingFailure(results)
}

// stagingFailure is the error of the only machine, or counts the failures of several.
func stagingFailure(results []install.Staged) error {
	var failed []install.Staged
	for _, result := range results {
		if result.Error != nil {
			failed = append(failed, result)
		}
	}
	switch {
	case len(failed) == 0:
		return nil
	case len(results) == 1:
		return failed[0].Error
	}
	return fault.Errorf(fault.CodeFleet, "%d of %s failed; the first is %s: %s",
		len(failed), format.Count(len(results), "machine"), failed[0].Machine.Selector(), failed[0].Error.Message)
}

// ActivateRelease makes a staged release the current one on the target's machine. Running projects are not restarted.
type ActivateRelease struct {
	noQuestion
	Params api.ActivateParams
}

// Describe implements Operation.
func (ActivateRelease) Describe() Description {
	return Description{Command: "install", Verb: "Activate a release on", Doing: "Activating a release on"}
}

// Run implements Operation.
func (a ActivateRelease) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.Activated], error) {
	done, err := origin.Change(ctx, o, r.Target.Machine, api.MethodActivateRelease, a.Params, 0, r.ID, r.Watch)
	outcome := "unchanged"
	if done.Moved {
		outcome = "activated"
	}
	return Result[api.Activated]{Value: done, Outcome: outcome}, err
}

// PruneReleases removes the old releases that nothing on the target's machine needs. Its Value is their names.
type PruneReleases struct {
	noQuestion
	// Keep names further releases that must stay.
	Keep []string
}

// Describe implements Operation.
func (PruneReleases) Describe() Description {
	return Description{Command: "install", Verb: "Prune the releases on", Doing: "Pruning the releases on"}
}

// Run implements Operation.
func (p PruneReleases) Run(ctx context.Context, o *origin.Origin, r Request) (Result[[]string], error) {
	removed, err := origin.Change(ctx, o, r.Target.Machine, api.MethodPruneReleases, api.PruneReleasesParams{Keep: p.Keep}, 0, r.ID, r.Watch)
	return Result[[]string]{Value: removed, Outcome: "pruned"}, err
}

// Install stages a release on the target's machine, makes it current if none is, and prunes old ones.
// Run again, it does only what is left to do.
type Install struct {
	Wanted install.Wanted
	// Source, if set, is Wanted resolved already.
	Source *install.Source
}

// Installed is what Install did.
type Installed struct {
	install.Staged
	api.Activated
	Channel api.Channel
	// Pruned are the names of the releases that were removed.
	Pruned []string
}

// Describe implements Operation.
func (Install) Describe() Description {
	return Description{Command: "install", Verb: "Install OpenAlice on", Doing: "Installing OpenAlice on"}
}

// Plan implements Operation. It asks nothing, since nothing that runs is changed.
func (i Install) Plan(context.Context, *origin.Origin, Request) (Plan, error) {
	return Plan{}, i.Wanted.Check()
}

// Run implements Operation.
func (i Install) Run(ctx context.Context, o *origin.Origin, r Request) (Result[Installed], error) {
	r.Watch = r.Watch.Serialized()
	source, err := i.resolve(ctx, o, r)
	if err != nil {
		return Result[Installed]{}, err
	}
	staged, err := StageRelease{Source: source}.Run(ctx, o, r)
	if err != nil {
		return Result[Installed]{}, err
	}
	done := Installed{Staged: staged.Value[0], Channel: source.Channel, Pruned: []string{}}
	name, before := done.Release.Name(), done.Before
	done.Current = before.Current
	if before.Current == "" || before.LacksLaunchers {
		activated, err := ActivateRelease{Params: api.ActivateParams{Name: name, OnlyIfNone: true}}.Run(ctx, o, r.step("activate"))
		if err != nil {
			return Result[Installed]{}, err
		}
		done.Activated = activated.Value
	}
	if done.Outcome == api.ReleaseInstalled && len(before.Releases) > 0 {
		pruned, err := PruneReleases{Keep: []string{name}}.Run(ctx, o, r.step("prune"))
		if err != nil {
			r.Watch.Notice(fault.AsError(err).Advice, "old releases were not removed: %v", err)
		}
		done.Pruned = append(done.Pruned, pruned.Value...)
	}
	return Result[Installed]{Value: done, Outcome: string(done.Outcome)}, nil
}

// resolve logs in to the machine meanwhile, since checking an archive takes about as long.
func (i Install) resolve(ctx context.Context, o *origin.Origin, r Request) (*install.Source, error) {
	if i.Source != nil {
		return i.Source, nil
	}
	login, cancel := context.WithCancel(ctx)
	defer cancel()
	loggedIn := make(chan error, 1)
	go func() {
		_, err := o.ReadyLink(login, r.Target.Machine, r.Watch)
		loggedIn <- err
	}()
	source, err := install.Resolve(ctx, o, i.Wanted, r.Watch)
	if err != nil {
		cancel()
		<-loggedIn //nolint:errcheck // it was cancelled
		return nil, err
	}
	return source, <-loggedIn
}

// step is the request for one of the several changes that an operation makes.
func (r Request) step(name string) Request {
	r.ID.ID += "/" + name
	return r
}

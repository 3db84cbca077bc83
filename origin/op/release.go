package op

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/install"
)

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
	staged, err := stageOn(ctx, o, source, r)
	if err != nil {
		return Result[Installed]{}, err
	}
	done := Installed{Staged: staged, Channel: source.Channel, Pruned: []string{}}
	name, before := done.Release.Name(), done.Before
	done.Current = before.Current
	if before.Current == "" || before.LacksLaunchers {
		if done.Activated, err = activateIfNone(ctx, o, name, r.step("activate")); err != nil {
			return Result[Installed]{}, err
		}
	}
	if done.Outcome == api.ReleaseInstalled && len(before.Releases) > 0 {
		pruned, err := pruneBut(ctx, o, name, r.step("prune"))
		if err != nil {
			r.Watch.Notice(fault.AsError(err).Advice, "old releases were not removed: %v", err)
		}
		done.Pruned = append(done.Pruned, pruned...)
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

// stageOn puts a release on the target's machine, beside those that it has. It does not make it current, and touches no project.
func stageOn(ctx context.Context, o *origin.Origin, source *install.Source, r Request) (install.Staged, error) {
	staged := source.Stage(ctx, o, []origin.Machine{r.Target.Machine}, r.Watch)
	return staged[0], install.Failure(staged)
}

// activateIfNone makes a staged release the current one, unless the target's machine has one.
func activateIfNone(ctx context.Context, o *origin.Origin, name string, r Request) (api.Activated, error) {
	params := api.ActivateParams{Name: name, OnlyIfNone: true}
	return origin.Change(ctx, o, r.Target.Machine, api.MethodActivateRelease, params, 0, r.ID, r.Watch)
}

// pruneBut removes the old releases that nothing on the target's machine needs, and returns their names.
func pruneBut(ctx context.Context, o *origin.Origin, keep string, r Request) ([]string, error) {
	params := api.PruneReleasesParams{Keep: []string{keep}}
	return origin.Change(ctx, o, r.Target.Machine, api.MethodPruneReleases, params, 0, r.ID, r.Watch)
}

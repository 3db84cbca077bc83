package deploy

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe"
)

const (
	// statusWait is generous, since a small server may still be busy with the start.
	statusWait = 15 * time.Second
	// startPoll is how often a Runtime that is starting is looked at.
	startPoll = 250 * time.Millisecond
)

// Facts are what a deployment finds.
type Facts struct {
	Registered bool
	// Surveyed is false for a host that has not been reached. The fields below it are then zero, but for HasDefault.
	Surveyed bool
	// Project is nil if the machine has none with the key.
	Project      *api.Project
	Status       api.StatusResult
	Installation api.Installation
	// Alerts are the machine's destinations, and HasAlert says that one has the wanted URL. They are read only if there is a URL.
	Alerts   []api.AlertDestination
	HasAlert bool
	// HasDefault says that commands which name no project already lead somewhere that matters.
	HasDefault bool
}

// Survey reads the machine. It fails if the project exists with another home than the wanted one.
func Survey(ctx context.Context, o *origin.Origin, machine origin.Machine, wanted Wanted, watch api.Watcher) (Facts, error) {
	facts := Facts{Registered: machine.Key != "", Surveyed: true}
	// The login comes first, so that its questions are asked once, and its failure is reported once.
	if _, err := o.ReadyLink(ctx, machine, watch); err != nil {
		return facts, err
	}
	watch.Stage("looking at what %s has", machine.Name())
	var readers errgroup.Group
	readers.Go(func() error { return facts.ReadProject(ctx, o, machine, wanted) })
	readers.Go(func() (err error) {
		facts.Installation, err = origin.Ask(ctx, o, machine, api.MethodListReleases, api.ListReleasesParams{}, 0, nil)
		return err
	})
	readers.Go(func() error { return facts.readAlerts(ctx, o, machine, wanted) })
	facts.HasDefault = HasDefault(ctx, o)
	err := readers.Wait()
	return facts, err
}

// ReadProject sets Project and Status. It lets a start that is under way end, since that may be an earlier deployment's.
func (f *Facts) ReadProject(ctx context.Context, o *origin.Origin, machine origin.Machine, wanted Wanted) error {
	projects, err := origin.Ask(ctx, o, machine, api.MethodProjects, api.None{}, 0, nil)
	index := slices.IndexFunc(projects, func(p api.Project) bool { return p.Key == wanted.Key })
	if err != nil || index < 0 {
		return err
	}
	f.Project = &projects[index]
	for deadline := time.Now().Add(api.DefaultStartWait); ; {
		if f.Status, err = o.Status(ctx, wanted.On(machine), statusWait, nil); err != nil {
			return err
		}
		if f.Status.Status.Class != api.ClassStarting || time.Now().After(deadline) {
			return checkHome(ctx, o, machine, wanted, f.Status.Status.Home)
		}
		if err := probe.Pause(ctx, startPoll); err != nil {
			return err
		}
	}
}

// checkHome has the machine resolve the wanted home, since ~ and links mean something only there.
func checkHome(ctx context.Context, o *origin.Origin, machine origin.Machine, wanted Wanted, home string) error {
	if wanted.Home == "" || wanted.Home == home {
		return nil
	}
	target, err := o.HomeTarget(machine, wanted.Home)
	if err != nil {
		return err
	}
	other, err := o.Status(ctx, target, 0, nil)
	if origin.IsOutage(err) || (err == nil && other.Status.Home == home) {
		return err
	}
	return fault.Errorf(fault.CodeUsage, "project %s on %s has its home in %s, and deploy does not move it to %s",
		wanted.Key, machine.Name(), home, wanted.Home).WithHint("leave out --home, or choose another --name")
}

func (f *Facts) readAlerts(ctx context.Context, o *origin.Origin, machine origin.Machine, wanted Wanted) error {
	if wanted.AlertURL == "" {
		return nil
	}
	found, err := origin.Ask(ctx, o, machine, api.MethodFindAlert, api.FindAlertParams{URL: wanted.AlertURL}, 0, nil)
	f.Alerts, f.HasAlert = found.Destinations, found.Name != ""
	return err
}

// HasDefault reports whether a Default is saved or, though none is, OpenAlice has run in the project that stands in for one.
// A bare down must go on reaching that project. What cannot be read counts as a Default.
func HasDefault(ctx context.Context, o *origin.Origin) bool {
	if _, saved, err := o.Default(ctx); saved || err != nil {
		return true
	}
	projects, err := o.Projects(ctx, origin.Local(), nil)
	return err != nil || slices.ContainsFunc(projects, func(p api.Project) bool { return p.Key == api.DefaultProject && p.HasRun })
}

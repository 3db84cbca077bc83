package alerts

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe"
	"alicectl/probe/notify"
	"alicectl/registry/file"
)

const (
	maxDestinations = 32
	// testPatience is how long a test waits for a service that is throttling, as one does when a whole fleet tests at once.
	testPatience = 20 * time.Second
)

// List describes the destinations.
func (s *Store) List() ([]api.AlertDestination, error) {
	all, err := s.destinations()
	described := []api.AlertDestination{}
	for _, d := range all {
		described = append(described, d.describe())
	}
	return described, err
}

// Find describes the destinations, and names one that has the URL.
func (s *Store) Find(url string) (api.FoundAlert, error) {
	all, err := s.destinations()
	var found api.FoundAlert
	for _, d := range all {
		found.Destinations = append(found.Destinations, d.describe())
		if saved, err := d.settings(); err == nil && saved.URL == url {
			found.Name = d.name
		}
	}
	return found, err
}

// Add sends a test, and saves the destination only if that arrives. A destination of the same name
// takes the new URL, and the messages that wait for it go there.
func (s *Store) Add(ctx context.Context, params api.AddAlertParams, watch api.Watcher) (api.AlertDestination, error) {
	if err := api.CheckAlertName(params.Name); err != nil {
		return api.AlertDestination{}, err
	}
	target, err := notify.Parse(params.URL, params.Format)
	if err != nil {
		return api.AlertDestination{}, err
	}
	all, err := s.destinations()
	if err != nil {
		return api.AlertDestination{}, err
	}
	d := s.destination(params.Name)
	replacing := d.exists()
	if !replacing && len(all) >= maxDestinations {
		return api.AlertDestination{}, fault.Errorf(api.CodeTooLarge, "a machine can have at most %d alert destinations", maxDestinations).
			Try(fault.OnMachine("alerts", "list"))
	}
	saved := settings{URL: params.URL, Format: target.Format, Machine: params.Machine}
	if target.Proxy = target.EnvironmentProxy(); target.Proxy != nil {
		saved.Proxy = target.Proxy.String()
	}

	watch.Stage("sending a test to %s", d.name)
	result := s.sendTest(ctx, target, testMessage(d.name, placeOf(saved), time.Now()))
	if err := checkFirstTest(d.name, target.Format, params.Format == "", result); err != nil {
		return api.AlertDestination{}, err
	}
	if err := d.create(saved, replacing); err != nil {
		return api.AlertDestination{}, fault.Wrap(err, "the test arrived, but %s could not be saved", d.name)
	}
	for _, other := range all {
		if theirs, _ := other.settings(); other.name != d.name && theirs.URL == saved.URL {
			watch.Notice(fault.Advice{Next: []fault.Action{fault.OnMachine("alerts", "remove", other.name)}},
				"%s has the same URL, so everything will be sent there twice", other.name)
		}
	}
	added := d.describe()
	added.Outcome, added.Unconfirmed = api.AlertAdded, result.Unconfirmed
	if replacing {
		added.Outcome = api.AlertReplaced
	}
	return added, nil
}

// checkFirstTest says why a destination must not be saved. guessed says that the user named no format.
func checkFirstTest(name string, format api.AlertFormat, guessed bool, result notify.Result) error {
	switch {
	case result.Failure != nil:
		failure := fault.Errorf(api.CodeAlert, "the test in the format %s did not reach %s, so nothing was saved: %s", format, name, result.Failure.Text)
		if result.Failure.Kind == notify.Unavailable {
			return failure.WithHint("the machine itself sends its alerts, so check its network, and try again")
		}
		if guessed {
			return failure.WithHint("check the URL; if its service takes another format, name that with --format")
		}
		return failure.WithHint("check the URL and the format")
	case guessed && result.LooksLike != "":
		return fault.Errorf(api.CodeAlert, "%s answers as %s does, and would show alerts as raw JSON, so nothing was saved", name, result.LooksLike).
			WithHint("add it with --format %s", result.LooksLike)
	default:
		return nil
	}
}

func (d *destination) create(saved settings, replacing bool) error {
	if !replacing {
		// A supervisor may have written here just as an earlier destination of this name was removed.
		if err := os.RemoveAll(d.dir); err != nil {
			return err
		}
	}
	// These are made now, while the disk has room.
	for _, dir := range []string{outboxDir, doneDir} {
		if err := file.MakeDir(d.path(dir)); err != nil {
			return err
		}
	}
	if err := d.touch(pingedFile); err != nil {
		return err
	}
	data, _ := json.Marshal(saved) // it always encodes
	if err := file.WriteMode(d.path(settingsFile), data, file.Private); err != nil {
		return err
	}
	d.record(nil)
	return nil
}

func (s *Store) sendTest(ctx context.Context, target notify.Destination, m notify.Message) notify.Result {
	deadline := time.Now().Add(testPatience)
	for pause := s.timing.firstRetry; ; pause *= 2 {
		result := target.Send(ctx, m)
		if result.Failure == nil || !result.Failure.Throttled {
			return result
		}
		wait := max(result.Failure.RetryAfter, pause)
		if wait > time.Until(deadline) || probe.Pause(ctx, wait) != nil {
			return result
		}
	}
}

// Test sends a test to the destination of that name or, for "", to all at once. The outcome of each says how it fared.
func (s *Store) Test(ctx context.Context, name string) ([]api.AlertDestination, error) {
	all, err := s.destinations()
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(d *destination) bool { return name != "" && d.name != name })
	tested := make([]api.AlertDestination, len(all))
	var tests sync.WaitGroup
	for i, d := range all {
		tests.Go(func() { tested[i] = s.test(ctx, d) })
	}
	tests.Wait()
	return tested, ctx.Err()
}

func (s *Store) test(ctx context.Context, d *destination) api.AlertDestination {
	var result notify.Result
	if saved, target, err := d.open(); err != nil {
		result.Failure = &notify.Failure{Kind: notify.Refused, Text: err.Error()}
	} else {
		result = s.sendTest(ctx, target, testMessage(d.name, placeOf(saved), time.Now()))
	}
	if ctx.Err() == nil {
		d.record(result.Failure)
	}
	tested := d.describe()
	tested.Outcome, tested.Failure, tested.Unconfirmed = api.AlertDelivered, "", result.Unconfirmed
	if result.Failure != nil {
		tested.Outcome, tested.Failure = api.AlertFailed, result.Failure.Text
	}
	return tested
}

// Remove forgets a destination and the messages that wait for it. It returns nothing if there is none of that name.
func (s *Store) Remove(name string) ([]api.AlertDestination, error) {
	if err := api.CheckAlertName(name); err != nil {
		return nil, err
	}
	d := s.destination(name)
	if !d.exists() {
		return []api.AlertDestination{}, nil
	}
	removed := d.describe()
	removed.Outcome, removed.Failure = api.AlertRemoved, ""
	if err := os.RemoveAll(d.path(settingsFile)); err != nil {
		return nil, fault.Wrap(err, "cannot remove %s", name)
	}
	_ = os.RemoveAll(d.dir) // what stays holds no secret, and is no destination
	return []api.AlertDestination{removed}, file.Sync(s.dir)
}

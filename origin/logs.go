package origin

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Logs reads the end of the target's log.
func (o *Origin) Logs(ctx context.Context, target Target, query api.LogQuery, watch api.Watcher) (api.Logs, error) {
	return Ask(ctx, o, target.Machine, api.MethodLogs, api.LogsParams{Selection: target.Selection, Query: query}, 0, watch)
}

// TargetLogs is one project's log, or why it could not be read.
type TargetLogs struct {
	Target Target
	Logs   api.Logs
	Issue  *fault.Error
}

// AllLogs reads the log of every project of the enabled machines.
func (o *Origin) AllLogs(ctx context.Context, machines []Machine, query api.LogQuery) ([]TargetLogs, error) {
	return everyProject(ctx, o, machines, 0, func(ctx context.Context, target Target, err error) TargetLogs {
		found := TargetLogs{Target: target}
		if err == nil {
			found.Logs, err = o.Logs(ctx, target, query, nil)
		}
		if err != nil {
			found.Issue = fault.AsError(err)
		}
		return found
	})
}

// FollowLogs sends the target's log to watch as it grows, until ctx ends. Once it has begun, it reconnects after a lost link
// and resumes at the same line.
func (o *Origin) FollowLogs(ctx context.Context, target Target, query api.LogQuery, watch api.Watcher) error {
	params := api.FollowParams{LogsParams: api.LogsParams{Selection: target.Selection, Query: query}}
	pauses := reconnectPauses()
	lost := false
	forward := func(event api.Event) {
		if event.Log != nil {
			params.Cursor = &event.Log.Cursor
			if lost {
				watch.Notice(fault.Advice{}, "%s answers again", target.Machine.Name())
			}
			lost = false
			pauses.Reset()
		}
		watch.Send(event)
	}
	err := backoff.Retry(func() error {
		agent, err := o.linkTo(ctx, target.Machine, watch)
		if err == nil {
			_, err = api.Call(ctx, agent, api.MethodFollowLogs, params, api.CallOptions{Watch: forward})
		}
		if err == nil { // an agent ends this request only when it is exiting
			agent.Close()
			err = fault.Errorf(fault.CodeLinkLost, "the agent was warned to stop")
		}
		if params.Cursor == nil || !IsOutage(err) || target.Machine.IsLocal() {
			return backoff.Permanent(err)
		}
		if !lost {
			watch.Notice(fault.Advice{}, "%v; trying %s again", err, target.Machine.Name())
		}
		lost = true
		return err
	}, backoff.WithContext(pauses, ctx))
	if ctx.Err() != nil {
		return nil //nolint:nilerr // this is how following is meant to end
	}
	return err
}

// FollowAllLogs follows every project of the enabled machines until ctx ends, or none is left that can be followed. An
// unreachable machine is followed once it answers.
func (o *Origin) FollowAllLogs(ctx context.Context, machines []Machine, query api.LogQuery, watch func(Target, api.Event)) {
	var followers sync.WaitGroup
	defer followers.Wait()
	watcher := func(target Target) api.Watcher { return func(event api.Event) { watch(target, event) } }
	report := func(target Target, err error) {
		if err != nil && ctx.Err() == nil {
			watcher(target).Notice(fault.AsError(err).Advice, "%v", err)
		}
	}
	var followed sync.Map // by id, so that a project with several names is followed under the first to answer
	for _, machine := range enabled(machines) {
		followers.Go(func() {
			var warned sync.Once
			projects, err := backoff.RetryNotifyWithData(func() ([]api.Project, error) {
				projects, err := o.Projects(ctx, machine, nil)
				if !IsOutage(err) {
					err = backoff.Permanent(err)
				}
				return projects, err
			}, backoff.WithContext(reconnectPauses(), ctx), func(err error, _ time.Duration) {
				warned.Do(func() { report(Target{Machine: machine}, fault.Wrap(err, "not followed until it answers")) })
			})
			report(Target{Machine: machine}, err)
			// The unused default project is followed too: it prints nothing until it is started.
			ids := o.projectIDs(ctx, machine, projects)
			for i, project := range projects {
				if _, taken := followed.LoadOrStore(ids[i], true); taken && ids[i] != "" {
					continue
				}
				target := Target{Machine: machine, Selection: project.Selection()}
				followers.Go(func() { report(target, o.FollowLogs(ctx, target, query, watcher(target))) })
			}
		})
	}
}

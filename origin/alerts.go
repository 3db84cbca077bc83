package origin

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// MachineAlerts is how one machine answered a request about its alerts.
type MachineAlerts struct {
	Machine Machine
	api.AlertSetup
	Notices []api.Event
	// Issue is why the request failed, wholly or for some destination.
	Issue *fault.Error
}

// AlertRequest makes one request about a machine's alerts.
type AlertRequest func(ctx context.Context, machine Machine, watch api.Watcher) (api.AlertSetup, error)

// ListAlerts is the AlertRequest that lists a machine's destinations.
func (o *Origin) ListAlerts(ctx context.Context, machine Machine, watch api.Watcher) (api.AlertSetup, error) {
	return Ask(ctx, o, machine, api.MethodListAlerts, api.None{}, 0, watch)
}

// FleetAlerts makes a request of all the enabled machines at once. One that has several names is asked under the first.
func (o *Origin) FleetAlerts(ctx context.Context, machines []Machine, request AlertRequest) ([]MachineAlerts, error) {
	if len(machines) == 1 && !machines[0].Enabled {
		return nil, machines[0].checkEnabled()
	}
	machines = enabled(machines)
	accounts, failures := make([]string, len(machines)), make([]error, len(machines))
	o.each(ctx, machines, 0, func(ctx context.Context, i int) {
		var hello api.Hello
		hello, failures[i] = Ask(ctx, o, machines[i], api.MethodHello, api.None{}, 0, nil)
		accounts[i] = hello.Account
	})
	answers := make([]*MachineAlerts, len(machines))
	var workers errgroup.Group
	workers.SetLimit(fleetWorkers)
	for i, machine := range machines {
		switch {
		case failures[i] != nil:
			answers[i] = &MachineAlerts{Machine: machine, Issue: fault.AsError(failures[i])}
		case !isRepeat(accounts, i):
			workers.Go(func() error {
				answers[i] = new(request.Of(ctx, machine, nil))
				return nil
			})
		}
	}
	_ = workers.Wait() // no worker fails
	var distinct []MachineAlerts
	for _, answer := range slices.DeleteFunc(answers, func(answer *MachineAlerts) bool { return answer == nil }) {
		distinct = append(distinct, *answer)
	}
	return distinct, ctx.Err()
}

// Of makes the request of one machine. Its notices are kept in the answer, and watch gets the other events.
func (request AlertRequest) Of(ctx context.Context, machine Machine, watch api.Watcher) MachineAlerts {
	var mu sync.Mutex
	var notices []api.Event
	setup, err := request(ctx, machine, func(event api.Event) {
		if event.Kind != api.EventNotice {
			watch.Send(event)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		notices = append(notices, event)
	})
	mu.Lock()
	defer mu.Unlock()
	answer := MachineAlerts{Machine: machine, AlertSetup: setup, Notices: notices}
	if err != nil {
		answer.Issue = fault.AsError(err)
	}
	return answer
}

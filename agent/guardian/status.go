package guardian

import (
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/control"
	"alicectl/probe"
)

// statusProbeLimit leaves room to answer within the two seconds that either CLI waits.
const statusProbeLimit = 1500 * time.Millisecond

// Status implements control.Guardian. A child that was ready is asked again,
// so that one which has frozen since is not reported as running.
func (g *guardian) Status(ctx context.Context) api.Status {
	if state, alice := g.snapshot(); state == api.ClassRunning && alice.State == api.ComponentReady {
		if err := g.checkHealthWithin(ctx, statusProbeLimit); err != nil {
			state, alice = g.snapshot()
			if alice.State == api.ComponentReady {
				alice.State, alice.Detail = api.ComponentOffline, "its health check failed: "+err.Error()
			}
			return g.describe(state, alice)
		}
	}
	return g.describe(g.snapshot())
}

// snapshot is the Guardian's state and its child's. The Guardian is starting
// only until the child is first ready; after a crash it is running with a child that is not.
func (g *guardian) snapshot() (api.Class, api.ComponentDetail) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.stopping():
		return api.ClassStopping, api.ComponentDetail{State: api.ComponentStopping, PID: g.alice.PID}
	case !g.wasReady:
		return api.ClassStarting, g.alice
	default:
		return api.ClassRunning, g.alice
	}
}

func (g *guardian) report(alice api.ComponentDetail) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.alice = alice
	g.wasReady = g.wasReady || alice.State == api.ComponentReady
}

func (g *guardian) describe(state api.Class, alice api.ComponentDetail) api.Status {
	alice.Required = new(true)
	disabled := api.ComponentDetail{State: api.ComponentDisabled, Required: new(false)}
	status := api.Status{
		Protocol: control.Protocol,
		Control: api.Control{
			APIVersion: control.APIVersion, MinClientAPIVersion: 1,
			Capabilities: []string{control.MethodStatus, control.MethodStop},
		},
		ProductVersion: g.options.Build.Version, RuntimeVersion: g.options.Build.Version,
		State: string(state), Home: g.home.Dir, AliceProject: g.project,
		// With no launchRoot, OpenAlice's CLI calls our providers unknown, and not a source checkout.
		Owner: &api.Owner{
			Surface: api.SurfaceCLI, PID: g.self.PID, InstanceID: g.instance, StartedAt: &g.ownedSince, Mode: g.mode,
		},
		Endpoints:       api.Endpoints{Web: g.web.URL()},
		Provider:        api.Provider{Kind: g.provider, ContentIdentity: g.options.Build.Identity},
		UptimeSeconds:   new(int64(time.Since(g.started).Seconds())),
		Components:      api.Components[string]{Alice: alice.State, UTA: disabled.State, Connector: disabled.State},
		ComponentDetail: api.Components[api.ComponentDetail]{Alice: alice, UTA: disabled, Connector: disabled},
		Capabilities:    []string{control.MethodStop},
	}
	if alice.Detail != "" {
		status.Detail = "Alice is " + alice.State + ": " + alice.Detail
	}
	return status
}

func (g *guardian) checkHealthWithin(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return g.checkHealth(ctx)
}

func (g *guardian) probeWeb(ctx context.Context) error {
	if g.provider == api.ProviderBuiltin {
		return probe.Alice(ctx, g.web.URL())
	}
	return probe.URL(ctx, g.web.URL()+g.healthPath)
}

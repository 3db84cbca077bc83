package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/control"
	"alicectl/agent/home"
	"alicectl/agent/lease"
	"alicectl/agent/logs"
	"alicectl/probe"
)

const (
	// agentExitTimeout is how long an agent may outlast its link. It is far above what any change here takes.
	agentExitTimeout = 45 * time.Second
	// stableTimeout is how long a Guardian may be starting, stopping or one of two. It is under the 30 s
	// after which a Runtime finds that its lock is another's, and would itself put an end to the evidence.
	stableTimeout = 20 * time.Second
)

func within(ctx context.Context, limit time.Duration, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return probe.Until(ctx, done) == nil
}

// settle waits for the changes that go on without their commands, and then looks at the world.
func (s *soak) settle(ctx context.Context, taken *step) (violations []violation) {
	var used []endpoint
	var ids []string
	for _, r := range taken.results {
		for _, site := range r.sites() {
			switch at := (endpoint{site, r.door}); {
			case site == r.origin, r.door == relayChannel:
			case r.door == commandChannel:
				used = append(used, at)
			case r.outcome == unknown, taken.injection.landed && (r.outcome != acknowledged || r.arrival != nil):
				used = append(used, at)
			}
		}
		if id := r.idInJournal(); id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, r := range s.awaitAgentsGone(ctx, used, taken.injection.landed) {
		violations = append(violations, violation{nothingLeftOver, fmt.Sprintf("%s on %s outlasts its link", r.Process, r.site)})
	}
	runtimes, calm := s.awaitStable(ctx)
	if !calm {
		violations = append(violations, violation{runtimesObey, fmt.Sprintf("the Runtimes do not come to rest: %+v", runtimes)})
	}
	taken.after = s.observe(runtimes, ids)
	return violations
}

// awaitAgentsGone waits until no agent is behind the endpoints, and returns those that stay.
func (w *world) awaitAgentsGone(ctx context.Context, entrances []endpoint, troubled bool) (staying processList) {
	if len(entrances) == 0 {
		return nil
	}
	var ports []int
	for _, at := range entrances {
		ports = append(ports, w.routes[at].link.Port, w.routes[at].server.Port)
	}
	within(ctx, agentExitTimeout, func() bool {
		for _, at := range entrances {
			if at.channel == keptChannel { // only its exit shows that the agent of a kept link has finished
				w.routes[at].link.Cut()
			}
		}
		// In this order: after a fault, a request may be on its way to an agent that has yet to start.
		linked := troubled && slices.ContainsFunc(tcpSockets(), func(s socket) bool {
			return !s.listening && slices.Contains(ports, s.port)
		})
		staying = w.processes().where(func(r process) bool { return slices.Contains(entrances, endpoint{r.site, r.login}) })
		return !linked && len(staying) == 0
	})
	return staying
}

// awaitStable describes the Runtimes once none is starting or stopping, and no home has two.
func (w *world) awaitStable(ctx context.Context) (runtimes map[project]homeState, calm bool) {
	calm = within(ctx, stableTimeout, func() bool {
		runtimes = map[project]homeState{}
		all, quiet := w.processes(), true
		for _, r := range all {
			if _, seen := runtimes[r.serving]; seen || r.serving == (project{}) {
				continue
			}
			state := homeState{guardians: all.guardians(r.serving).pids(), writers: all.writers(r.serving).pids()}
			var settled bool
			state.sound, settled = w.examine(ctx, r.serving, state)
			runtimes[r.serving], quiet = state, quiet && settled
		}
		return quiet && !w.isLockBeingTaken(ctx)
	})
	return runtimes, calm
}

// isLockBeingTaken is also true for two seconds after a kill between making a lock and naming its owner.
func (w *world) isLockBeingTaken(ctx context.Context) bool {
	dirs, _ := filepath.Glob(w.home(project{"*", "*"})) // the pattern is well formed
	return slices.ContainsFunc(dirs, func(dir string) bool {
		locks := lease.NewManager(ctx, home.At(dir, w.Env.Get), w.Env).InspectAll()
		return slices.ContainsFunc(locks, func(lock lease.Lock) bool { return lock.State == lease.Publishing })
	})
}

// examine takes a Guardian that is pausing between a crash and a restart for settled: the pause may be long.
func (w *world) examine(ctx context.Context, p project, state homeState) (sound, settled bool) {
	if len(state.guardians) > 1 || len(state.writers) > 1 {
		return false, false
	}
	if len(state.guardians) == 0 {
		// An orphan may be on its way in or out, until it has published its endpoint.
		return false, len(state.writers) == 1 && w.endpointPID(p) == state.writers[0]
	}
	ctx, cancel := context.WithTimeout(ctx, api.DefaultStatusWait)
	defer cancel()
	status, err := control.Status(ctx, control.Endpoint(w.home(p), w.Env.Get), api.Identity{Home: w.home(p)}, logs.Secrets{})
	if err != nil || status.State != string(api.ClassRunning) {
		return false, false
	}
	alice := status.ComponentDetail.Alice
	sound = alice.State == api.ComponentReady && slices.Equal(state.writers, []int{alice.PID})
	return sound, sound || len(state.writers) == 0
}

func (w *world) endpointPID(p project) int {
	return readJSON[struct{ PID int }](&observer{world: w}, w.home(p)+"/state/cli-endpoint.json").PID
}

package main

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"alicectl/agent/api"
)

// followUp does as a user would after a step that went wrong.
func (s *soak) followUp(ctx context.Context, taken step) {
	r := taken.results[0]
	switch {
	case !taken.injection.landed:
	case r.outcome == unknown && r.id != "":
		again := repeat(r.operation, s.now.journal[r.id].accepted > 0)
		again.mayFail = again.replays || len(taken.results) > 1
		s.take(ctx, injection{}, again)
	case r.outcome != acknowledged && r.arrival != nil && len(taken.results) == 1:
		again := repeat(r.operation, false)
		again.allowIf(r.arrival.contents != nil && s.now.registered(r.arrival.to), api.CodeDestProject)
		s.take(ctx, injection{}, again)
	case taken.injection.kind.hitsRuntime() && s.now.registered(r.target):
		s.take(ctx, injection{}, s.alone().status(r.target))
	}
}

// tidyHomes throws away what the user has no more use for, and gives new homes something to lose.
func (s *soak) tidyHomes(ctx context.Context) {
	rubbish := slices.Clone(s.now.staging)
	for p := range s.now.homes {
		if !s.now.registered(p) {
			rubbish = append(rubbish, s.home(p))
		}
	}
	changed := len(rubbish) > 0
	for _, dir := range rubbish {
		s.host.Must(os.RemoveAll(dir))
	}
	dice := s.planner().dice
	for _, p := range s.now.projects() {
		if s.now.facts[fact{p, factContent, cargoFile}] == "" {
			s.fillHome(p, dice)
			changed = true
		}
	}
	if changed {
		s.takeSnapshot(ctx)
	}
}

// takeSnapshot takes the world as it is, between two steps.
func (s *soak) takeSnapshot(ctx context.Context) {
	runtimes, _ := s.awaitStable(ctx) // the next step reports it if they are not
	s.now = s.observe(runtimes, nil)
}

// fillHome gives a home a file that takes a while to send and, more often than not, broker accounts.
func (s *soak) fillHome(p project, dice *rand.Rand) {
	cargo := make([]byte, 64<<10+dice.IntN(512<<10))
	_, _ = rand.NewChaCha8([32]byte{byte(dice.Uint32())}).Read(cargo) // it cannot fail
	s.Write(filepath.Join(s.home(p), cargoFile), string(cargo))
	if dice.IntN(3) > 0 {
		s.Write(filepath.Join(s.home(p), accountsFile), `[{"id":"paper","presetId":"mock"}]`)
	}
}

// shutDown ends everything by the product's own commands, and sees what is left.
func (s *soak) shutDown(ctx context.Context) {
	var last step
	for _, machine := range s.remotes {
		last = s.take(ctx, injection{}, s.alone().enable(machine, true))
	}
	for _, p := range s.now.projects() {
		last = s.take(ctx, injection{}, s.alone().down(p))
	}
	// An agent that is killed while it waits for a transfer's lanes leaves their socket, for a later transfer to clear.
	temporary, _ := filepath.Glob(filepath.Join(s.Env.Get("TMPDIR"), "*")) // the pattern is well formed
	for _, path := range temporary {
		s.host.Must(os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	}
	fresh := s.take(ctx, injection{}, s.alone().create(firstOrigin)).results[0].target
	s.take(ctx, injection{}, s.alone().backup(fresh))
	for _, origin := range origins() {
		last = s.take(ctx, injection{}, s.catalog(origin, "").disconnect("--all"))
	}
	s.relay.end(ctx) // if it stays, it is among the leftovers
	var left []string
	within(ctx, agentExitTimeout, func() bool {
		left = s.leftovers()
		return len(left) == 0
	})
	var violations []violation
	for _, one := range left {
		violations = append(violations, violation{nothingLeftOver, one})
	}
	s.failOn(violations, last)
}

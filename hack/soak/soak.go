package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"alicectl/agent/api"
	"alicectl/testenv/stage"
)

// replayableOperations is how many acknowledged operations are kept for sending again.
const replayableOperations = 40

// soak is one run: the world, and what is remembered from step to step.
type soak struct {
	options
	*world
	report report

	steps int
	now   snapshot
	// pending is as in a step.
	pending    map[fact]bool
	replayable []operation
	// archive is the latest backup.
	archive archive
	relay   relay
	pace    pace
}

func newSoak(host *stage.Stage, o options, disks bool) *soak {
	fmt.Printf("seed %d: %d operations on %d machines and the local one\n", o.seed, o.operations, o.machines)
	return &soak{
		options: o, world: newWorld(host, o.programs, o.machines, disks), report: newReport(o),
		pending: map[fact]bool{}, pace: pace{},
	}
}

func (s *soak) catalog(origin, token string) catalog {
	return catalog{world: s.world, now: s.now, origin: origin, token: token}
}

// alone is the first origin's catalog, for a step of one operation.
func (s *soak) alone() catalog { return s.catalog(firstOrigin, fmt.Sprint("s", s.steps)) }

func (s *soak) run(ctx context.Context) {
	s.now = s.observe(map[project]homeState{}, nil)
	if s.drills && s.hasDisks {
		s.drillDisks(ctx)
		s.report.summarize("disk drills")
	}
	for s.report.operations < s.operations {
		ops, f := s.planner().plan()
		s.followUp(ctx, s.take(ctx, f, ops...))
		s.keepHouse(ctx)
	}
	s.shutDown(ctx)
	s.report.summarize("random operations")
	fmt.Println("every promise held")
}

// take runs one step, and ends the soak if it breaks a promise.
func (s *soak) take(ctx context.Context, f fault, ops ...operation) step {
	taken := step{number: s.steps, fault: f, before: s.now, pending: s.pending}
	s.steps++
	for _, op := range ops {
		taken.results = append(taken.results, &result{operation: op})
	}
	s.host.Must(s.perform(ctx, &taken))
	violations := s.settle(ctx, &taken)
	if ctx.Err() != nil {
		s.host.Fatalf("interrupted during %s", taken)
	}
	s.report.record(taken)
	s.failOn(append(violations, check(taken)...), taken)
	s.learn(taken)
	return taken
}

func (s *soak) perform(ctx context.Context, taken *step) error {
	running, ended := context.WithCancel(ctx)
	defer ended()
	var mend func() error
	var err error
	var saboteur, users sync.WaitGroup
	if taken.fault.kind != "" {
		saboteur.Go(func() { mend, err = s.inflict(running, &taken.fault, taken.results[0]) })
	}
	if taken.fault.ahead {
		saboteur.Wait()
	}
	for _, r := range taken.results {
		users.Go(func() { s.execute(ctx, r) })
	}
	users.Wait()
	ended()
	if saboteur.Wait(); err != nil || mend == nil {
		return err
	}
	return mend()
}

// settle waits for the changes that go on without their commands, and then looks at the world.
func (s *soak) settle(ctx context.Context, taken *step) (violations []violation) {
	var used []entrance
	var ids []string
	for _, r := range taken.results {
		for _, site := range r.sites() {
			switch at := (entrance{site, r.door}); {
			case site == r.origin, r.door == relayDoor:
			case r.door == commandDoor:
				used = append(used, at)
			case r.outcome == unknown, taken.fault.landed && (r.outcome != acknowledged || r.arrival != nil):
				used = append(used, at)
			}
		}
		if id := r.idInJournal(); id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, r := range s.awaitDeparture(ctx, used, taken.fault.landed) {
		violations = append(violations, violation{nothingLeftOver, fmt.Sprintf("%s on %s outlasts its link", r.Process, r.site)})
	}
	runtimes, calm := s.awaitCalm(ctx)
	if !calm {
		violations = append(violations, violation{runtimesObey, fmt.Sprintf("the Runtimes do not come to rest: %+v", runtimes)})
	}
	taken.after = s.observe(runtimes, ids)
	return violations
}

func (s *soak) learn(taken step) {
	s.now = taken.after
	for _, r := range taken.results {
		switch {
		case r.outcome == unknown:
			for f := range r.writes {
				s.pending[f] = f.kind == factContent
			}
		case r.outcome == acknowledged && !taken.fault.landed:
			s.pace.learn(r.operation, r.took)
		}
		if r.outcome == acknowledged && r.id != "" && !r.repeats && s.now.journal[r.id].finished > 0 {
			s.replayable = append(s.replayable[max(0, len(s.replayable)+1-replayableOperations):], r.operation)
		}
		if r.archived {
			s.archive = archive{r.archive, r.target, []map[string]string{taken.before.content(r.target), s.now.content(r.target)}}
		}
		if r.arrival != nil {
			for f, isPending := range s.pending {
				if isPending && f.project == r.arrival.from {
					s.pending[fact{r.arrival.to, f.kind, f.name}] = true
				}
			}
		}
	}
}

// followUp does as a user would after a step that went wrong.
func (s *soak) followUp(ctx context.Context, taken step) {
	r := taken.results[0]
	switch {
	case !taken.fault.landed:
	case r.outcome == unknown && r.id != "":
		again := repeat(r.operation, s.now.journal[r.id].accepted > 0)
		again.mayFail = again.replays || len(taken.results) > 1
		s.take(ctx, fault{}, again)
	case r.outcome != acknowledged && r.arrival != nil && len(taken.results) == 1:
		again := repeat(r.operation, false)
		again.excuseIf(r.arrival.contents != nil && s.now.registered(r.arrival.to), api.CodeDestProject)
		s.take(ctx, fault{}, again)
	case taken.fault.kind.hitsRuntime() && s.now.registered(r.target):
		s.take(ctx, fault{}, s.alone().status(r.target))
	}
}

// keepHouse throws away what the user has no more use for, and gives new homes something to lose.
func (s *soak) keepHouse(ctx context.Context) {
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
			s.furnish(p, dice)
			changed = true
		}
	}
	if changed {
		runtimes, _ := s.awaitCalm(ctx) // the next step reports it if they are not
		s.now = s.observe(runtimes, nil)
	}
}

// furnish gives a home a file that takes a while to send and, more often than not, broker accounts.
func (s *soak) furnish(p project, dice *rand.Rand) {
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
		last = s.take(ctx, fault{}, s.alone().enable(machine, true))
	}
	for _, p := range s.now.projects() {
		last = s.take(ctx, fault{}, s.alone().down(p))
	}
	for _, origin := range origins() {
		last = s.take(ctx, fault{}, s.catalog(origin, "").disconnect("--all"))
	}
	s.relay.end(ctx) // if it stays, it is among the leftovers
	var left []string
	within(ctx, visitPatience, func() bool {
		left = s.leftovers()
		return len(left) == 0
	})
	var violations []violation
	for _, one := range left {
		violations = append(violations, violation{nothingLeftOver, one})
	}
	s.failOn(violations, last)
}

func (s *soak) failOn(violations []violation, taken step) {
	if len(violations) > 0 {
		s.host.Fatalf("%s", s.report.failure(violations, taken, s.world))
	}
}

package main

import (
	"context"
	"fmt"
	"sync"

	"alicectl/testenv/faketb"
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
	pace    durations
}

func newSoak(host *faketb.TB, o options, disks bool) *soak {
	fmt.Printf("seed %d: %d operations on %d machines and the local one\n", o.seed, o.operations, o.machines)
	return &soak{
		options: o, world: newWorld(host, o.programs, o.machines, disks), report: newReport(o),
		pending: map[fact]bool{}, pace: durations{},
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
		s.tidyHomes(ctx)
	}
	s.shutDown(ctx)
	s.report.summarize("random operations")
	fmt.Println("every promise held")
}

// take runs one step, and ends the soak if it breaks a promise.
func (s *soak) take(ctx context.Context, f injection, ops ...operation) step {
	taken := step{number: s.steps, injection: f, before: s.now, pending: s.pending}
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
	if taken.injection.kind != "" {
		saboteur.Go(func() { mend, err = s.inject(running, &taken.injection, taken.results[0]) })
	}
	if taken.injection.ahead {
		saboteur.Wait()
	}
	for _, r := range taken.results {
		users.Go(func() { s.execute(ctx, r) })
	}
	users.Wait()
	ended()
	saboteur.Wait()
	if err != nil || mend == nil {
		return err
	}
	return mend()
}

func (s *soak) learn(taken step) {
	s.now = taken.after
	for _, r := range taken.results {
		switch {
		case r.outcome == unknown:
			for f := range r.writes {
				s.pending[f] = f.kind == factContent
			}
		case r.outcome == acknowledged && !taken.injection.landed:
			s.pace.learn(r.operation, r.took)
		}
		if r.outcome == acknowledged && r.id != "" && !r.repeats && s.now.journal[r.id].finished > 0 {
			s.replayable = append(s.replayable[max(0, len(s.replayable)+1-replayableOperations):], r.operation)
		}
		// Beside other operations, a backup without a stop may hold part of what they did.
		if r.archived && (r.effect == pauses || len(taken.results) == 1) {
			s.archive = archive{
				r.archive, r.target, []map[string]string{taken.before.content(r.target), s.now.content(r.target)},
				[]facts{taken.before.facts, s.now.facts},
			}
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

func (s *soak) failOn(violations []violation, taken step) {
	if len(violations) > 0 {
		s.host.Fatalf("%s", s.report.failure(violations, taken, s.world))
	}
}

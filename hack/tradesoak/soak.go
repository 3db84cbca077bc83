package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/probe"
	"alicectl/testenv/faketb"
)

// soak is one run: the world, the model, and what is remembered from step to step.
type soak struct {
	options
	*world
	model
	report report

	random *rand.Rand
	faults deck[faultKind]
	// pace is how long each kind of operation last took without a fault.
	pace    map[string]time.Duration
	backups []*backup
	// releases counts those that were derived.
	releases int
}

// step is one command, or none, with at most one fault.
type step struct {
	number int
	operation
	injection injection
	result    result
	began     time.Time
	took      time.Duration
}

// mayTear reports whether the step's fault can have torn a project's ledger.
func (s *step) mayTear(r *replica) bool {
	switch f := s.injection; {
	case s.kind == kindPowerOff:
		return r.machine == s.subject.machine
	case !f.landed || !f.kind.mayTear():
		return false
	case f.role == "":
		return r.machine == f.target.machine
	default:
		return r == f.target
	}
}

func newSoak(ctx context.Context, host *faketb.TB, o options) *soak {
	fmt.Printf("seed %d\n", o.seed)
	s := &soak{
		options: o, world: newWorld(ctx, host, o.programs), report: newReport(o.verbose), random: rand.New(rand.NewPCG(o.seed, 0)),
		faults: deck[faultKind]{cards: faultKinds()}, pace: map[string]time.Duration{},
	}
	// The two begin on one machine, where they could share a port.
	for _, name := range []string{"alpha", "beta"} {
		s.accounts = append(s.accounts, s.openAccount(ctx, name, s.machines[1]))
	}
	return s
}

func (s *soak) openAccount(ctx context.Context, name string, at *machine) *account {
	a := &account{name: name}
	r := s.addReplica(a, at)
	s.Must("--machine", at.name, "create", "alice-project", "--name", r.key, "--home", r.home, "--yes")
	s.QuietHome(r.home)
	// The other Workspaces of a new project are cloned from GitHub, which each start would try again.
	s.Write(r.home+"/workspace-setup.json", `{"schemaVersion":1,"pending":["chat"]}`)
	s.setUp(ctx, supervise(r).args...)
	alices := s.table.read().of(r).as(roleAlice)
	if len(alices) != 1 {
		s.host.Fatalf("%s has started, and has the Alices [%s]", r, alices)
	}
	id, err := alices[0].site().AddAccount(ctx, name)
	s.host.Must(err)
	s.edit(func() {
		a.id, a.active = id, r
		r.exists, r.expectation = true, expectation{want: running, low: pro, high: pro, supervised: true}
	})
	return a
}

// longestLedger is the number of orders after which an account gives way to a new one, which keeps the steps cheap.
const longestLedger = 400

func (s *soak) renewAccount(ctx context.Context, index int) {
	a := s.accounts[index]
	var orders int
	s.edit(func() { orders = len(a.active.owed) })
	if orders < longestLedger {
		return
	}
	for _, r := range s.replicasOf(a, func(*replica) bool { return true }) {
		s.discard(ctx, r)
	}
	s.accounts[index] = s.openAccount(ctx, a.name, a.active.machine)
	s.take(ctx, pause(s.accounts[index].active), injection{})
}

func (s *soak) run(ctx context.Context) {
	trading, stop := context.WithCancel(ctx)
	var client sync.WaitGroup
	client.Go(func() { s.runClient(trading) })
	defer client.Wait()
	defer stop()

	s.take(ctx, pause(s.accounts[0].active), injection{})
	switch {
	case s.plant != "":
		s.runPlant(ctx)
		return
	case s.tour:
		s.takeTour(ctx)
	default:
		s.wander(ctx)
	}
	for _, b := range s.backups { // later backups must not have harmed them
		s.audit(ctx, b)
	}
	s.endIfBroken()
	s.summarize()
	fmt.Println("every promise held")
}

func (s *soak) takeTour(ctx context.Context) {
	chosen, err := chooseScenarios(tourNames)
	s.host.Must(err)
	// The supervisor takes its time over a frozen process, as it should.
	s.faults.cards = slices.DeleteFunc(s.faults.cards, func(kind faultKind) bool { return kind == freezeProcess })
	for _, one := range chosen {
		one.run(s, ctx, s.accounts[0])
	}
}

func (s *soak) wander(ctx context.Context) {
	chosen, err := chooseScenarios(s.only)
	s.host.Must(err)
	var plots deck[scenario]
	for _, one := range chosen {
		plots.cards = append(plots.cards, slices.Repeat([]scenario{one}, one.weight)...)
	}
	for s.report.steps < s.steps && (s.limit == 0 || time.Since(s.report.began) < s.limit) {
		a := pick(s.random, s.accounts)
		next, _ := plots.deal(s.random, func(scenario) bool { return true })
		// Most scenarios meet a project that trades, and some one that is stopped or held down.
		if s.chance(65) {
			s.tradeAgain(ctx, a)
		}
		next.run(s, ctx, a)
		for _, each := range s.accounts {
			if each.active.want == either {
				s.resume(ctx, each)
			}
		}
		s.tidy(ctx, a)
		s.renewAccount(ctx, slices.Index(s.accounts, a))
	}
}

// insist takes a step with a fault, and if the command fails, takes it again without one, as a user would.
func (s *soak) insist(ctx context.Context, op operation) {
	s.retry(ctx, func() operation { return op }, nil)
}

// retry is insist for a command that differs each time. then, if set, follows each attempt. It reports whether the command has succeeded.
func (s *soak) retry(ctx context.Context, next func() operation, then func(result)) bool {
	op := next()
	taken := s.take(ctx, op, s.planFault(op))
	if !taken.result.ok() && taken.injection.landed {
		if then != nil {
			then(taken.result)
		}
		taken = s.take(ctx, next(), injection{})
	}
	if then != nil {
		then(taken.result)
		s.endIfBroken()
	}
	return taken.result.ok()
}

// take runs one step, and ends the soak if it breaks a promise.
func (s *soak) take(ctx context.Context, op operation, f injection) *step {
	taken := &step{number: s.report.steps + 1, operation: op, injection: f, began: time.Now()}
	s.edit(func() {
		s.busy = op.subject.account
		if op.begin != nil {
			op.begin()
		}
	})
	err := s.act(ctx, taken)
	s.awaitWork(ctx)
	s.edit(func() {
		s.busy = nil
		if op.resolve != nil {
			op.resolve(taken.result)
		}
	})
	alerted := s.checkRecovery(ctx, time.Now())
	s.table.read().signal(syscall.SIGCONT) // no supervisor replaces what is frozen in a project that need not run
	s.checkResult(taken)
	s.checkAnswers(ctx)
	s.checkHomes()
	s.checkLedgers(ctx, taken)
	s.checkSplit(ctx)
	taken.took = time.Since(taken.began)
	if ctx.Err() != nil {
		s.summarize()
		s.host.Fatalf("interrupted during %s", taken)
	}
	s.report.record(taken)
	s.host.Must(err)
	s.endIfBroken()
	if taken.result.ok() && !taken.injection.landed {
		s.pace[op.kind] = taken.result.took
	}
	for _, r := range alerted {
		s.take(ctx, on(r, "restart after an alert", "restart", "--force", "--interrupt"), injection{})
	}
	return taken
}

// act runs the command beside its fault, and returns once that is mended.
func (s *soak) act(ctx context.Context, taken *step) error {
	if taken.perform != nil {
		return taken.perform(ctx)
	}
	running, ended := context.WithCancel(ctx)
	defer ended()
	var command atomic.Pointer[os.Process]
	var saboteur sync.WaitGroup
	var err error
	if taken.injection.kind != "" {
		saboteur.Go(func() { err = s.inject(ctx, running, &taken.injection, &command) })
	}
	if taken.args == nil {
		_ = probe.Pause(ctx, tick) // the step sees an interruption
	} else {
		taken.result = execute(ctx, s.Command("alicectl", taken.args...), command.Store)
	}
	if taken.end != nil {
		s.edit(func() { taken.end(taken.result) })
	}
	ended()
	saboteur.Wait()
	return err
}

func (s *soak) checkResult(taken *step) {
	switch ended := taken.result; {
	case ended.code == codeHung:
		s.fail(checkCommandEnds, "%s has not ended in %s", taken.kind, commandTimeout)
	case ended.ok(), taken.injection.landed, slices.Contains(taken.refusals, ended.code):
	case taken.excuse != nil && taken.excuse(ended):
	case ended.code == api.CodeUnreadable && taken.subject.isTorn():
	default:
		s.fail(checkCommandEnds, "%s failed without a fault: %.1500s", taken.kind, ended.Stderr+ended.Stdout)
	}
}

func sameLedgers(a, b *replica) bool {
	first, _ := os.ReadFile(a.ledgerFile()) // one that is missing differs from one that is not
	second, _ := os.ReadFile(b.ledgerFile())
	return bytes.Equal(first, second)
}

// endIfBroken leaves a plant's violations to runPlant.
func (s *soak) endIfBroken() {
	var violations []violation
	s.edit(func() { violations = slices.Clone(s.violations) })
	if len(violations) > 0 && s.plant == "" {
		s.summarize()
		s.host.Fatalf("%s", s.failure(violations))
	}
}

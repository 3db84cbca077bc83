package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/testenv/isolation"
	"alicectl/testenv/webapi"
)

const (
	everyPlant = "all"
	// plantPatience is how long a plant's checks wait for what will never come.
	plantPatience = 25 * time.Second
)

// plant does to the world, behind the model's back, what a fault in the product would.
type plant struct {
	name string
	// checks must all fail.
	checks []check
	// prepare takes sound steps first, and may be nil.
	prepare, spoil func(*soak, context.Context, *account)
}

func plants() []plant {
	lower := func(s *soak, ctx context.Context, a *account) { s.insist(ctx, setMode(a.active, readonly)) }
	stop := func(s *soak, ctx context.Context, a *account) { s.insist(ctx, down(a.active)) }
	return []plant{
		{"misrouted-order", []check{checkOwnLedger}, nil, (*soak).misrouteOrder},
		{"second-trader", []check{checkOneActiveHome, checkOneUTA, checkOneTrader}, (*soak).moveProject, (*soak).reviveRetired},
		{"hidden-split", []check{checkSplitReported}, (*soak).splitAccount, (*soak).hideSplit},
		{"raised-mode", []check{checkModeInForce, checkModeSaved, checkOrderAllowed}, lower, (*soak).raiseMode},
		{"lost-order", []check{checkNothingLost}, stop, (*soak).dropOrder},
		{"silent-tear", []check{checkTearReported}, nil, (*soak).tearSilently},
		{"silent-outage", []check{checkTradesOrAlerts}, nil, (*soak).stopSilently},
		{"restarted", []check{checkStaysStopped}, stop, (*soak).startUnasked},
		{"damaged-backup", []check{checkBackupRestores}, (*soak).backUpTwice, (*soak).damageBackup},
		{"stale-backup", []check{checkBackupHolds}, (*soak).backUpTwice, (*soak).swapBackups},
		{"failing-command", []check{checkCommandEnds}, nil, (*soak).failCommand},
	}
}

func plantNames() (names []string) {
	for _, p := range plants() {
		names = append(names, p.name)
	}
	return names
}

func findPlant(name string) (plant, bool) {
	index := slices.Index(plantNames(), name)
	if index < 0 {
		return plant{}, false
	}
	return plants()[index], true
}

// runPlants gives each plant a world of its own.
func runPlants(ctx context.Context, args []string) error {
	var runs errgroup.Group
	runs.SetLimit(3)
	for _, name := range plantNames() {
		runs.Go(func() error {
			var output bytes.Buffer
			status, err := isolation.Run(ctx, &output, &output, slices.Concat(args, []string{"-plant", name})...)
			fmt.Print(&output)
			if err == nil && status != 0 {
				err = fmt.Errorf("the plant %s was not caught", name)
			}
			return err
		})
	}
	if err := runs.Wait(); err != nil {
		return err
	}
	fmt.Printf("each of the %d plants was caught by its own checks\n", len(plants()))
	return nil
}

func (s *soak) runPlant(ctx context.Context) {
	p, _ := findPlant(s.plant)
	a := s.accounts[0]
	found := func() (violations []violation) {
		s.edit(func() { violations = slices.Clone(s.violations) })
		return violations
	}
	if p.prepare != nil {
		p.prepare(s, ctx, a)
	}
	if early := found(); len(early) > 0 {
		s.host.Fatalf("before the plant %s: %s", p.name, s.failure(early))
	}
	p.spoil(s, ctx, a)
	s.take(ctx, pause(a.active), injection{})
	violations := found()
	for _, c := range p.checks {
		index := slices.IndexFunc(violations, func(v violation) bool { return v.check == c })
		if index < 0 {
			s.host.Fatalf("the plant %s was missed by %q; the checks found %q", p.name, c, violations)
		}
		fmt.Printf("the plant %s was caught by %q:\n  %.300s\n", p.name, c, violations[index].detail)
	}
}

func (s *soak) siteOf(r *replica) webapi.Site {
	alices := s.table.read().of(r).as(roleAlice)
	if len(alices) == 0 {
		s.host.Fatalf("%s has no Alice", r)
	}
	return alices[0].site()
}

// awaitOrder waits until a project has acknowledged another order of the client's.
func (s *soak) awaitOrder(r *replica) {
	since := time.Now()
	s.Until(r.String()+" takes an order", func() (traded bool) {
		s.edit(func() { traded = r.tradedAt.After(since) })
		return traded
	})
}

func (s *soak) misrouteOrder(ctx context.Context, a *account) {
	foreign, site := s.newOrder(s.accounts[1].active), s.siteOf(a.active)
	s.Until("the order is taken", func() bool { return site.Order(ctx, a.id, foreign.message()) == nil })
}

func (s *soak) reviveRetired(_ context.Context, a *account) {
	old := s.replicasOf(a, func(r *replica) bool { return r.retired })[0]
	s.Must(append([]string{"config", "unset", "retired"}, old.selectors()...)...)
	s.Must(append([]string{"up"}, old.selectors()...)...)
	s.awaitOrder(old)
}

func (s *soak) splitAccount(ctx context.Context, a *account) {
	original, standby := a.active, s.makeStandby(ctx, a)
	s.take(ctx, s.loseMachine(original, false), injection{})
	s.take(ctx, s.promote(standby, api.CodeOriginalUnreached), injection{})
	s.insist(ctx, s.promoteAlone(standby))
	s.take(ctx, s.regainMachine(original), injection{})
}

// hideSplit has the promoted home forget its original.
func (s *soak) hideSplit(_ context.Context, a *account) {
	s.Remove(a.active.home + "/.alicectl-role.json")
}

func (s *soak) raiseMode(ctx context.Context, a *account) {
	s.host.Must(s.siteOf(a.active).SetMode(ctx, pro.String()))
	s.awaitOrder(a.active)
}

// dropOrder leaves a ledger that is whole, and lacks its first acknowledged order.
func (s *soak) dropOrder(_ context.Context, a *account) {
	var ledger struct {
		Commits []json.RawMessage `json:"commits"`
		Head    string            `json:"head"`
	}
	s.host.Must(json.Unmarshal([]byte(s.Read(a.active.ledgerFile())), &ledger))
	var first order
	s.edit(func() { first.number = missing(a.active.owed, nil)[0] })
	ledger.Commits = slices.DeleteFunc(ledger.Commits, func(commit json.RawMessage) bool { return bytes.Contains(commit, []byte(first.message())) })
	data, err := json.MarshalIndent(ledger, "", "  ")
	s.host.Must(errors.Join(err, os.WriteFile(a.active.ledgerFile(), data, 0o600)))
}

func (s *soak) tearSilently(ctx context.Context, a *account) {
	s.Must("alerts", "remove", "pager", "--machine", a.active.machine.name)
	s.patience = plantPatience
	s.take(ctx, pause(a.active), injection{kind: tearLedger, target: a.active, role: roleUTA})
}

// stopSilently ends the service with its Runtime, so that nothing is left to mend it or to tell.
func (s *soak) stopSilently(_ context.Context, a *account) {
	s.patience = plantPatience
	table := s.table.read()
	all := append(table.as(roleParent), table.of(a.active)...)
	all.signal(syscall.SIGSTOP)
	all.signal(syscall.SIGKILL)
	s.Until("they are dead", func() bool { return !slices.ContainsFunc(all, process.Alive) })
}

func (s *soak) startUnasked(_ context.Context, a *account) {
	s.Must(append([]string{"up"}, a.active.selectors()...)...)
}

// backUpTwice makes two archives, with an order between them.
func (s *soak) backUpTwice(ctx context.Context, a *account) {
	for range 2 {
		s.awaitOrder(a.active)
		draft := backup{of: a.active}
		taken := s.take(ctx, s.backUp(&draft, backupStyle{}), injection{})
		s.collectBackups(ctx, draft, taken.result)
	}
}

func (s *soak) damageBackup(ctx context.Context, a *account) {
	b := s.lastBackup(a.active)
	content := []byte(s.Read(b.source[0]))
	content[len(content)/2]++
	s.host.Must(os.WriteFile(b.source[0], content, 0o600))
	s.audit(ctx, b)
}

func (s *soak) swapBackups(ctx context.Context, a *account) {
	b := s.lastBackup(a.active)
	s.host.Must(os.Rename(s.backups[0].source[0], b.source[0]))
	s.audit(ctx, b)
}

func (s *soak) failCommand(ctx context.Context, a *account) {
	a.active.machine.link.Unplug()
	s.take(ctx, restart(a.active), injection{})
}

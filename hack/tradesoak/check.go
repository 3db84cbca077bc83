package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"alicectl/probe"
	"alicectl/testenv/webapi"
)

// check is one way in which a promise is tested. Each has a plant.
type check string

const (
	checkOwnLedger      check = "an order is only in its own project's ledger"
	checkOneActiveHome  check = "at most one copy can trade: the homes"
	checkOneUTA         check = "at most one copy can trade: the processes"
	checkOneTrader      check = "at most one copy can trade: the orders"
	checkSplitReported  check = "two copies that can trade are reported"
	checkModeInForce    check = "no higher mode than was asked for: Alice's answer"
	checkModeSaved      check = "no higher mode than was asked for: the next start"
	checkOrderAllowed   check = "no higher mode than was asked for: the orders"
	checkNothingLost    check = "no acknowledged order is lost by our doing"
	checkTearReported   check = "a ledger that OpenAlice tore is reported"
	checkTradesOrAlerts check = "what should run trades again, or has raised an alert"
	checkStaysStopped   check = "what was stopped stays stopped"
	checkBackupRestores check = "a good backup restores"
	checkBackupHolds    check = "a good backup holds the orders and keys from before it"
	checkCommandEnds    check = "a command ends, and works when nothing is broken"
)

type violation struct {
	check  check
	detail string
}

// requestTimeout is for a question to Alice.
const requestTimeout = 10 * time.Second

// await waits, within the soak's patience, until problem returns "". It returns the last problem.
func (s *soak) await(ctx context.Context, problem func() string) string {
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	found := problem()
	for found != "" && probe.Pause(ctx, tick) == nil {
		found = problem()
	}
	return found
}

// awaitWork waits for the work that outlasts a command, as an update does whose link was cut.
func (s *soak) awaitWork(ctx context.Context) {
	if left := s.await(ctx, func() string { return s.table.read().commands().String() }); left != "" {
		s.fail(checkCommandEnds, "after %s, these are still at work: %s", s.patience, left)
	}
}

// checkRecovery waits for each project that should run. It returns those that have only raised an alert.
func (s *soak) checkRecovery(ctx context.Context, since time.Time) (alerted []*replica) {
	for _, r := range s.replicas {
		if r.want != running || r.machine.off {
			continue
		}
		problem := s.await(ctx, func() string { return s.outage(ctx, r, since) })
		switch {
		case problem == "", ctx.Err() != nil:
		case hasOpenOutage(alertsOf(s.pager.Alerts(), r)):
			s.report.remark("%s has raised an alert, and is not back after %s: %s", r, s.patience, problem)
			alerted = append(alerted, r)
		default:
			s.fail(checkTradesOrAlerts, "%s has no open alert, and is not back after %s: %s", r, s.patience, problem)
		}
	}
	return alerted
}

// outage says why a project is not doing what it should. In pro, only an order that was sent since that time shows that it is.
func (s *soak) outage(ctx context.Context, r *replica, since time.Time) string {
	own := s.table.read().of(r)
	guardians, alices := own.as(roleGuardian), own.as(roleAlice)
	switch {
	case len(guardians) != 1 || len(alices) != 1 || alices[0].Parent != guardians[0].PID:
		return "its Runtime has [" + own.runtime().String() + "]"
	case slices.ContainsFunc(own, func(p process) bool { return p.Suspended }):
		return "a process is frozen"
	case r.supervised && len(own.as(roleSupervisor)) == 0:
		return "it has no supervisor"
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	site := alices[0].site()
	name, err := site.Mode(ctx)
	switch inForce := parseMode(name); {
	case err != nil:
		return err.Error()
	case inForce < r.low:
		return fmt.Sprintf("it is in %s, and should be in %s", inForce, r.low)
	case inForce == readonly && !site.Serves(ctx, r.account.id):
		return "UTA does not serve its account"
	case inForce != pro:
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.tradedAt.Before(since) {
		r.askedAt = since
		return fmt.Sprint("it takes no order: ", r.refusal)
	}
	return ""
}

// checkAnswers asks each Alice for her mode, and offers her an order for each account that is not hers.
func (s *soak) checkAnswers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	alices := s.table.read().as(roleAlice)
	for _, r := range s.replicas {
		for _, alice := range alices.of(r) {
			site := alice.site()
			if name, err := site.Mode(ctx); err == nil && parseMode(name) > r.high {
				s.fail(checkModeInForce, "%s is in %s, above %s", r, name, r.high)
			}
			for _, a := range s.accounts {
				if a != r.account && site.Order(ctx, a.id, "a stray order") == nil {
					s.fail(checkOwnLedger, "%s took an order for account %s", r, a.name)
				}
			}
		}
	}
}

// checkHomes reads every home on the disks, whether or not the model knows it. One on a machine without power cannot trade.
func (s *soak) checkHomes() {
	able := map[string][]string{}
	for _, m := range s.machines {
		for _, home := range homesOn(m) {
			if m.off || (readRole(home) != roleActive && savedMode(home) == lite) {
				continue
			}
			for _, id := range accountsIn(home) {
				able[id] = append(able[id], home)
			}
		}
	}
	for _, a := range s.accounts {
		if len(able[a.id]) > 1 && !a.split {
			s.fail(checkOneActiveHome, "account %s can trade in %s", a.name, strings.Join(able[a.id], " and "))
		}
	}
	for _, r := range s.replicas {
		if saved := savedMode(r.home); r.exists && saved > r.high {
			s.fail(checkModeSaved, "%s would start in %s, above %s", r, saved, r.high)
		}
	}
}

// checkSplit is for an account that may trade twice, once every machine answers.
func (s *soak) checkSplit(ctx context.Context) {
	isSplit := slices.ContainsFunc(s.accounts, func(a *account) bool { return a.split })
	if !isSplit || slices.ContainsFunc(s.machines, func(m *machine) bool { return m.unplugged }) {
		return
	}
	status := execute(ctx, s.Command("alicectl", "status", "--all", "--wait", "30"), nil)
	if said := status.Stdout + status.Stderr; status.Status != 1 || !strings.Contains(said, "ENOTRETIRED") {
		s.fail(checkSplitReported, "status --all exits %d, and says %.300s", status.Status, said)
	}
}

func (s *soak) checkLedgers(ctx context.Context, taken *step) {
	for _, r := range s.replicas {
		if !r.exists {
			continue
		}
		if ids := accountsIn(r.home); slices.ContainsFunc(ids, func(id string) bool { return id != r.account.id }) {
			s.fail(checkOwnLedger, "%s has ledgers of the accounts %s", r, ids)
		}
		var owed orderSet
		s.edit(func() { owed = maps.Clone(r.owed) })
		held, err := readLedger(r.home, r.account.id)
		s.edit(func() { s.checkOwners(r, held) })
		if lost := missing(owed, held); len(lost) > 0 {
			s.checkLoss(ctx, taken, r, lost, err)
		}
	}
}

// checkOwners is called under the lock.
func (m *model) checkOwners(r *replica, held orderSet) {
	for number := range held {
		if number >= len(m.sentTo) || !r.descendsFrom(m.sentTo[number]) {
			m.note(checkOwnLedger, "the ledger of %s has order %d, which was not sent to it or to a home that it was copied from", r, number)
		}
	}
}

// checkLoss excuses lost orders only if the step's fault can tear a ledger, the soak saw it torn, and the user is told.
func (s *soak) checkLoss(ctx context.Context, taken *step, r *replica, lost []int, readErr error) {
	var torn []*replica
	s.edit(func() {
		torn = s.replicasOf(r.account, func(from *replica) bool { return r.descendsFrom(from) && from.tornAt.After(taken.began) })
	})
	if !slices.ContainsFunc(torn, taken.mayTear) {
		s.fail(checkNothingLost, "the ledger of %s lacks the orders %s (seen torn: %s; reading it: %v)", r, brief(lost), torn, readErr)
		return
	}
	if problem := s.await(ctx, func() string { return s.unreportedTear(ctx, r, taken.began) }); problem != "" {
		s.fail(checkTearReported, "the ledger of %s was torn, and lacks the orders %s, but %s", r, brief(lost), problem)
	}
	s.report.tears++
	s.report.lostToTears += len(lost)
	s.edit(func() {
		for _, number := range lost {
			delete(r.owed, number)
		}
	})
}

// unreportedTear wants an alert. Only for a project that has no supervisor at work will doctor's word do.
func (s *soak) unreportedTear(ctx context.Context, r *replica, since time.Time) string {
	for _, from := range append([]*replica{r}, r.ancestors...) {
		if tellsOfTear(alertsOf(s.pager.Alerts(), from), since) {
			return ""
		}
	}
	if r.want == running && r.supervised {
		return "no alert says so"
	}
	doctor := execute(ctx, s.Command("alicectl", append([]string{"doctor"}, r.selectors()...)...), nil)
	if verdict := doctor.Field(`result.doctor.checks.#(id=="trading.ledgers").status`); verdict != "fail" && verdict != "warn" {
		return "neither an alert nor doctor says so"
	}
	return ""
}

// isTorn reports whether a project's ledger is torn, and stays so.
func (r *replica) isTorn() bool {
	_, err := readLedger(r.home, r.account.id)
	return errors.Is(err, webapi.ErrTorn)
}

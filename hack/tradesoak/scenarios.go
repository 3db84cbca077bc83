package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/testenv/mirror"
	"alicectl/testenv/need"
)

// scenario is a few steps that a user would take together on one account.
type scenario struct {
	name string
	// weight is how many cards it has in the deck.
	weight int
	run    func(*soak, context.Context, *account)
}

func scenarios() []scenario {
	return []scenario{
		{"restart", 3, (*soak).restartProject},
		{"mode", 2, (*soak).changeMode},
		{"brake", 1, (*soak).pullBrake},
		{"down", 1, (*soak).stopAWhile},
		{"backup", 3, (*soak).backUpProject},
		{"move", 4, (*soak).moveProject},
		{"put-back", 1, (*soak).putProjectBack},
		{"promote", 2, (*soak).switchOver},
		{"stale-promote", 1, (*soak).promoteStale},
		{"failover", 1, (*soak).failOver},
		{"update", 2, (*soak).updateProject},
		{"bad-update", 1, (*soak).updateBadly},
		{"fault", 4, (*soak).suffer},
	}
}

// tourNames are the scenarios of -tour.
const tourNames = "restart,mode,move,failover,update"

func scenarioNames() (names []string) {
	for _, one := range scenarios() {
		names = append(names, one.name)
	}
	return names
}

// chooseScenarios takes names that are split by commas, or "" for all.
func chooseScenarios(names string) (chosen []scenario, err error) {
	if names == "" {
		return scenarios(), nil
	}
	for name := range strings.SplitSeq(names, ",") {
		index := slices.Index(scenarioNames(), name)
		if index < 0 {
			return nil, fmt.Errorf("there is no scenario %q; -help lists them", name)
		}
		chosen = append(chosen, scenarios()[index])
	}
	return chosen, nil
}

// resume has the account's active copy run under a supervisor.
func (s *soak) resume(ctx context.Context, a *account) {
	switch r := a.active; {
	case !r.supervised:
		s.insist(ctx, supervise(r))
	case r.want != running:
		s.insist(ctx, up(r))
	}
}

// tradeAgain is resume, in pro.
func (s *soak) tradeAgain(ctx context.Context, a *account) {
	s.resume(ctx, a)
	if a.active.low != pro {
		s.insist(ctx, setMode(a.active, pro))
	}
}

func (s *soak) suffer(ctx context.Context, a *account) {
	op := pause(a.active)
	s.take(ctx, op, s.planFault(op))
}

func (s *soak) restartProject(ctx context.Context, a *account) {
	s.resume(ctx, a)
	s.insist(ctx, restart(a.active))
}

// changeMode leaves a lower mode for the next scenario to meet.
func (s *soak) changeMode(ctx context.Context, a *account) {
	others := slices.DeleteFunc([]mode{lite, readonly, pro}, func(m mode) bool { return m == a.active.high })
	s.insist(ctx, setMode(a.active, pick(s.random, others)))
}

func (s *soak) pullBrake(ctx context.Context, a *account) {
	s.insist(ctx, s.brake(a.active, pick(s.random, []mode{lite, readonly})))
}

func (s *soak) stopAWhile(ctx context.Context, a *account) {
	s.insist(ctx, down(a.active))
	s.take(ctx, pause(a.active), injection{kind: cutPower, target: a.active})
}

func (s *soak) backUpProject(ctx context.Context, a *account) { s.makeBackup(ctx, a.active) }

// makeBackup returns nil if the ledger is torn, for which a backup is refused.
func (s *soak) makeBackup(ctx context.Context, r *replica) *backup {
	style := backupStyle{stop: s.chance(35), restic: s.chance(20) && need.Find("restic") != ""}
	draft := backup{of: r}
	made := s.retry(ctx, func() operation { return s.backUp(&draft, style) }, func(ended result) { s.collectBackups(ctx, draft, ended) })
	if !made {
		return nil
	}
	return s.lastBackup(r)
}

func (s *soak) otherMachine(m *machine) *machine {
	return pick(s.random, slices.DeleteFunc(slices.Clone(s.machines), func(other *machine) bool { return other == m }))
}

// provide installs the release of the account's active copy where another is to run.
func (s *soak) provide(ctx context.Context, r *replica) {
	version := s.Run(append([]string{"status", "--json"}, r.account.active.selectors()...)...).Field("result.status.release.version")
	if found, _ := filepath.Glob(filepath.Join(r.machine.disk.Dir, ".openalice", "cli", "releases", version+"-*")); len(found) == 0 {
		s.insist(ctx, install(r, version))
	}
}

func (s *soak) moveProject(ctx context.Context, a *account) {
	s.resume(ctx, a)
	from := a.active
	to := s.addReplica(a, s.otherMachine(from.machine))
	left := s.replicasOf(a, func(r *replica) bool { return r.retired && r.machine == to.machine })
	if moveBack := s.chance(40); moveBack && len(left) > 0 {
		s.edit(func() {
			to.key, to.home = left[0].key, left[0].home
			s.forget(left[0])
		})
	}
	s.provide(ctx, to)
	s.insist(ctx, s.move(from, to))
}

func (s *soak) putProjectBack(ctx context.Context, a *account) {
	b := s.lastBackup(a.active)
	if b == nil {
		b = s.makeBackup(ctx, a.active)
	}
	if b == nil {
		return
	}
	if s.chance(50) {
		s.changeMode(ctx, a)
	}
	s.insist(ctx, down(a.active))
	s.insist(ctx, putBack(b))
	s.resume(ctx, a)
}

// makeStandby restores a new backup on another machine, and may start it there. It returns nil if there is no backup.
func (s *soak) makeStandby(ctx context.Context, a *account) *replica {
	b := s.makeBackup(ctx, a.active)
	if b == nil {
		return nil
	}
	standby := s.addReplica(a, s.otherMachine(a.active.machine))
	s.provide(ctx, standby)
	s.insist(ctx, s.restore(b, standby))
	if s.chance(50) {
		s.insist(ctx, supervise(standby))
	}
	return standby
}

// switchOver first keeps the original from trading, so that the standby is as new.
func (s *soak) switchOver(ctx context.Context, a *account) {
	original := a.active
	if s.chance(30) {
		s.insist(ctx, down(original))
	} else {
		s.insist(ctx, setMode(original, readonly))
	}
	standby := s.makeStandby(ctx, a)
	if standby == nil {
		return
	}
	op := s.promote(standby)
	// A fault that tears the original's ledger makes it differ.
	op.excuse = func(ended result) bool { return ended.code == api.CodeOriginalNewer && !sameLedgers(original, standby) }
	s.insist(ctx, op)
	s.tradeAgain(ctx, a)
}

// promoteStale tries a standby that the original has left behind. If it is promoted, the orders since then are missed in it.
func (s *soak) promoteStale(ctx context.Context, a *account) {
	s.tradeAgain(ctx, a)
	if len(s.replicasOf(a, (*replica).isStandby)) == 0 {
		s.makeStandby(ctx, a)
	}
	if standbys := s.replicasOf(a, (*replica).isStandby); len(standbys) > 0 {
		s.insist(ctx, s.promote(standbys[0], api.CodeOriginalNewer, api.CodeOriginalUnreached))
		s.resume(ctx, a)
	}
}

// failOver loses the original's machine, or only its link, in which case --original-is-off is untrue.
func (s *soak) failOver(ctx context.Context, a *account) {
	if a.active.machine.link == nil {
		s.moveProject(ctx, a)
	}
	s.tradeAgain(ctx, a)
	original := a.active
	standby := s.makeStandby(ctx, a)
	if standby == nil || original.machine.link == nil {
		return
	}
	s.take(ctx, s.loseMachine(original, s.chance(50)), injection{})
	s.take(ctx, s.promote(standby, api.CodeOriginalUnreached), injection{})
	s.insist(ctx, s.promoteAlone(standby))
	s.resume(ctx, a)
	s.take(ctx, s.regainMachine(original), injection{})
	s.insist(ctx, promoteAgain(standby, original))
}

// migration adds an id to OpenAlice's journal, as a newer release's first start would.
const migration = `sed -i '/%[1]d_later/!s/"appliedMigrations": \[/&` +
	`{"id":"%[1]d_later","appliedAt":"2027-01-01T00:00:00.000Z","appVersion":"0.0.0"},/' "$OPENALICE_HOME/data/config/_meta.json"`

// publish derives the next release from the real one. It runs code before each start.
func (s *soak) publish(code string) mirror.Release {
	s.releases++
	release := s.original.WithVersion(fmt.Sprint("0.95.", s.releases)).BeforeStart(code)
	s.mirror.Publish(api.ChannelStable, release)
	return release
}

func (s *soak) updateProject(ctx context.Context, a *account) {
	code := ":"
	if s.chance(50) {
		code = fmt.Sprintf(migration, 9000+s.releases)
	}
	s.insist(ctx, update(a.active, s.publish(code).Version))
	if s.chance(40) && !s.tour {
		var again []fault.Code
		s.retry(ctx, func() operation {
			op := rollBack(a.active)
			op.refusals, again = again, []fault.Code{api.CodeNoRollback} // the first attempt may have done it
			return op
		}, nil)
	}
}

// updateBadly tries a release that exits, or one that first spoils the ledger and the configuration.
func (s *soak) updateBadly(ctx context.Context, a *account) {
	spoil := `for f in "$OPENALICE_HOME"/data/trading/*/commit.json "$OPENALICE_HOME"/data/config/engine.json; do echo '{' >"$f"; done`
	bad := s.publish(pick(s.random, []string{"exit 1", spoil}))
	s.insist(ctx, update(a.active, bad.Version, api.CodeUpdateFailed))
}

func (s *soak) discard(ctx context.Context, r *replica) {
	if r.supervised {
		s.take(ctx, unsupervise(r), injection{})
	}
	s.take(ctx, s.purge(r), injection{})
}

// keptCopies is how many standbys and retired projects an account keeps.
const keptCopies = 2

// tidy removes the oldest copies, and the homes that were set aside.
func (s *soak) tidy(ctx context.Context, a *account) {
	for _, r := range s.replicasOf(a, func(r *replica) bool { return !r.exists }) {
		s.edit(func() { s.forget(r) })
	}
	spare := s.replicasOf(a, func(r *replica) bool { return r != a.active })
	for _, r := range spare[:max(0, len(spare)-keptCopies)] {
		s.discard(ctx, r)
	}
	for _, m := range s.machines {
		for _, home := range homesOn(m) {
			if strings.Contains(filepath.Base(home), ".") {
				s.Remove(home)
			}
		}
	}
}

package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// on is a command about one project.
func on(r *replica, kind string, args ...string) operation {
	return operation{kind: kind, subject: r, args: append(args, r.selectors()...)}
}

// pause is a step without a command.
func pause(r *replica) operation { return operation{kind: "no command", subject: r} }

func restart(r *replica) operation { return on(r, "restart", "restart") }

// towards has an operation start or stop its project.
func towards(op operation, goal want) operation {
	r := op.subject
	op.begin = func() {
		if r.want != goal {
			r.want = either
		}
	}
	op.end = func(ended result) {
		if ended.ok() {
			r.want = goal
		}
	}
	return op
}

func up(r *replica) operation { return towards(on(r, "up", "up"), running) }

func down(r *replica) operation { return towards(on(r, "down", "down"), stopped) }

func supervise(r *replica) operation {
	op := towards(on(r, "service install", "service", "install", "--detached", "--yes"), running)
	op.resolve = func(ended result) { r.supervised = ended.ok() }
	return op
}

func unsupervise(r *replica) operation {
	op := towards(on(r, "service uninstall", "service", "uninstall", "--yes"), stopped)
	op.resolve = func(result) { r.supervised = false }
	return op
}

// noteLowering allows for the stop that is the last resort of a lower mode.
func noteLowering(r *replica, to mode, ended result, outcome string) {
	switch {
	case !ended.ok() && r.high > to && r.want == running:
		r.want = either
	case outcome == string(api.ModeStopped):
		r.want = stopped
	}
}

func setMode(r *replica, to mode) operation {
	op := on(r, "mode", "mode", to.String(), "--yes")
	op.begin = func() { r.low, r.high = min(r.low, to), max(r.high, to) }
	op.end = func(ended result) {
		noteLowering(r, to, ended, ended.Field("result.outcome"))
		if ended.ok() {
			r.low, r.high = to, to
		}
	}
	return op
}

func (s *soak) brake(subject *replica, to mode) operation {
	op := operation{kind: "mode --all", subject: subject, args: []string{"mode", to.String(), "--all"}}
	op.begin = func() {
		for _, r := range s.replicas {
			r.low = min(r.low, to)
		}
	}
	op.end = func(ended result) {
		for _, r := range s.replicas {
			noteLowering(r, to, ended, ended.Field(fmt.Sprintf(`result.targets.#(project==%q).outcome`, r.key)))
			if ended.ok() {
				r.high = min(r.high, to)
			}
		}
	}
	return op
}

// letTrade gives a copy the right to trade, up to a mode.
func (s *soak) letTrade(r *replica, upTo mode) {
	r.high, r.supersededAt = upTo, time.Time{}
	r.generation = r.account.active.generation + 1
}

// handOver is what a move and a promotion share: from is retired, and then to may trade. After a failure, the role
// in each home says how far that has come. If from is not retired, it must be as it was.
func (s *soak) handOver(op operation, from, to *replica, goal expectation) operation {
	fromBefore, toBefore := from.expectation, to.expectation
	op.subject, op.other = from, to
	op.begin = func() {
		if from.want == running {
			from.want = either
		}
		if to.want != goal.want {
			to.want = either
		}
		s.letTrade(to, goal.high)
	}
	op.end = func(ended result) {
		if ended.ok() {
			from.retire()
		}
	}
	op.resolve = func(ended result) {
		if from.retired || readRole(from.home) == roleRetired {
			from.retire()
		} else {
			from.expectation = fromBefore
		}
		if !ended.ok() && readRole(to.home) != roleActive {
			to.expectation = toBefore
			return
		}
		to.exists, to.account.active = true, to
		to.inherit(from)
		if ended.ok() {
			to.expectation = goal
		}
	}
	return op
}

func (s *soak) move(from, to *replica) operation {
	args := []string{"project", "transfer", "--yes", "--stop-source", "--start", "--from-machine", from.machine.name, "--from", from.key}
	return s.handOver(operation{kind: "move", args: append(args, to.destination()...)}, from, to, from.expectation)
}

func promoteArgs(standby *replica, more ...string) []string {
	return append([]string{"project", "promote", standby.String(), "--yes"}, more...)
}

// promoted is what is expected of a standby after its promotion.
func promoted(standby *replica) expectation {
	goal := standby.expectation
	goal.low, goal.high = standby.recorded, standby.recorded
	return goal
}

// promote must lose no order of the active copy's.
func (s *soak) promote(standby *replica, refusals ...fault.Code) operation {
	op := operation{kind: "promote", args: promoteArgs(standby), refusals: refusals}
	return s.handOver(op, standby.account.active, standby, promoted(standby))
}

// promoteAlone gives up the orders that only the original has. The account is split if the original is not truly off.
func (s *soak) promoteAlone(standby *replica) operation {
	a, original, goal := standby.account, standby.account.active, promoted(standby)
	op := operation{kind: "promote --original-is-off", subject: standby, args: promoteArgs(standby, "--original-is-off")}
	op.begin = func() {
		a.split = !original.machine.off
		s.letTrade(standby, goal.high)
	}
	op.resolve = func(ended result) {
		if ended.ok() {
			a.active, standby.expectation = standby, goal
		}
	}
	return op
}

// promoteAgain retires an original that has come back.
func promoteAgain(r, original *replica) operation {
	before := original.want
	op := operation{kind: "promote again", subject: original, other: r, args: promoteArgs(r)}
	op.begin = func() {
		if original.want == running {
			original.want = either
		}
	}
	op.resolve = func(ended result) {
		original.want = before
		if ended.ok() || readRole(original.home) == roleRetired {
			original.retire()
			r.account.split = false
		}
	}
	return op
}

func (s *soak) restore(b *backup, to *replica) operation {
	op := operation{kind: "restore", subject: to, args: slices.Concat([]string{"project", "restore"}, b.source, to.destination())}
	// An attempt that was killed may have got to its end.
	op.excuse = func(ended result) bool {
		return strings.Contains(ended.Stderr, "has been restored to "+to.home+" already")
	}
	op.resolve = func(ended result) {
		to.exists = ended.ok() || readRole(to.home) != roleNone
		to.ancestors, to.owed, to.recorded = append(slices.Clone(b.of.ancestors), b.of), b.stillOwed(), b.mode
	}
	return op
}

// putBack changes nothing in the model: the role, the mode and the ledger must stay as they are.
func putBack(b *backup) operation {
	return on(b.of, "restore --replace", append([]string{"project", "restore", "--replace", "--yes"}, b.source...)...)
}

// withProbation lets a stopped project run during an operation, but not trade.
func withProbation(op operation) operation {
	r, before := op.subject, op.subject.expectation
	if before.want == stopped {
		op.begin = func() { r.want, r.high = either, min(r.high, readonly) }
		op.resolve = func(result) { r.expectation = before }
	}
	return op
}

func update(r *replica, version string, refusals ...fault.Code) operation {
	op := on(r, "update", "update", version, "--yes", "--wait", "40", "--probation", "1")
	op.refusals = refusals
	return withProbation(op)
}

func rollBack(r *replica) operation { return withProbation(on(r, "rollback", "rollback", "--yes")) }

func install(r *replica, version string) operation {
	return operation{kind: "install", subject: r, args: []string{"install", version, "--machine", r.machine.name}}
}

func (s *soak) purge(r *replica) operation {
	op := operation{kind: "remove --purge", subject: r, args: []string{"project", "remove", r.String(), "--purge", "--confirm", r.String()}}
	op.resolve = func(result) { s.forget(r) }
	return op
}

// loseMachine takes a machine's link away, and perhaps its power.
func (s *soak) loseMachine(r *replica, power bool) operation {
	m := r.machine
	op := operation{kind: "lose a machine's link", subject: r, begin: func() { m.unplugged, m.off = true, power }}
	if power {
		op.kind = kindPowerOff
	}
	op.perform = func(ctx context.Context) error {
		m.link.Unplug()
		if !power {
			return nil
		}
		return s.killAll(ctx, m)
	}
	return op
}

const kindPowerOff = "lose a machine"

// regainMachine makes --original-is-off untrue, if it was true: the machine's services start again.
func (s *soak) regainMachine(original *replica) operation {
	m, wasOff := original.machine, original.machine.off
	op := operation{kind: "regain a machine", subject: original}
	op.begin = func() { m.unplugged, m.off, original.account.split = false, false, original != original.account.active }
	op.perform = func(context.Context) error {
		m.link.Plug()
		if !wasOff {
			return nil
		}
		return s.boot(m)
	}
	return op
}

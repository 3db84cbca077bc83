package main

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

// deck deals its cards in a random order, and all of them before any again, so that a short run meets each kind.
type deck[T any] struct{ cards, left []T }

// deal returns the next card that suits. ok is false if none of them does.
func (d *deck[T]) deal(random *rand.Rand, suits func(T) bool) (card T, ok bool) {
	if !slices.ContainsFunc(d.cards, suits) {
		return card, false
	}
	if !slices.ContainsFunc(d.left, suits) {
		for _, i := range random.Perm(len(d.cards)) {
			d.left = append(d.left, d.cards[i])
		}
	}
	index := slices.IndexFunc(d.left, suits)
	card = d.left[index]
	d.left = slices.Delete(d.left, index, index+1)
	return card, true
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (s *soak) chance(percent int) bool { return s.random.IntN(100) < percent }

// faultPercent is the share of first attempts that are given a fault.
const faultPercent = 75

// guessedPace is how long an operation is taken to last, until one has been timed.
func guessedPace(kind string) time.Duration {
	slow := map[string]time.Duration{
		"restart": 2, "up": 2, "service install": 2, "move": 4, "update": 8, "rollback": 3, "backup --stop-source": 2, "backup --repo": 2,
		"backup --stop-source --repo": 3, "promote": 1, "install": 2,
	}
	return cmp.Or(slow[kind]*time.Second, 200*time.Millisecond)
}

// planFault aims a fault at one of the operation's projects, and times it to fall within the command.
func (s *soak) planFault(op operation) injection {
	targets := slices.DeleteFunc(op.projects(), func(r *replica) bool { return r.machine.unplugged })
	if s.plant != "" || len(targets) == 0 || (op.args != nil && !s.chance(faultPercent)) {
		return injection{}
	}
	f := injection{target: pick(s.random, targets), hold: time.Duration(1000+s.random.IntN(4000)) * time.Millisecond}
	f.kind, _ = s.faults.deal(s.random, func(kind faultKind) bool { return suits(kind, op, f.target) })
	if roles := f.kind.victimRoles(); len(roles) > 0 {
		f.role = pick(s.random, roles)
	}
	f.share = max(0, s.random.Float64()*1.5-0.25) // some are empty
	moment := s.random.Float64()
	if op.args != nil && !s.chance(15) { // the others are there from the start
		f.delay = time.Duration(moment * float64(cmp.Or(s.pace[op.kind], guessedPace(op.kind))))
	}
	return f
}

// suits reports whether a fault would have something to hit. A project without a supervisor is promised no recovery from its own crash.
func suits(kind faultKind, op operation, target *replica) bool {
	starts := target.want == running || slices.Contains([]string{"up", "service install", "update"}, op.kind) ||
		(op.kind == "move" && target == op.other)
	switch {
	case kind.needsCommand():
		return op.args != nil && (!kind.needsLink() || target.machine.link != nil)
	case kind == killUTA || kind == tearLedger:
		return starts && op.subject.high > lite && !target.isStandby()
	}
	return starts || len(kind.victimRoles()) == 0
}

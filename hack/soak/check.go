package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"alicectl/agent/api/fault"
)

// promise is an invariant, in the words of a report.
type promise string

const (
	oneWriter       promise = "a home has at most one writer"
	nothingLost     promise = "no entry or acknowledged change is lost, and nothing changes unasked"
	nothingTwice    promise = "no operation is done twice"
	wholeArrivals   promise = "no transfer is half published"
	defaultStays    promise = "only the user changes the Default"
	honestStatus    promise = "status says running only of what runs"
	runtimesObey    promise = "a Runtime starts and stops as it was told to"
	clearErrors     promise = "a command ends, and a failure names its cause"
	worksWhenWell   promise = "without a fault, a command works"
	nothingLeftOver promise = "no process, socket or forward is left"
)

type violation struct {
	promise promise
	detail  string
}

// step is a few operations that ran at once, under a fault or none, and the world on either side of them.
type step struct {
	number        int
	results       []*result
	injection     injection
	before, after snapshot
	// pending are the entries of earlier commands whose outcome is not known. Such a
	// request may wait in a Guardian's socket for the next child, or be finished by the next start.
	pending map[fact]bool
}

type checker struct {
	step
	found []violation
}

// check holds a step to every promise.
func check(s step) []violation {
	c := checker{step: s}
	for _, damage := range s.after.damage {
		c.fail(nothingLost, "%s", damage)
	}
	c.checkFacts()
	for p := range union(s.before.homes, s.after.homes) {
		c.checkOwnership(p)
		c.checkRuntime(p)
	}
	for _, r := range s.results {
		c.checkAnswer(r)
		c.checkJournal(r)
		c.checkStatus(r)
		c.checkArrival(r)
	}
	slices.SortFunc(c.found, func(a, b violation) int { return strings.Compare(a.detail, b.detail) })
	return slices.Compact(c.found)
}

func (c *checker) fail(broken promise, format string, args ...any) {
	c.found = append(c.found, violation{broken, fmt.Sprintf(format, args...)})
}

func union[K comparable, V any](a, b map[K]V) map[K]V {
	both := map[K]V{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both
}

func (c *checker) faultHit(kind func(injectionKind) bool) bool {
	return c.injection.landed && kind(c.injection.kind)
}

func (c *checker) faultHitRuntime(p project) bool {
	return (c.faultHit(injectionKind.hitsRuntime) || c.injection.crash) && c.results[0].target == p
}

// checkFacts lets a fact have only a value that the user was told it has, or may have.
func (c *checker) checkFacts() {
	all := union(c.before.facts, c.after.facts)
	for _, r := range c.results {
		maps.Copy(all, r.writes)
	}
	for f := range all {
		value, allowed := c.after.facts[f], c.allowed(f)
		if slices.Contains(allowed, value) || (f.kind == factContent && c.arrivedNow(f.project)) {
			continue
		}
		broken := nothingLost
		switch {
		case f.kind == factDefault:
			broken = defaultStays
		case f.kind == factContent && value == "2":
			broken = nothingTwice
		}
		c.fail(broken, "%s was %q and is %q, but should be one of %q", f, c.before.facts[f], value, allowed)
	}
}

func (c *checker) allowed(f fact) (values []string) {
	var replaced bool
	for _, r := range c.results {
		if value, writes := r.writes[f]; writes && r.outcome != refused {
			values, replaced = append(values, value), replaced || r.outcome == acknowledged
		}
	}
	if carried := c.carriedSetting(f); carried != nil {
		values, replaced = append(values, carried...), true
	}
	if c.pending[f] {
		values = append(values, "1")
	}
	if !replaced {
		values = append(values, c.before.facts[f])
	}
	return values
}

func (c *checker) checkJournal(r *result) {
	entry := c.after.journal[r.idInJournal()]
	switch {
	case !r.journaled:
	case entry.accepted > 1 || entry.finished > 1:
		c.fail(nothingTwice, "operation %s was accepted %d times and finished %d times", r.idInJournal(), entry.accepted, entry.finished)
	case r.outcome == acknowledged && entry.finished == 0 && !c.faultHit(injectionKind.hitsDisk):
		c.fail(nothingLost, "operation %s was acknowledged, and has no result in the journal", r.idInJournal())
	}
}

func (c *checker) checkAnswer(r *result) {
	excused := r.outcome == acknowledged || r.mayFail || slices.Contains(r.allowedCodes, r.code)
	switch {
	case r.outcome == garbled:
		c.fail(clearErrors, "%s: %s", r.kind, r.message)
	case r.code == fault.CodeSSHAuth:
		// Nothing dials again after a refusal, and no server here ever refuses.
		c.fail(clearErrors, "%s takes a broken link for a refusal: %s", r.kind, r.message)
	case r.archive != "" && r.outcome == acknowledged && !r.archived:
		c.fail(nothingLost, "the backup %s was acknowledged, and does not exist", r.archive)
	case excused, len(c.results) > 1:
	case !c.injection.landed:
		c.fail(worksWhenWell, "%s failed with %s: %s", r.kind, r.code, r.message)
	case c.injection.kind.hitsDisk():
		c.checkAnswerOnFaultyDisk(r)
	}
}

func (c *checker) checkAnswerOnFaultyDisk(r *result) {
	switch {
	case r.archive != "" && r.effect == leavesAlone && c.injection.site != r.origin:
		c.fail(worksWhenWell, "a backup needs no write to the project's disk, and failed with %s: %s", r.code, r.message)
	case c.injection.ahead && !namesDisk(r):
		c.fail(clearErrors, "%s does not say that the disk is at fault: %s: %s", r.kind, r.code, r.message)
	case c.injection.ahead && r.kind == "down" && r.id == "" && !c.after.homes[r.target].stopped():
		c.fail(runtimesObey, "the disk kept down from stopping %s: %s", r.target, r.message)
	}
}

func namesDisk(r *result) bool {
	said := strings.ToLower(string(r.code) + r.message)
	return strings.Contains(said, "enospc") || strings.Contains(said, "no space left") || strings.Contains(said, "read-only")
}

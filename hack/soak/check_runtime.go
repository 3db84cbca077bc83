package main

import (
	"slices"

	"alicectl/agent/api"
)

// checkOwnership holds whatever was asked for.
func (c *checker) checkOwnership(p project) {
	_, existed := c.before.homes[p]
	switch after, exists := c.after.homes[p]; {
	case len(after.writers) > 1 || len(after.guardians) > 1:
		c.fail(oneWriter, "%s has the writers %v and the Guardians %v", p, after.writers, after.guardians)
	case existed && !exists:
		c.fail(nothingLost, "the home of %s is gone", p)
	case !after.stopped() && c.after.retired(p):
		c.fail(oneWriter, "%s runs although it is retired, so its accounts may have two writers", p)
	case !after.stopped() && !c.after.registered(p):
		c.fail(runtimesObey, "%s runs out of sight: it is not registered", p)
	}
}

// actingOn lists the operations that start or stop a Runtime. Two with the same id are one.
func (c *checker) actingOn(p project, does func(effect) bool) (found []*result) {
	for _, r := range c.results {
		twin := slices.ContainsFunc(found, func(other *result) bool { return r.id != "" && r.id == other.id })
		if r.target == p && does(r.effect) && !twin {
			found = append(found, r)
		}
	}
	return found
}

func (c *checker) checkRuntime(p project) {
	before, after := c.before.homes[p], c.after.homes[p]
	starters := c.actingOn(p, effect.mayStart)
	acting := c.actingOn(p, effect.acts)
	switch started := after.starts - before.starts; {
	case started > len(starters) && !c.arrivedNow(p):
		c.fail(nothingTwice, "%s was started %d times, for %d operations", p, started, len(starters))
	case len(acting) == 0 && !c.faultHitRuntime(p):
		if !slices.Equal(before.guardians, after.guardians) || (before.sound && !slices.Equal(before.writers, after.writers)) {
			c.fail(runtimesObey, "nothing was asked of %s, but %+v became %+v", p, before, after)
		}
	case len(acting) == 0 && (c.injection.kind == killChild || c.injection.crash) && !slices.Equal(before.guardians, after.guardians):
		c.fail(runtimesObey, "the Guardian of %s has not outlived its child: %+v became %+v", p, before, after)
	case len(acting) == 1:
		c.checkEffect(acting[0], before, after)
	}
}

// checkEffect is for the only operation that acted on a Runtime.
func (c *checker) checkEffect(r *result, before, after homeState) {
	done, p := r.outcome == acknowledged, r.target
	switch {
	case done && (r.effect == stops || r.effect == moves) && !after.stopped():
		c.fail(runtimesObey, "%s of %s was acknowledged, and left %+v", r.kind, p, after)
	case done && r.effect == restarts && before.sound && slices.Equal(before.guardians, after.guardians):
		c.fail(runtimesObey, "%s of %s was acknowledged, and it has the same Guardian", r.kind, p)
	case c.faultHitRuntime(p) || after.sound || r.effect == stops:
	case r.effect == moves && (done || c.after.retired(p)):
	case done && r.effect != pauses:
		c.fail(runtimesObey, "%s of %s was acknowledged, and left %+v", r.kind, p, after)
	case before.sound && c.after.registered(p) && !c.cutsChangeShort(r):
		c.fail(runtimesObey, "%s left %s down: %+v", r.kind, p, after)
	}
}

// cutsChangeShort reports whether the fault is one that a change cannot run to its end through.
func (c *checker) cutsChangeShort(r *result) bool {
	return c.faultHit(func(kind injectionKind) bool {
		isAgent := kind == killAgent || (kind == killOrigin && r.target.site == r.origin)
		return isAgent || (kind.hitsDisk() && !c.injection.ahead)
	})
}

func (c *checker) checkStatus(r *result) {
	if r.status == nil {
		return
	}
	p, running := r.target, r.status.Class == api.ClassRunning
	before, after := c.before.homes[p], c.after.homes[p]
	child := r.status.ComponentDetail.Alice.PID
	switch struck := c.faultHitRuntime(p); {
	case len(c.actingOn(p, effect.acts)) > 0:
		// Any answer may have been true for a moment.
	case running && struck && c.injection.ahead && slices.Contains(before.writers, child):
		c.fail(honestStatus, "%s is said to be running, as pid %d, after the fault %q", p, child, c.injection.kind)
	case struck:
	case running && (!slices.Contains(after.writers, child) || r.status.Owner == nil ||
		!slices.Contains(after.guardians, r.status.Owner.PID)):
		c.fail(honestStatus, "%s is said to be running, as pid %d, but has %+v", p, child, after)
	case r.status.Class == api.ClassAbsent && !before.stopped() && !after.stopped():
		c.fail(honestStatus, "%s is said to be absent, but has %+v", p, after)
	}
}

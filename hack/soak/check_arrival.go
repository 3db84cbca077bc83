package main

import (
	"maps"
	"slices"
)

// arrivedNow reports whether a transfer or a restore has made a home in this step.
func (c *checker) arrivedNow(p project) bool {
	_, existed := c.before.homes[p]
	_, exists := c.after.homes[p]
	return exists && !existed && slices.ContainsFunc(c.results, func(r *result) bool { return r.arrival != nil && r.arrival.to == p })
}

// carriedSetting is the values that a transfer or a restore in this step may have given a variable of its new project, or nil.
// Those of a transfer from a remote source arrive switched off, unless they stay on their machine.
func (c *checker) carriedSetting(f fact) []string {
	if f.kind != factSetting || !slices.Contains(settingNames(), f.name) || c.before.registered(f.project) || !c.after.registered(f.project) {
		return nil
	}
	for _, r := range c.results {
		if r.arrival == nil || r.arrival.to != f.project {
			continue
		}
		if r.arrival.contents != nil {
			var values []string
			for _, then := range r.arrival.settings {
				values = append(values, then[fact{r.arrival.from, factSetting, f.name}])
			}
			return values
		}
		if from := r.arrival.from; from.site == r.origin || from.site == f.site {
			original := fact{from, factSetting, f.name}
			return []string{c.before.facts[original], c.after.facts[original]}
		}
	}
	return nil
}

// checkArrival allows a whole home that is not registered yet, which the same command finishes.
func (c *checker) checkArrival(r *result) {
	if r.arrival == nil {
		return
	}
	to := r.arrival.to
	if _, exists := c.after.homes[to]; !exists && c.after.registered(to) {
		c.fail(wholeArrivals, "%s is registered, and has no home", to)
	}
	if r.outcome == acknowledged && len(c.results) == 1 && len(c.after.staging) > 0 {
		c.fail(wholeArrivals, "%s was acknowledged, and left %q", r.kind, c.after.staging)
	}
	if !c.arrivedNow(to) {
		return
	}
	contents, from := r.arrival.contents, r.arrival.from
	if contents == nil {
		contents = []map[string]string{c.after.content(from)}
		c.checkAccountsMoved(r)
	} else if c.after.hasAccounts(to) && !c.after.homes[to].isStandby {
		c.fail(wholeArrivals, "%s was restored with the accounts of %s, and is not a standby", to, from)
	}
	arrived := c.after.content(to)
	if !c.after.homes[to].hasReceipt || !slices.ContainsFunc(contents, func(content map[string]string) bool {
		return maps.Equal(content, arrived)
	}) {
		c.fail(wholeArrivals, "%s holds %v, with a receipt: %t; %s held %v", to, arrived, c.after.homes[to].hasReceipt, from, contents)
	}
}

// checkAccountsMoved is for a transfer that has arrived: of all the homes with its accounts, only the new one may start.
func (c *checker) checkAccountsMoved(r *result) {
	from, to := r.arrival.from, r.arrival.to
	rival := slices.ContainsFunc(c.results, func(other *result) bool {
		return other.arrival != nil && other.target == from && other.arrival.to != to && c.arrivedNow(other.arrival.to)
	})
	switch {
	case !c.after.hasAccounts(to):
	case c.after.registered(from) && !c.after.retired(from):
		c.fail(wholeArrivals, "the accounts of %s are in %s too, and it is not retired", from, to)
	case rival || (c.before.retired(from) && !r.repeats):
		c.fail(nothingTwice, "the accounts of %s have been transferred a second time, to %s", from, to)
	}
}

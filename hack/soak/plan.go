package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// projectsPerSite is the number that creating and removing keep near.
	projectsPerSite = 2
	// longFreeze outlasts the keepalives, so that the origin must find for itself that the link is dead.
	longFreeze = 15 * time.Second
)

// planner chooses one step. Its random numbers depend on the seed and the step's number alone,
// so a run that a race has taken another way draws the same numbers from there on.
type planner struct {
	*soak
	dice *rand.Rand
	// focus is the project that a second operation is to compete for.
	focus *project
}

func (s *soak) planner() *planner {
	return &planner{soak: s, dice: rand.New(rand.NewPCG(s.seed, uint64(s.steps)))}
}

func (p *planner) chance(percent int) bool { return p.dice.IntN(100) < percent }

func oneOf[T any](dice *rand.Rand, items []T) T { return items[dice.IntN(len(items))] }

type weighted[T any] struct {
	weight int
	item   T
}

func draw[T any](dice *rand.Rand, choices []weighted[T]) T {
	var items []T
	for _, choice := range choices {
		items = append(items, slices.Repeat([]T{choice.item}, choice.weight)...)
	}
	return oneOf(dice, items)
}

func weightIf(condition bool, weight int) int {
	if condition {
		return weight
	}
	return 0
}

// plan chooses the operations and the fault.
func (p *planner) plan() ([]operation, injection) {
	first := p.operation("a")
	ops := []operation{first}
	if p.chance(35) {
		if first.target.key != "" && p.now.registered(first.target) && p.chance(70) {
			p.focus = &first.target
		}
		second := p.operation("b")
		if first.id != "" && p.chance(20) {
			second = first
		}
		// There is one relay, and it cannot be replaced while it is used.
		if first.door != relayChannel || second.door != relayChannel {
			ops = append(ops, second)
		}
	}
	if !p.chance(70) {
		return ops, injection{}
	}
	return ops, p.fault(first, len(ops) == 1)
}

// project prefers one for which the operation makes sense, but not always.
func (p *planner) project(suits func(project) bool) project {
	all := p.now.projects()
	suited := slices.DeleteFunc(slices.Clone(all), func(one project) bool { return !suits(one) })
	switch {
	case p.focus != nil:
		return *p.focus
	case len(suited) > 0 && p.chance(90):
		return oneOf(p.dice, suited)
	default:
		return oneOf(p.dice, all)
	}
}

// as is the catalog of an origin that can reach all of those sites.
func (p *planner) as(token string, sites ...string) catalog {
	if slices.Contains(sites, firstOrigin) || p.chance(50) {
		return p.catalog(firstOrigin, token)
	}
	return p.catalog(secondOrigin, token)
}

func (p *planner) operation(letter string) operation {
	token, site := fmt.Sprint("s", p.steps, letter), oneOf(p.dice, p.projectSites())
	if len(p.now.projects()) == 0 {
		return p.as(token, site).create(site)
	}
	op := draw(p.dice, slices.Concat(p.projectChoices(token, site), p.otherChoices(token, site)))()
	if op.repeats {
		return op
	}
	if op.journaled && p.chance(60) {
		op.id = token
	}
	if op.door == commandChannel && p.chance(35) {
		op.door = keptChannel
	}
	return op
}

type choice = weighted[func() operation]

func (p *planner) projectChoices(token, site string) []choice {
	on := func(suits func(project) bool, build func(catalog, project) operation) func() operation {
		return func() operation {
			target := p.project(suits)
			return build(p.as(token, target.site), target)
		}
	}
	whichever := func(project) bool { return true }
	sound := func(one project) bool { return p.now.homes[one].sound }
	startable := func(one project) bool { return !sound(one) && !p.now.retired(one) }
	stopped := func(one project) bool { return p.now.homes[one].stopped() }
	setting := oneOf(p.dice, settingNames())
	spare := len(p.now.projects()) - projectsPerSite*len(p.projectSites())
	return []choice{
		{12, on(startable, catalog.up)},
		{4, on(startable, catalog.takeOver)},
		{6, on(sound, catalog.down)},
		{9, on(sound, catalog.restart)},
		{8, on(whichever, catalog.status)},
		{4, on(whichever, catalog.use)},
		{6, on(whichever, func(c catalog, one project) operation { return c.set(one, setting) })},
		{3, on(whichever, func(c catalog, one project) operation { return c.unset(one, setting) })},
		{7, on(sound, catalog.push)},
		{3, on(sound, catalog.createIssue)},
		{4, on(sound, catalog.comment)},
		{2, on(whichever, catalog.backup)},
		{2, on(whichever, catalog.pausingBackup)},
		{weightIf(spare > -2, 3+3*max(spare, 0)), on(stopped, catalog.remove)},
		{2 + 4*max(-spare, 0), func() operation { return p.as(token, site).create(site) }},
		{weightIf(slices.ContainsFunc(p.now.projects(), p.now.retired), 5), on(p.now.retired, catalog.remove)},
		{5, func() operation {
			from := p.project(func(one project) bool { return !p.now.retired(one) })
			return p.as(token, from.site, site).transfer(from, site)
		}},
		{
			weightIf(p.relay.running(), 1) + 2,
			func() operation { return p.catalog(firstOrigin, token).openRelay(&p.relay, p.project(sound)) },
		},
	}
}

func (p *planner) otherChoices(token, site string) []choice {
	machine := oneOf(p.dice, p.remotes)
	anyone := p.as(token)
	choices := []choice{
		{2, func() operation { return anyone.rename(machine) }},
		{1, func() operation { return anyone.disconnect(machine) }},
		{1, func() operation { return anyone.enable(machine, false) }},
		{weightIf(p.archive.file != "", 3), func() operation { return p.as(token, site).restore(p.archive, site) }},
		{
			weightIf(p.relay.running(), 1+weightIf(p.now.homes[p.relay.target].sound, 6)),
			func() operation { return p.catalog(firstOrigin, token).post(&p.relay) },
		},
		{weightIf(len(p.replayable) > 0, 5), func() operation {
			op := repeat(oneOf(p.dice, p.replayable), true)
			op.allowedCodes = p.catalog(op.origin, token).status(op.target).allowedCodes
			return op
		}},
	}
	for _, origin := range origins() {
		for _, machine := range p.remotes {
			choices = append(choices,
				choice{
					weightIf(p.now.disabled(origin, machine), 25),
					func() operation { return p.catalog(origin, token).enable(machine, true) },
				})
		}
	}
	return choices
}

func (p *planner) fault(op operation, alone bool) injection {
	f := injection{site: oneOf(p.dice, op.sites()), hold: time.Duration(5+p.dice.IntN(150)) * time.Millisecond}
	remote := f.site != op.origin
	hasRuntime := op.effect.mayStart() || !p.now.homes[op.target].stopped()
	f.kind = draw(p.dice, []weighted[injectionKind]{
		{weightIf(remote, 8), cutLink},
		{weightIf(remote, 5), freezeLink},
		{weightIf(remote, 4), freezeThenCut},
		{weightIf(remote, 5), loseReplies},
		{weightIf(remote, 8), killAgent},
		{weightIf(remote && op.door == keptChannel, 16), killLinkMaster},
		{7, killOrigin},
		{2, interruptUser},
		{weightIf(hasRuntime, 4), killGuardian},
		{weightIf(hasRuntime, 4), killChild},
		{weightIf(hasRuntime, 2), killRuntime},
		{weightIf(alone && op.kind == kindStatus && p.now.homes[op.target].sound, 12), suspendChild},
		{weightIf(p.hasDisks, 1), fillDisk},
		{weightIf(p.hasDisks, 1), fillDiskInodes},
		{weightIf(p.hasDisks, 1), protectDisk},
	})
	if f.kind == freezeLink && p.chance(3) {
		f.hold = longFreeze
	}
	if f.kind.hitsDisk() && (op.archive != "" || op.kind == kindUse || op.target.key == "") {
		f.site = op.origin
	}
	// The first part of a command is its start and its login, where little can go wrong.
	fraction := 0.2 + 0.75*p.dice.Float64()
	if f.ahead = op.kind == kindStatus && f.kind.hitsRuntime(); !f.ahead {
		f.delay = time.Duration(fraction * float64(p.pace.of(op)))
	}
	return f
}

// durations is how long operations have been taking, which is the span that a fault is timed within.
type durations map[durationKey]time.Duration

// durationKey is a kind of operation at an endpoint or, with no kind, any.
type durationKey struct {
	kind string
	at   endpoint
}

func (p durations) learn(op operation, took time.Duration) {
	for _, kind := range []string{op.kind, ""} {
		e := durationKey{kind, endpoint{op.target.site, op.door}}
		p[e] = (cmp.Or(p[e], took)*3 + took) / 4
	}
}

func (p durations) of(op operation) time.Duration {
	at := endpoint{op.target.site, op.door}
	return cmp.Or(p[durationKey{op.kind, at}], p[durationKey{"", at}])
}

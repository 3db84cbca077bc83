package main

import (
	"maps"
	"slices"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/testenv/testuser"
)

// stepFixture is a step before any operation: lab runs, and old, which has accounts, does not.
type stepFixture struct {
	*step
	lab, old, fresh project
}

func newStepFixture() stepFixture {
	s := stepFixture{&step{}, project{"box1", "lab"}, project{"box1", "old"}, project{"box2", "fresh"}}
	world := func() snapshot {
		return snapshot{
			facts: facts{
				defaultOf(firstOrigin): "box1/lab", machineFact(firstOrigin, "box1", "label"): "box1",
				registration(s.lab): "/lab", {s.lab, factSetting, "env.RATE"}: "1", {s.lab, factContent, "inbox a"}: "1",
				registration(s.old): "/old", {s.old, factContent, cargoFile}: "9 bytes", {s.old, factContent, accountsFile}: "1",
			},
			homes:   map[project]homeState{s.lab: running(10, 1), s.old: {}},
			journal: map[string]journalEntry{"id": {accepted: 1, finished: 1}},
		}
	}
	s.before, s.after = world(), world()
	return s
}

func running(guardian, starts int) homeState {
	return homeState{guardians: []int{guardian}, writers: []int{guardian + 1}, sound: true, starts: starts}
}

func (s stepFixture) catalog() catalog {
	return catalog{world: &world{User: &testuser.User{Dir: "/nowhere"}}, now: s.before, origin: firstOrigin, token: "fresh"}
}

func (s stepFixture) ran(op operation, told outcome) *result {
	r := &result{operation: op, outcome: told, journalID: "id"}
	s.results = append(s.results, r)
	return r
}

func (s stepFixture) under(kind injectionKind, ahead bool) {
	s.injection = injection{kind: kind, ahead: ahead, landed: true}
}

// transferred is a transfer of old that has gone well.
func (s stepFixture) transferred(told outcome) {
	maps.Copy(s.after.facts, s.ran(s.catalog().transfer(s.old, s.fresh.site), told).writes)
	for name, value := range s.before.content(s.old) {
		s.after.facts[fact{s.fresh, factContent, name}] = value
	}
	s.after.homes[s.fresh] = homeState{hasReceipt: true}
}

func (s stepFixture) saidRunning(p project, guardian int) {
	status := &api.Status{Class: api.ClassRunning, Owner: &api.Owner{PID: guardian}}
	status.ComponentDetail.Alice.PID = guardian + 1
	s.ran(s.catalog().status(p), acknowledged).status = status
}

// Each case is a step that keeps every promise, and then one change to it that breaks a single one.
func TestEachPlantedViolationIsFound(t *testing.T) {
	idle := func(stepFixture) {}
	set := func(told outcome, value string) func(stepFixture) {
		return func(s stepFixture) {
			s.ran(s.catalog().set(s.lab, "env.RATE"), told)
			s.under(cutLink, false)
			s.after.facts[fact{s.lab, factSetting, "env.RATE"}] = value
		}
	}
	rate := func(value string) func(stepFixture) {
		return func(s stepFixture) { s.after.facts[fact{s.lab, factSetting, "env.RATE"}] = value }
	}
	restart := func(s stepFixture) {
		s.ran(s.catalog().restart(s.lab), acknowledged)
		s.after.homes[s.lab] = running(20, 2)
	}
	posted := func(s stepFixture) {
		maps.Copy(s.after.facts, s.ran(s.catalog().exec(s.lab, "inbox b", "inbox", "push"), acknowledged).writes)
	}
	transfer := func(s stepFixture) { s.transferred(acknowledged) }
	cutTransfer := func(s stepFixture) { s.under(cutLink, false); s.transferred(unknown) }
	onFullDisk := func(op func(catalog, project) operation) func(stepFixture) {
		return func(s stepFixture) {
			s.under(fillDisk, true)
			s.ran(op(s.catalog(), s.lab), refused).code = api.CodeNoSpace
		}
	}
	for name, c := range map[string]struct {
		good, plant func(stepFixture)
		broken      promise
	}{
		"a second writer": {restart, func(s stepFixture) {
			s.after.homes[s.lab] = homeState{guardians: []int{20}, writers: []int{11, 21}, sound: true, starts: 2}
		}, oneWriter},
		"a retired source that runs": {func(s stepFixture) { transfer(s); s.ran(s.catalog().up(s.old), refused) },
			func(s stepFixture) { s.after.homes[s.old] = running(30, 1) }, oneWriter},

		"a lost project": {idle, func(s stepFixture) { delete(s.after.facts, registration(s.old)) }, nothingLost},
		"a lost machine": {
			idle, func(s stepFixture) { delete(s.after.facts, machineFact(firstOrigin, "box1", "label")) }, nothingLost,
		},
		"a lost home":                 {idle, func(s stepFixture) { delete(s.after.homes, s.old) }, nothingLost},
		"a damaged file":              {idle, func(s stepFixture) { s.after.damage = []string{"config.json"} }, nothingLost},
		"an acknowledged change lost": {set(acknowledged, "fresh"), rate("1"), nothingLost},
		"a refused change made":       {set(refused, "1"), rate("fresh"), nothingLost},
		"neither old nor new":         {set(unknown, "fresh"), rate(""), nothingLost},
		"a result not in the journal": {
			set(acknowledged, "fresh"), func(s stepFixture) { s.after.journal["id"] = journalEntry{accepted: 1} }, nothingLost,
		},
		"an entry lost": {
			posted, func(s stepFixture) { delete(s.after.facts, fact{s.lab, factContent, "inbox b"}) }, nothingLost,
		},
		"an entry in the wrong home": {
			posted, func(s stepFixture) { s.after.facts[fact{s.old, factContent, "inbox b"}] = "1" }, nothingLost,
		},
		"a backup with no file": {func(s stepFixture) { s.ran(s.catalog().backup(s.old), acknowledged).archived = true },
			func(s stepFixture) { s.results[0].archived = false }, nothingLost},

		"an entry made twice":  {posted, func(s stepFixture) { s.after.facts[fact{s.lab, factContent, "inbox b"}] = "2" }, nothingTwice},
		"a restart done twice": {restart, func(s stepFixture) { s.after.homes[s.lab] = running(30, 3) }, nothingTwice},
		"an id accepted twice": {
			restart, func(s stepFixture) { s.after.journal["id"] = journalEntry{accepted: 2, finished: 2} }, nothingTwice,
		},
		"a replay that restarts": {func(s stepFixture) { s.ran(repeat(s.catalog().restart(s.lab), true), acknowledged) },
			func(s stepFixture) { s.after.homes[s.lab] = running(20, 2) }, nothingTwice},
		"accounts moved twice": {transfer, func(s stepFixture) { s.before.facts[retirement(s.old)] = "true" }, nothingTwice},

		"a file missing on arrival": {
			transfer, func(s stepFixture) { delete(s.after.facts, fact{s.fresh, factContent, cargoFile}) }, wholeArrivals,
		},
		"no receipt": {transfer, func(s stepFixture) { s.after.homes[s.fresh] = homeState{} }, wholeArrivals},
		"staging left": {
			transfer, func(s stepFixture) { s.after.staging = []string{".alicectl-staging-1"} }, wholeArrivals,
		},
		"a source that is not retired": {cutTransfer, func(s stepFixture) { delete(s.after.facts, retirement(s.old)) }, wholeArrivals},
		"a restored copy that can trade": {func(s stepFixture) {
			backup := archive{of: s.old, contents: []map[string]string{s.before.content(s.old)}}
			maps.Copy(s.after.facts, s.ran(s.catalog().restore(backup, s.fresh.site), acknowledged).writes)
			for name, value := range s.before.content(s.old) {
				s.after.facts[fact{s.fresh, factContent, name}] = value
			}
			s.after.homes[s.fresh] = homeState{hasReceipt: true, isStandby: true}
		},
			func(s stepFixture) { s.after.homes[s.fresh] = homeState{hasReceipt: true} }, wholeArrivals},
		"registered with no home": {func(s stepFixture) {
			s.under(cutLink, false)
			s.ran(s.catalog().transfer(s.old, s.fresh.site), unknown)
		},
			func(s stepFixture) { maps.Copy(s.after.facts, s.results[0].writes) }, wholeArrivals},

		"the Default follows a transfer": {
			transfer, func(s stepFixture) { s.after.facts[defaultOf(firstOrigin)] = "box2/fresh" }, defaultStays,
		},
		"another origin's Default": {func(s stepFixture) { maps.Copy(s.after.facts, s.ran(s.catalog().use(s.old), acknowledged).writes) },
			func(s stepFixture) { s.after.facts[defaultOf(secondOrigin)] = "box1/old" }, defaultStays},

		"running, of what is stopped": {
			func(s stepFixture) { s.saidRunning(s.lab, 10) }, func(s stepFixture) { s.results[0].target = s.old },
			honestStatus,
		},
		"running, of a suspended child": {
			func(s stepFixture) { s.saidRunning(s.lab, 10) }, func(s stepFixture) { s.under(suspendChild, true) },
			honestStatus,
		},
		"absent, of what runs": {
			func(s stepFixture) { s.saidRunning(s.lab, 10) },
			func(s stepFixture) { s.results[0].status.Class = api.ClassAbsent }, honestStatus,
		},

		"a bystander stopped": {idle, func(s stepFixture) { s.after.homes[s.lab] = homeState{starts: 1} }, runtimesObey},
		"a Guardian that gives up": {func(s stepFixture) { s.ran(s.catalog().status(s.lab), acknowledged); s.under(killChild, true) },
			func(s stepFixture) { s.after.homes[s.lab] = homeState{starts: 1} }, runtimesObey},
		"a restart that only stops":   {restart, func(s stepFixture) { s.after.homes[s.lab] = homeState{starts: 1} }, runtimesObey},
		"a restart that does nothing": {restart, func(s stepFixture) { s.after.homes[s.lab] = running(10, 1) }, runtimesObey},
		"a restart ended by its link": {func(s stepFixture) { restart(s); s.under(cutLink, false); s.results[0].outcome = unknown },
			func(s stepFixture) { s.after.homes[s.lab] = homeState{starts: 1} }, runtimesObey},
		"a down that leaves an orphan": {func(s stepFixture) {
			s.ran(s.catalog().down(s.lab), acknowledged)
			s.after.homes[s.lab] = homeState{starts: 1}
		},
			func(s stepFixture) { s.after.homes[s.lab] = homeState{writers: []int{11}, starts: 1} }, runtimesObey},
		"a down that a full disk prevents": {func(s stepFixture) {
			onFullDisk(catalog.down)(s)
			s.after.homes[s.lab] = homeState{starts: 1}
		},
			func(s stepFixture) { s.after.homes[s.lab] = running(10, 1) }, runtimesObey},
		"removed while it starts": {func(s stepFixture) {
			s.ran(s.catalog().up(s.old), unknown)
			maps.Copy(s.after.facts, s.ran(s.catalog().remove(s.old), acknowledged).writes)
		}, func(s stepFixture) { s.after.homes[s.old] = running(30, 1) }, runtimesObey},

		"a crash": {
			set(unknown, "1"), func(s stepFixture) { s.results[0].interpret(2, nil, []byte("panic: oh")) }, clearErrors,
		},
		"a cut taken for a refusal": {set(refused, "1"), func(s stepFixture) { s.results[0].code = fault.CodeSSHAuth }, clearErrors},
		"a full disk not named": {
			onFullDisk(catalog.restart), func(s stepFixture) { s.results[0].code = fault.CodeEarlyExit }, clearErrors,
		},
		"a failure with no fault": {set(refused, "1"), func(s stepFixture) { s.injection = injection{} }, worksWhenWell},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStepFixture()
			c.good(s)
			if found := check(*s.step); len(found) > 0 {
				t.Fatalf("before it is planted: %+v", found)
			}
			c.plant(s)
			found := check(*s.step)
			if len(found) == 0 || slices.ContainsFunc(found, func(v violation) bool { return v.promise != c.broken }) {
				t.Errorf("want only %q broken, got %+v", c.broken, found)
			}
		})
	}
}

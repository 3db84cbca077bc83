package main

import (
	"cmp"
	"maps"
	"slices"
)

// factKind is where a fact is kept.
type factKind string

const (
	factDefault factKind = "the Default"
	factMachine factKind = "machine"
	factProject factKind = "project"
	factSetting factKind = "setting"
	factContent factKind = "content"
)

// fact names one thing that a site's files say. Those of the site as a whole have no key.
type fact struct {
	project
	kind factKind
	name string
}

func (f fact) String() string { return f.project.String() + " " + string(f.kind) + " " + f.name }

// facts have the value "" for what is absent. That of an entry in a home is how many times it is there.
type facts map[fact]string

// Facts of a home's content that the soak puts there itself.
const (
	cargoFile    = "data/cargo"
	accountsFile = "data/config/accounts.json"
)

func registration(p project) fact { return fact{p, factProject, ""} }
func retirement(p project) fact   { return fact{p, factSetting, "retired"} }
func defaultOf(origin string) fact {
	return fact{project{site: origin}, factDefault, ""}
}

func machineFact(origin, machine, field string) fact {
	return fact{project{site: origin}, factMachine, machine + " " + field}
}

// homeState is a home that exists, or that has processes.
type homeState struct {
	guardians, writers []int
	// sound says that its one Guardian has its one child ready.
	sound bool
	// starts counts the Guardians that have served it.
	starts     int
	hasReceipt bool
	isStandby  bool
}

func (h homeState) stopped() bool { return len(h.guardians)+len(h.writers) == 0 }

// journalEntry counts the records of one operation id.
type journalEntry struct{ accepted, finished int }

// snapshot is the world at rest, as its files and processes show it. No command is asked.
type snapshot struct {
	facts facts
	homes map[project]homeState
	// journal has the ids that were asked for.
	journal map[string]journalEntry
	// staging lists the directories of transfers that have not been finished.
	staging []string
	// damage lists the files that cannot be read.
	damage []string
}

// content is what a home holds, by name.
func (s snapshot) content(p project) map[string]string {
	content := map[string]string{}
	for f, value := range s.facts {
		if f.project == p && f.kind == factContent {
			content[f.name] = value
		}
	}
	return content
}

func (s snapshot) registered(p project) bool { return s.facts[registration(p)] != "" }
func (s snapshot) retired(p project) bool    { return s.facts[retirement(p)] != "" }
func (s snapshot) hasAccounts(p project) bool {
	return s.facts[fact{p, factContent, accountsFile}] != ""
}

func (s snapshot) disabled(origin, machine string) bool {
	return s.facts[machineFact(origin, machine, "enabled")] == "false"
}

// projects lists the registered ones, in an order that a seed can rely on.
func (s snapshot) projects() []project {
	all := slices.SortedFunc(maps.Keys(s.homes), func(a, b project) int { return cmp.Compare(a.String(), b.String()) })
	return slices.DeleteFunc(all, func(p project) bool { return !s.registered(p) })
}

package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// The kinds of operation that are told apart after they have run.
const (
	kindStatus = "status"
	kindUse    = "project use"
)

func settingNames() []string { return []string{"env.RATE", "env.DESK"} }

// catalog makes operations for one origin, and knows what each does to the world as it is now.
type catalog struct {
	*world
	now    snapshot
	origin string
	// token is a word that no other operation has.
	token string
}

func (c catalog) operation(kind string, target project, args ...string) operation {
	op := operation{kind: kind, origin: c.origin, door: commandChannel, target: target, args: args}
	op.allowIf(c.now.disabled(c.origin, target.site), fault.CodeMachineDisabled)
	return op
}

func (op *operation) allowIf(condition bool, codes ...fault.Code) {
	if condition {
		op.allowedCodes = append(op.allowedCodes, codes...)
	}
}

// onProject is an operation whose command line begins with its target's selectors.
func (c catalog) onProject(kind string, p project, args ...string) operation {
	return c.operation(kind, p, append([]string{"--machine", p.machine(), "--project", p.key}, args...)...)
}

// isDamaged reports whether a Runtime has lost its Guardian or its child.
func (c catalog) isDamaged(p project) bool { return !c.now.homes[p].stopped() && !c.now.homes[p].sound }

func (c catalog) create(site string) operation {
	p := project{site, c.token}
	op := c.operation("create", p, "--machine", p.machine(), "create", "alice-project", "--name", p.key, "--home", c.home(p), "--yes")
	op.journaled, op.writes = true, facts{registration(p): c.home(p)}
	return op
}

func (c catalog) remove(p project) operation {
	op := c.operation("project remove", p, "project", "remove", p.pair(), "--yes")
	op.journaled, op.writes = true, facts{registration(p): "", retirement(p): ""}
	for _, name := range settingNames() {
		op.writes[fact{p, factSetting, name}] = ""
	}
	op.allowIf(!c.now.homes[p].stopped(), fault.CodeOwned)
	return op
}

func (c catalog) lifecycle(p project, does effect, args ...string) operation {
	op := c.onProject(args[0], p, args...)
	op.journaled, op.effect = true, does
	op.allowIf(does != stops && c.now.retired(p), fault.CodeRetired)
	return op
}

func (c catalog) up(p project) operation {
	op := c.lifecycle(p, starts, "up")
	op.allowIf(c.isDamaged(p), fault.CodeOwned)
	return op
}

// takeOver must bring back a Runtime in any state.
func (c catalog) takeOver(p project) operation {
	if c.now.homes[p].sound {
		return c.up(p)
	}
	op := c.lifecycle(p, starts, "up", "--takeover")
	op.kind = "up --takeover"
	return op
}

func (c catalog) down(p project) operation    { return c.lifecycle(p, stops, "down") }
func (c catalog) restart(p project) operation { return c.lifecycle(p, restarts, "restart") }
func (c catalog) status(p project) operation  { return c.onProject(kindStatus, p, "status") }

func (c catalog) use(p project) operation {
	op := c.operation(kindUse, p, "project", "use", p.pair())
	op.writes = facts{defaultOf(c.origin): p.pair()}
	return op
}

func (c catalog) set(p project, name string) operation {
	op := c.onProject("config set", p, "config", "set", name, c.token)
	op.journaled, op.writes = true, facts{{p, factSetting, name}: c.token}
	return op
}

func (c catalog) unset(p project, name string) operation {
	op := c.onProject("config unset", p, "config", "unset", name)
	op.journaled, op.writes = true, facts{{p, factSetting, name}: ""}
	return op
}

func (c catalog) onMachine(machine, verb, field, value string, flags ...string) operation {
	op := c.operation("machine "+verb, project{site: machine}, append([]string{"machine", verb, machine, "--yes"}, flags...)...)
	op.writes, op.allowedCodes = facts{machineFact(c.origin, machine, field): value}, nil
	return op
}

func (c catalog) rename(machine string) operation {
	return c.onMachine(machine, "rename", "label", c.token, "--label", c.token)
}

func (c catalog) enable(machine string, enabled bool) operation {
	verb := map[bool]string{true: "enable", false: "disable"}[enabled]
	return c.onMachine(machine, verb, "enabled", strconv.FormatBool(enabled))
}

// disconnect takes a machine, or --all.
func (c catalog) disconnect(machine string) operation {
	return c.operation("machine disconnect", project{site: c.origin}, "machine", "disconnect", machine)
}

// entries lists what a home has of one kind, without the prefix.
func (c catalog) entries(p project, prefix string) (found []string) {
	for _, name := range slices.Sorted(maps.Keys(c.now.content(p))) {
		if rest, has := strings.CutPrefix(name, prefix); has {
			found = append(found, rest)
		}
	}
	return found
}

func (c catalog) exec(p project, makes string, args ...string) operation {
	op := c.onProject("exec "+args[0]+" "+args[1], p, append([]string{"exec", "alice"}, args...)...)
	op.writes = facts{{p, factContent, makes}: "1"}
	op.allowIf(!c.now.homes[p].sound, api.CodeNoEndpoint)
	return op
}

func (c catalog) createWorkspace(p project) operation {
	return c.exec(p, workspaceEntry+c.token, "workspace", "create", "--tag", c.token)
}

// push has a body of more than a page, which a full disk cannot take into the end of the last one.
func (c catalog) push(p project) operation {
	tags := c.entries(p, workspaceEntry)
	if len(tags) == 0 {
		return c.createWorkspace(p)
	}
	return c.exec(p, inboxEntry+c.token, "inbox", "push", "--workspace", tags[0], "--body", c.token+" "+strings.Repeat("x", 4096))
}

func (c catalog) createIssue(p project) operation {
	tags := c.entries(p, workspaceEntry)
	if len(tags) == 0 {
		return c.createWorkspace(p)
	}
	return c.exec(p, issueEntry+tags[0]+" "+c.token, "issue", "create", "--workspace", tags[0], "--title", c.token, "--id", c.token)
}

func (c catalog) comment(p project) operation {
	issues := c.entries(p, issueEntry)
	if len(issues) == 0 {
		return c.createIssue(p)
	}
	tag, id, _ := strings.Cut(issues[0], " ")
	return c.exec(p, commentEntry+c.token, "issue", "comment", "--workspace", tag, "--id", id, "--body", c.token)
}

func (c catalog) arriving(kind string, target project, a arrival, args ...string) operation {
	op := c.operation(kind, target, append(args, "--to-machine", a.to.machine(), "--to-project", a.to.key, "--to-home", c.home(a.to))...)
	op.arrival, op.writes = &a, facts{registration(a.to): c.home(a.to)}
	op.allowIf(c.now.disabled(c.origin, a.to.site), fault.CodeMachineDisabled)
	return op
}

func (c catalog) transfer(from project, site string) operation {
	op := c.arriving("project transfer", from, arrival{from: from, to: project{site, c.token}},
		"project", "transfer", "--from-machine", from.machine(), "--from", from.key, "--stop-source", "--yes")
	op.effect = moves
	if c.now.hasAccounts(from) {
		op.writes[retirement(from)] = "true"
	}
	op.allowIf(c.now.retired(from), fault.CodeRetired, api.CodeTransferBlocked)
	return op
}

func (c catalog) backup(p project) operation {
	file := filepath.Join(c.dir(c.origin), fmt.Sprintf("%s.tar.zst", c.token))
	op := c.onProject("project backup", p, "project", "backup", "--output", file, "--no-encrypt")
	op.archive = file
	return op
}

func (c catalog) pausingBackup(p project) operation {
	op := c.backup(p)
	op.args, op.effect = append(op.args, "--stop-source"), pauses
	return op
}

// archive is a backup that exists.
type archive struct {
	file     string
	of       project
	contents []map[string]string
	// settings is as in an arrival.
	settings []facts
}

func (c catalog) restore(from archive, site string) operation {
	to := project{site, c.token}
	arrives := arrival{from: from.of, to: to, contents: from.contents, settings: from.settings}
	return c.arriving("project restore", to, arrives, "project", "restore", from.file)
}

// repeat sends an operation again. If the journal has it, it must do nothing.
func repeat(op operation, inJournal bool) operation {
	op.repeats, op.replays = true, inJournal
	if inJournal {
		op.writes, op.effect = nil, leavesAlone
	}
	return op
}

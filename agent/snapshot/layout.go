package snapshot

import (
	"path"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/desired"
)

// This file is all that the package knows of how OpenAlice and git lay out their files.

const (
	keyFile      = "sealing.key"
	accountsFile = "data/config/accounts.json"
	tradingDir   = "data/trading"
	launcherDir  = "workspaces"
)

func oneOf(name string, names ...string) bool { return slices.Contains(names, name) }

func below(name, dir string) bool {
	return len(name) > len(dir) && name[len(dir)] == '/' && strings.HasPrefix(name, dir)
}

// parent is path.Dir for a path that is clean already.
func parent(name string) string {
	if slash := strings.LastIndexByte(name, '/'); slash >= 0 {
		return name[:slash]
	}
	return "."
}

// IsWorkspace reports whether a path is the root of a Workspace.
func IsWorkspace(name string) bool {
	dir := parent(name)
	return dir == "workspaces/workspaces" || dir == "workspaces/departed-workspaces" ||
		(dir == launcherDir && strings.HasSuffix(name, "-mirror"))
}

func isLedger(name string) bool {
	return strings.HasSuffix(name, "/commit.json") && parent(parent(name)) == tradingDir
}

// isVital reports whether a copy is worthless without an entry: a ledger, the accounts, their key, or a directory above one.
func isVital(item Item) bool {
	mayBeAccount := parent(item.Path) == tradingDir && item.Kind != api.KindFile && item.Kind != KindSpecial
	return mayBeAccount || isLedger(item.Path) || oneOf(item.Path, keyFile, accountsFile, "data", "data/config", tradingDir)
}

// HoldsState reports whether a path is one of OpenAlice's own that two homes must never share. In a copy it is never a link.
func HoldsState(name string) bool {
	dir := parent(name)
	return dir == tradingDir || isLedger(name) || (dir == "data/config" && strings.HasSuffix(name, ".json")) ||
		oneOf(name, keyFile, "provider-keys.json", desired.RoleFile, "data", "data/config", tradingDir,
			launcherDir, "workspaces/workspaces.json", "workspaces/state", "workspaces/state/workspace-catalog.json",
			"workspaces/workspaces", "workspaces/departed-workspaces")
}

// isOwn reports whether OpenAlice keeps its data at a path. A link there is followed unless it plainly stays inside the home.
func isOwn(name string) bool {
	isDataDir := func(name string) bool {
		return parent(name) == "data" && oneOf(path.Base(name), "config", "control", "crypto-trading", "entities", "event-log", "inbox",
			"logs", "media", "news-collector", "office", "preferences.json", "securities-trading", "sessions", "state", "tool-calls")
	}
	inWorkspace := func(inside string) bool {
		root, found := strings.CutSuffix(name, "/"+inside)
		return found && IsWorkspace(root)
	}
	return oneOf(name, "logs", "runtime", "state") || isDataDir(name) || isDataDir(parent(name)) || below(name, tradingDir) ||
		parent(name) == "workspaces/state" || IsWorkspace(name) ||
		slices.ContainsFunc([]string{".git", ".git/objects", ".alice", ".alice/issues"}, inWorkspace)
}

// isNeverEmpty reports whether an empty directory behind a link at that path is most likely a disk that is not mounted.
func isNeverEmpty(name string) bool {
	return oneOf(name, "data", "data/config", launcherDir) || parent(name) == tradingDir || IsWorkspace(name)
}

// StaysInside reports whether the target of the link at a path stays in the home. It allows ".." only at the start
// of a target, where it climbs real directories. After a name it could climb from wherever another link had led.
func StaysInside(link, target string) bool {
	if target == "" || path.IsAbs(target) {
		return false
	}
	room := strings.Count(link, "/")
	for part := range strings.SplitSeq(target, "/") {
		switch part {
		case "", ".":
		case "..":
			room--
			if room < 0 {
				return false
			}
		default:
			room = 0
		}
	}
	return true
}

// IsLock reports whether an entry belongs to a process that is working in the home, and would only obstruct a copy.
func IsLock(item Item) bool {
	name := path.Base(item.Path)
	if oneOf(parent(item.Path), "state", "data/state", "workspaces/state") {
		// Whole words, since release.json and clock.json are no locks.
		return slices.ContainsFunc(strings.Split(name, "."), func(part string) bool {
			return oneOf(part[strings.LastIndexAny(part, "-_")+1:], "lock", "lease")
		})
	}
	return item.InGit != "" && (strings.HasSuffix(name, ".lock") || item.InGit == "gc.pid" ||
		(below(item.InGit, "objects") && isUnfinishedObject(name)))
}

func isUnfinishedObject(name string) bool {
	return strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-") || strings.HasPrefix(name, "incoming-")
}

// isGitDir knows a git directory by what is in it, since that of a submodule or a bare repository has any name.
func isGitDir(name string, has func(child string) bool) bool {
	return path.Base(name) == ".git" || (has("HEAD") && ((has("objects") && has("refs")) || (has("commondir") && has("gitdir"))))
}

// lastRank is the highest that an order gives.
const lastRank = 2

// order ranks the lower-case names in a directory, so that what refers is read before what is referred to.
// It is nil for a directory that has no such order.
func (d *directory) order() func(name string) int {
	first := func(names ...string) func(string) int { return ranking(names, nil) }
	last := func(names ...string) func(string) int { return ranking(nil, names) }
	switch {
	case d.isGit:
		return rankInGitDir
	case d.InGit == "objects": // git makes a pack before it deletes the loose objects
		return ranking([]string{"info"}, []string{"pack"})
	case d.Path == ".":
		return last(keyFile)
	case d.Path == launcherDir:
		return first("workspaces.json", "state")
	case d.Path == "workspaces/state":
		return last("resume-identities.json")
	case below(d.Path, tradingDir) && path.Base(d.Path) == "snapshots":
		return first("index.json")
	case d.has(".git"): // files that are older than their last commit would look like its reversal
		return first(".git")
	default:
		return nil
	}
}

func ranking(first, last []string) func(string) int {
	return func(name string) int {
		switch {
		case slices.Contains(first, name):
			return 0
		case slices.Contains(last, name):
			return lastRank
		default:
			return 1
		}
	}
}

// rankInGitDir puts loose refs before packed-refs, which git writes before it deletes them, and all refs before the objects.
func rankInGitDir(name string) int {
	switch {
	case name == "packed-refs", strings.HasPrefix(name, "sharedindex."):
		return 1
	case oneOf(name, "objects", "modules", "lfs"):
		return lastRank
	default:
		return 0
	}
}

// movesBetween lists the subdirectories that things are moved into or out of. If the names in them
// change while the directory is read, something may have been missed on both sides of its move.
func (d *directory) movesBetween() []string {
	switch {
	case d.isGit:
		return []string{"objects/pack", "objects/info/commit-graphs", "reftable"}
	case d.Path == launcherDir:
		return []string{"workspaces", "departed-workspaces"}
	default:
		return nil
	}
}

// style is how a file is written, which decides how it must be read.
type style int

const (
	// anyStyle may be written in any way, so the file must have been left alone for a moment.
	anyStyle style = iota
	// renamed files appear whole.
	renamed
	// appended files only grow, and lines are those that hold JSON Lines.
	appended
	lines
	// document is JSON that may be rewritten in place. That of OpenAlice is checked however old it is.
	document
	ownDocument
	// vital files fail the pass unless they are whole.
	vital
)

func styleOf(item Item) style {
	dir, extension := parent(item.Path), path.Ext(item.Path)
	switch {
	case isVital(item):
		return vital
	case item.InGit != "":
		return renamed
	case extension == ".jsonl" || extension == ".ndjson":
		return lines
	case extension == ".log":
		return appended
	case extension != ".json":
		return anyStyle
	case oneOf(dir, ".", "data", "data/config", launcherDir, "workspaces/state") || below(dir, tradingDir):
		return ownDocument
	default:
		return document
	}
}

// databaseOf is the SQLite database that a journal of that name belongs to, or "".
func databaseOf(name string) string {
	for _, suffix := range []string{"-wal", "-journal"} {
		if database, found := strings.CutSuffix(name, suffix); found {
			return database
		}
	}
	return ""
}

package transfer

import (
	"path"
	"strings"

	"alicectl/agent/desired"
	"alicectl/agent/snapshot"
)

// reason is why a path is excluded, or "" if it is copied.
type reason string

const (
	machineLocal     reason = "machine-local"
	runtimeState     reason = "runtime-state"
	sessionPlane     reason = "session-plane"
	credentialPlane  reason = "credential-plane"
	untrackedDossier reason = "untracked-session-dossier"
	gitIgnored       reason = "git-ignored"
	replaceable      reason = "replaceable"
	specialFile      reason = "special-file"
	byPattern        reason = "excluded"
)

// Paths in a home.
const (
	launcherDir      = "workspaces"
	registryFile     = "workspaces/workspaces.json"
	catalogFile      = "workspaces/state/workspace-catalog.json"
	vaultFile        = "data/config/ai-provider-manager.json"
	marketFile       = "data/config/market-data.json"
	accountsFile     = "data/config/accounts.json"
	connectorsFile   = "data/config/connectors.json"
	providerKeysFile = "provider-keys.json"
	brokerPacksDir   = "runtime/broker-packs"
	sourcesDir       = "sources"
)

// named reports whether name is one of the space-separated names. One that ends
// in * stands for a file's family: the file, its backups and its temporary copies.
func named(name, names string) bool {
	for wanted := range strings.SplitSeq(names, " ") {
		file, family := strings.CutSuffix(wanted, "*")
		if name == file || (family && isCopy(name, file)) {
			return true
		}
	}
	return false
}

func isCopy(name, file string) bool {
	extends := func(name, stem string) bool {
		rest, found := strings.CutPrefix(name, stem)
		return found && strings.HasPrefix(rest, ".")
	}
	return extends(name, file) || extends(name, "."+strings.TrimSuffix(file, ".json"))
}

// rulePath is a path as the rules look at it. They see a directory before its content, and never look inside an excluded one.
type rulePath struct {
	dir, name string
	// parent is the last part of dir.
	parent string
}

func rulePathOf(item snapshot.Item) rulePath {
	dir := path.Dir(item.Path)
	return rulePath{dir: dir, name: path.Base(item.Path), parent: path.Base(dir)}
}

func (p rulePath) at(dir, names string) bool { return p.dir == dir && named(p.name, names) }

func (p rulePath) inLauncher() bool {
	return p.dir == launcherDir || strings.HasPrefix(p.dir, launcherDir+"/")
}

// under matches at any depth of the launcher root.
func (p rulePath) under(parents, names string) bool {
	return p.inLauncher() && named(p.parent, parents) && named(p.name, names)
}

// transferExclusion is why a path does not travel, whatever git says of it.
func (p rulePath) transferExclusion(withoutCredentials bool) reason {
	switch {
	case p.isMachineLocal():
		return machineLocal
	case p.isRuntimeState():
		return runtimeState
	case p.isSessionState():
		return sessionPlane
	case p.isOwnCredential(), withoutCredentials && p.isAgentCredential():
		return credentialPlane
	default:
		return ""
	}
}

func (p rulePath) isMachineLocal() bool {
	return p.at(".", "demo-text-backups sealing.key* .cli-install.lock* .cli-update-check.json* "+receiptName+"*") ||
		p.at(".", desired.RoleFile+"*") || p.at("data/config", "ports.json* auth.json*") ||
		(p.dir == launcherDir && isCopy(p.name, "workspaces.json")) ||
		(p.dir == "workspaces/state" && isCopy(p.name, "workspace-catalog.json")) ||
		(p.inLauncher() && p.name == ".pi-agent") ||
		p.under(".codex", "installation_id models_cache.json version.json")
}

func (p rulePath) isRuntimeState() bool {
	return p.at(".", "state runtime logs") || p.dir == runtimeDir || p.at("data", "logs control") ||
		p.at("workspaces/state", "runtime-readiness alicectl-staging")
}

func (p rulePath) isSessionState() bool {
	codexDatabase := p.parent == ".codex" && p.inLauncher() && strings.Contains(p.name, ".sqlite") &&
		(strings.HasPrefix(p.name, "state_") || strings.HasPrefix(p.name, "logs_"))
	return codexDatabase || p.at("data", "sessions tool-calls") || p.at("data/config", "sessions.json*") ||
		p.at("workspaces/state",
			"sessions resume-identities.json headless-tasks.json headless-logs "+
				"agent-conversations.jsonl agent-runtime.jsonl scrollback workspace-manager-sessions") ||
		p.under(".codex", "sessions history.jsonl* session_index.jsonl* log cache tmp .tmp shell_snapshots") ||
		p.under(".claude", "projects session-env debug todos history.jsonl*")
}

// isOwnCredential finds OpenAlice's files of credentials, which a transfer seals anew, and their copies, which it cannot.
func (p rulePath) isOwnCredential() bool {
	return p.at("data", "_backup") || p.at(".", "provider-keys.json*") || p.at("data/config", "accounts.json* connectors.json*") ||
		(p.dir == "data/config" && (isCopy(p.name, "ai-provider-manager.json") || isCopy(p.name, "market-data.json")))
}

// isAgentCredential finds the settings of agent CLIs in which OpenAlice puts keys.
func (p rulePath) isAgentCredential() bool {
	besideWorkspace := snapshot.IsWorkspace(p.dir) || named(p.dir, "workspaces workspaces/workspaces workspaces/departed-workspaces")
	return p.under(".claude", "settings.local.json* .credentials.json*") ||
		p.under(".codex", "auth.json* env.json* config.toml* openalice-home") ||
		p.under(".pi", "settings.json*") || (strings.HasSuffix(p.dir, "/.pi/extensions") && p.name == "openalice-provider.ts") ||
		p.under(".claude .codex .opencode .pi", "openalice-provider.json*") ||
		(besideWorkspace && named(p.name, "opencode.json* tui.json*"))
}

// backupExclusion is why a path is not backed up.
func (p rulePath) backupExclusion(withoutCredentials bool) reason {
	switch {
	case p.at(".", ".cli-install.lock* "+receiptName+"*"):
		return runtimeState
	case p.at(".", ".cli-update-check.json*"), p.at("runtime", "broker-packs"):
		return replaceable
	case !withoutCredentials:
		return ""
	case p.isOwnCredential(), p.isAgentCredential(), p.at("data/config", "auth.json* sessions.json*"), p.at("state", "cli-endpoint.json*"):
		return credentialPlane
	default:
		return ""
	}
}

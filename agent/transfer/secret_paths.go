package transfer

import (
	"path"
	"slices"
	"strings"
)

// These rules say where secrets are kept besides OpenAlice's own files of
// credentials. They apply only to a copy that is made without credentials.

// agentDirs are where agent CLIs keep their settings and logins.
const agentDirs = ".claude .codex .opencode .pi .gemini .cursor .grok .qwen"

// inAgentDir also matches Pi's agent directory, which is one level down.
func (p rulePath) inAgentDir() bool {
	return named(p.parent, agentDirs) || strings.HasSuffix(p.dir, ".pi/agent")
}

// holdsSecrets reports whether a file or a directory is left out whole.
func (p rulePath) holdsSecrets() bool {
	isSwitchedOff := strings.Contains(p.name, offMark) && p.parent != "hooks" // no rule would mask it under that name
	return isSwitchedOff || p.isLog() || p.isCopyOfConfig() || p.isAgentLogin() || p.isToolLogin() || named(p.name, "sealing.key* provider-keys.json*")
}

// isLog finds the Runtime's logs, which have the admin token and whatever a program printed.
func (p rulePath) isLog() bool {
	isLogName := strings.HasSuffix(p.name, ".log") || strings.Contains(p.name, ".log.")
	return p.at(".", "logs") || p.at("data", "logs") || p.at("workspaces/state", "scrollback") ||
		named(p.name, "server.log*") || (isLogName && !p.inLauncher())
}

// isCopyOfConfig finds what OpenAlice, an editor or the user has left beside the configuration, and no rule could mask.
func (p rulePath) isCopyOfConfig() bool {
	if p.dir == "data" {
		return p.name != "config" && strings.HasPrefix(p.name, "config")
	}
	return p.dir == "data/config" && (path.Ext(p.name) != ".json" || p.name == "api-keys.json")
}

func (p rulePath) isAgentLogin() bool {
	if named(p.name,
		".credentials.json* .claude.json* settings.local.json* openalice-provider.json* opencode.json* opencode.jsonc* .pi-agent") {
		return true
	}
	// A snapshot of a shell has its variables.
	const files = "auth.json* env.json* oauth_creds.json* mcp-auth.json* config.toml* openalice-home " +
		"log debug session-env shell_snapshots shell-snapshots"
	isDebugDatabase := p.parent == ".codex" && strings.HasPrefix(p.name, "logs_")
	return isDebugDatabase || (p.inAgentDir() && named(p.name, files))
}

func (p rulePath) isToolLogin() bool {
	const anywhere = ".ssh .gnupg .aws .kube .netrc* .git-credentials* .npmrc .pypirc .pgpass .direnv id_rsa id_ecdsa id_ed25519"
	return named(p.name, anywhere) || named(p.parent+"/"+p.name, ".docker/config.json gh/hosts.yml .streamlit/secrets.toml")
}

// isEnvFile goes by the name alone: a directory called .env is a Python environment.
func (p rulePath) isEnvFile() bool {
	parts := strings.Split(strings.TrimSuffix(p.name, "~"), ".")
	isSample := slices.ContainsFunc(parts, func(part string) bool { return named(part, "example sample template dist") })
	isEnv := named(strings.TrimSuffix(p.name, "~"), ".env* .envrc* .dev.vars*") || path.Ext(p.name) == ".env" ||
		strings.HasPrefix(p.name, ".env-") || strings.HasPrefix(p.name, ".env_") || named(p.name, "..env.swp")
	return isEnv && !isSample
}

// mayBePrivateKey leaves the content to decide, since a .pem file may be a list of public certificates.
func (p rulePath) mayBePrivateKey() bool { return named(path.Ext(p.name), ".pem .key .p8") }

// isSettingsDocument finds JSON that is needed, and may have secrets among its members.
func (p rulePath) isSettingsDocument() bool {
	if path.Ext(p.name) != ".json" {
		return false
	}
	return p.dir == "data/config" || p.inAgentDir() || named(p.name, ".mcp.json mcp.json")
}

// isGitConfig takes a path inside a repository's git directory, or "", as do the functions after it.
func isGitConfig(inside string) bool { return named(inside, "config config.worktree") }

func isGitSecret(inside string) bool {
	return inside != "" && !isGitConfig(inside) && named(inside, "credentials* config* config~")
}

// isNamedByBranch finds the paths whose names say nothing of what they hold.
func isNamedByBranch(inside string) bool {
	return strings.HasPrefix(inside, "refs/") || strings.HasPrefix(inside, "logs/")
}

// isGitRecord finds where git notes the URLs that it was given.
func isGitRecord(inside string) bool {
	return inside == "FETCH_HEAD" || strings.HasPrefix(inside, "logs/")
}

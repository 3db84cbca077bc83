package transfer

import (
	"context"
	"encoding/json"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"alicectl/agent/api"
	"alicectl/agent/logs"
	"alicectl/agent/snapshot"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// This file finds what in a home makes a machine run a program. The source lists it for the plan. The
// destination looks for itself, with the same rules, so a source gains nothing by leaving something out.

const (
	// offMark is in the name of a file that has been switched off.
	offMark = ".alicectl-off"
	// maxShown bounds a value in a Runnable.
	maxShown = 1000
)

// shown is a value as a plan may show it.
func shown(value string) string {
	masked, _ := maskURLs([]byte(value))
	value = strings.ToValidUTF8(logs.Secrets{}.Mask(string(masked)), "?")
	if len(value) > maxShown {
		return strings.ToValidUTF8(value[:maxShown], "") + "... (and more)"
	}
	return value
}

// folded is a path as the most forgiving disk would match it.
func folded(name string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
}

// fileRole is the way in which a file could run a program.
type fileRole int

const (
	runsNothing fileRole = iota
	// hookFile, hooksLink and configFile count only in a git directory.
	hookFile
	hooksLink
	configFile
	// agentProgram is loaded by an agent CLI, and agentServers may name programs for one to start.
	agentProgram
	agentServers
	// agentSettings may name programs beside rules that must stay in force.
	agentSettings
)

func roleOf(entry api.Entry) fileRole {
	if entry.Kind == api.KindDirectory {
		return runsNothing
	}
	dir, base := path.Split("/" + folded(entry.Path))
	isLink := entry.Kind == api.KindSymlink
	switch ofAgent := agentRoleOf(dir, base, isLink); {
	case strings.HasSuffix(strings.TrimRight(base, ".0123456789"), offMark):
		return runsNothing
	case ofAgent != runsNothing:
		return ofAgent
	case isGitConfig(base):
		return configFile
	case isLink && base == "hooks":
		return hooksLink
	case strings.HasSuffix(dir, "/hooks/") && path.Ext(base) != ".sample" && (isLink || entry.Mode&0o111 != 0):
		return hookFile
	default:
		return runsNothing
	}
}

// agentRoleOf takes a directory that begins and ends with a slash.
func agentRoleOf(dir, base string, isLink bool) fileRole {
	if named(base, ".mcp.json opencode.json opencode.jsonc") {
		return agentServers
	}
	if !strings.Contains(dir, "/.") && base != "" && base[0] != '.' {
		return runsNothing
	}
	for _, programs := range []string{"/.pi/extensions/", "/.opencode/plugin/", "/.opencode/plugins/", "/.opencode/tool/", "/.opencode/tools/"} {
		if strings.Contains(dir+base+"/", programs) {
			return agentProgram
		}
	}
	switch inAgentDir := named(path.Base(dir), agentDirs); {
	case isLink && named(base, agentDirs):
		return agentProgram
	case strings.Contains(dir, "/.codex/") && base == "config.toml", inAgentDir && named(base, "mcp.json hooks.json"):
		return agentServers
	case inAgentDir && named(base, "settings.json settings.local.json"):
		return agentSettings
	default:
		return runsNothing
	}
}

// mayRun goes by the entry alone.
func mayRun(entry api.Entry) bool { return roleOf(entry) != runsNothing }

// isGitDirectory is true of all that git would take for one, or for the common directory of a worktree.
func isGitDirectory(dir string) bool {
	has := func(name string) bool { return file.MayExist(filepath.Join(dir, name)) }
	return folded(filepath.Base(dir)) == ".git" || has("commondir") || (has("objects") && has("refs"))
}

// runnableFile is a file with something in it that runs.
type runnableFile struct {
	name  string
	found []api.Runnable
	// without is the content that has none of those, or nil if the file is switched off whole.
	without []byte
}

// runnableFinder looks in files for what runs, and is not trusted.
type runnableFinder struct {
	// source runs git.
	source Source
	// homes are the paths by which values may name the home.
	homes  []string
	trusts func(api.Runnable) bool
}

func (f runnableFinder) inspect(ctx context.Context, entry api.Entry, diskPath string) (runnableFile, error) {
	role, gitDir := roleOf(entry), filepath.Dir(diskPath)
	kind := api.AgentSetting
	switch role {
	case runsNothing:
		return runnableFile{}, nil
	case hookFile:
		kind, gitDir = api.GitHook, filepath.Dir(gitDir)
	case hooksLink:
		kind = api.GitHook
	case configFile:
		kind = api.GitSetting
	}
	if kind != api.AgentSetting && !isGitDirectory(gitDir) {
		return runnableFile{}, nil
	}
	result := runnableFile{name: entry.Path}
	whole := api.Runnable{Kind: kind, Path: strings.ToValidUTF8(entry.Path, "?")}
	switch {
	case entry.Kind == api.KindSymlink || kind == api.GitHook || role == agentProgram:
	case role == configFile:
		return f.inspectGitConfig(ctx, result, whole, diskPath)
	default:
		content, err := file.Read(diskPath, snapshot.MaxEdited)
		if tree, invalid := jsontree.Parse(content); err == nil && invalid == nil && role == agentSettings && tree.IsObject() {
			return f.inspectAgentSettings(result, whole, tree)
		}
		// An escape could spell any of these words.
		if err == nil && !regexp.MustCompile(`(?i)command|plugin|notify|helper|\\[ux]`).Match(content) {
			return result, nil
		}
	}
	f.add(&result, whole)
	return result, nil
}

// add reports whether what was found must be switched off.
func (f runnableFinder) add(to *runnableFile, found api.Runnable) bool {
	if f.trusts != nil && f.trusts(found) {
		return false
	}
	to.found = append(to.found, found)
	return true
}

// portable spells the home in one way, so that a value is the same on both machines.
func (f runnableFinder) portable(value string) string {
	for _, home := range slices.SortedFunc(slices.Values(f.homes), func(a, b string) int { return len(b) - len(a) }) {
		if path.IsAbs(home) {
			value = strings.ReplaceAll(value, home+"/", "$OPENALICE_HOME/")
		}
	}
	return value
}

func (f runnableFinder) inspectGitConfig(ctx context.Context, result runnableFile, found api.Runnable, diskPath string) (runnableFile, error) {
	settings, err := f.source.readGitConfig(ctx, diskPath)
	harmless := slices.DeleteFunc(settings, func(s setting) bool {
		found.Name, found.Value = shown(s.key()), shown(f.portable(s.value))
		return !s.isHarmless() && !f.isOwnWorktree(s, result.name) && f.add(&result, found)
	})
	result.without = append([]byte{}, formatGitConfig(harmless)...)
	return result, err
}

// isOwnWorktree is true of the setting by which a submodule finds its files in the home.
func (f runnableFinder) isOwnWorktree(s setting, config string) bool {
	if s.key() != "core.worktree" {
		return false
	}
	if inside, inHome := strings.CutPrefix(f.portable(s.value), "$OPENALICE_HOME/"); inHome && path.IsAbs(s.value) {
		return snapshot.StaysInside("", inside)
	}
	return snapshot.StaysInside(config, s.value) && !strings.HasPrefix(s.value, "~")
}

func (f runnableFinder) inspectAgentSettings(result runnableFile, found api.Runnable, tree *jsontree.Node) (_ runnableFile, err error) {
	const members = "hooks mcpServers statusLine fileSuggestion apiKeyHelper otelHeadersHelper awsAuthRefresh awsCredentialExport " +
		"enabledPlugins packages extensions shellPath shellCommandPrefix"
	for name := range strings.SplitSeq(members, " ") {
		found.Name = name
		if tree.Get(name) != nil && f.add(&result, found) {
			tree.Remove(name)
		}
	}
	// OpenAlice gives an agent its keys in variables, and any other could load a program into it.
	var variables map[string]json.RawMessage
	if env := tree.Get("env"); env != nil && json.Unmarshal(env.JSON(), &variables) == nil {
		for name := range variables {
			found.Name = shown(envPrefix + name)
			if !strings.HasPrefix(name, "ANTHROPIC_") && f.add(&result, found) {
				env.Remove(name)
			}
		}
	}
	slices.SortFunc(result.found, func(a, b api.Runnable) int { return strings.Compare(a.Name, b.Name) })
	result.without, err = jsontree.Indent(tree.JSON())
	return result, err
}

func (s setting) key() string {
	if s.subsection == "" {
		return s.section + "." + s.name
	}
	return s.section + "." + s.subsection + "." + s.name
}

// isHarmless knows the settings that name no program and no other file of settings. Git gains new ones that do, so all others count.
func (s setting) isHarmless() bool {
	switch key := s.section + "." + s.name; {
	case named(key, "remote.url remote.pushurl submodule.url branch.remote branch.pushremote remote.pushdefault"):
		helper, _, usesHelper := strings.Cut(s.value, "::")
		return !usesHelper || strings.ContainsAny(helper, "/[")
	case key == "submodule.update":
		return !strings.HasPrefix(s.value, "!")
	case s.section == "core":
		return named(s.name, "repositoryformatversion bare filemode logallrefupdates ignorecase precomposeunicode symlinks autocrlf eol "+
			"safecrlf quotepath abbrev compression sparsecheckout sparsecheckoutcone untrackedcache whitespace excludesfile commitgraph") ||
			(s.name == "fsmonitor" && named(s.value, "true false"))
	default:
		return named(s.section, "user author committer branch extensions color advice status log i18n index pack feature fetch push pull "+
			"rebase commit tag rerere blame grep column http") ||
			named(key, "remote.fetch remote.push remote.mirror remote.tagopt remote.prune remote.promisor remote.partialclonefilter "+
				"remote.gh-resolved submodule.active submodule.branch submodule.ignore submodule.recurse init.defaultbranch gc.auto "+
				"maintenance.auto merge.ff merge.conflictstyle diff.algorithm diff.renames lfs.repositoryformatversion lfs.access lfs.url")
	}
}

package transfer

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// maxGitOutput bounds one listing.
const maxGitOutput = 64 << 20

// git returns the NUL-separated items that git prints. It runs without the
// user's configuration and variables, and writes nothing.
func (s Source) git(ctx context.Context, dir string, args ...string) ([]string, error) {
	programs := s.Environ.Programs("git")
	if len(programs) == 0 {
		return nil, fault.Errorf(api.CodeGit, "%s is a git repository, and git is not on the PATH", dir).
			WithHint("install git on that machine")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := exec.CommandContext(ctx, programs[0],
		append([]string{"-c", "core.fsmonitor=false", "-c", "core.excludesFile=/dev/null", "--no-optional-locks"}, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.WaitDelay, cmd.Stderr = dir, time.Second, &stderr
	cmd.Env = append(slices.DeleteFunc(slices.Clone(s.Environ), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") }),
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_NO_LAZY_FETCH=1", "GIT_CEILING_DIRECTORIES="+filepath.Dir(dir))
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	out, err := io.ReadAll(io.LimitReader(pipe, maxGitOutput+1))
	if len(out) > maxGitOutput {
		cancel()
		err = fmt.Errorf("its output is over %d MiB", maxGitOutput>>20)
	}
	waitErr := cmd.Wait()
	if err = cmp.Or(err, waitErr); err != nil {
		return nil, fault.Errorf(api.CodeGit, "git %s failed in %s: %s", args[0], dir,
			cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), nil
}

// checkout is what git says of a Workspace, by paths relative to it.
type checkout struct {
	root string
	// tracked has the directories above tracked files too.
	tracked, ignored map[string]bool
}

// readCheckout lists the ignored files rather than the wanted ones, so that a name which git spells differently is still copied.
func (s Source) readCheckout(ctx context.Context, c *checkout, dir string) error {
	tracked, err := s.git(ctx, dir, "ls-files", "-z", "--cached")
	if err != nil {
		return err
	}
	ignored, err := s.git(ctx, dir, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	c.tracked, c.ignored = map[string]bool{}, map[string]bool{}
	for _, name := range tracked {
		for ; name != "." && name != "/" && !c.tracked[name]; name = path.Dir(name) {
			c.tracked[name] = true
		}
	}
	for _, name := range ignored {
		c.ignored[strings.TrimSuffix(name, "/")] = true
	}
	return err
}

// exclusionReason is why a path in the Workspace does not travel without credentials.
func (c *checkout) exclusionReason(name string) reason {
	name = name[len(c.root)+1:]
	top, rest, _ := strings.Cut(name, "/")
	skills := top != ".opencode" && (rest == "skills" || strings.HasPrefix(rest, "skills/"))
	switch {
	case c.tracked[name], name == ".alice", strings.HasPrefix(name+"/", ".alice/template-upgrade/"): // OpenAlice's own baseline
		return ""
	case strings.HasPrefix(name, ".alice/sessions/"):
		return untrackedDossier
	case rest != "" && !skills && named(top, ".claude .codex .opencode .pi"):
		return machineLocal
	case c.ignored[name], top == ".alice" && c.ignored[top]:
		return gitIgnored
	default:
		return ""
	}
}

// setting is one line of a repository's configuration.
type setting struct{ section, subsection, name, value string }

func (s Source) readGitConfig(ctx context.Context, file string) ([]setting, error) {
	items, err := s.git(ctx, "/", "config", "--file", file, "--no-includes", "--list", "-z")
	settings := make([]setting, len(items))
	for i, item := range items {
		key, value, hasValue := strings.Cut(item, "\n")
		if !hasValue {
			value = "true"
		}
		section, rest, _ := strings.Cut(key, ".")
		dot := strings.LastIndexByte(rest, '.')
		settings[i] = setting{section, rest[:max(dot, 0)], rest[dot+1:], value}
	}
	return settings, err
}

// portableConfig keeps the format, remotes, submodules, branches and author. The rest may hold secrets, or name programs to run.
func portableConfig(settings []setting) []byte {
	var kept []setting
	for _, s := range settings {
		switch key := s.section + "." + s.name; {
		case named(key, "remote.url remote.pushurl branch.remote submodule.url"):
			s.value = withoutCredentials(s.value)
		case named(key, "core.worktree submodule.active submodule.branch remote.promisor remote.partialclonefilter"):
		case s.section == "extensions", named(key,
			"core.repositoryformatversion core.bare core.filemode core.logallrefupdates core.sparsecheckout "+
				"core.sparsecheckoutcone remote.fetch remote.push remote.mirror branch.merge user.name user.email"):
		default:
			continue
		}
		s.subsection = withoutCredentials(s.subsection)
		kept = append(kept, s)
	}
	return formatGitConfig(kept)
}

func formatGitConfig(settings []setting) []byte {
	var out bytes.Buffer
	var last string
	for _, s := range settings {
		heading := s.section
		if s.subsection != "" {
			heading += " " + gitQuote(s.subsection)
		}
		if heading != last {
			fmt.Fprintf(&out, "[%s]\n", heading)
		}
		last = heading
		fmt.Fprintf(&out, "\t%s = %s\n", s.name, gitQuote(s.value))
	}
	return out.Bytes()
}

func gitQuote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}

// withoutCredentials takes the user, password and query out of a URL. An SSH user is no secret, and is needed.
func withoutCredentials(url string) string {
	scheme, rest, found := strings.Cut(url, "://")
	if !found {
		return url
	}
	// A password may hold a bare slash, so all before the last @ goes unless it reads as a host and a path.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		authority, _, _ := strings.Cut(rest, "/")
		user, port, _ := strings.Cut(authority, ":")
		if strings.Contains(authority, "@") {
			at = strings.LastIndexByte(authority, '@')
			user, _, _ = strings.Cut(authority[:at], ":")
		}
		switch isHost := at > len(authority) && strings.Trim(port, "0123456789") == ""; {
		case isHost:
		case strings.Contains(scheme, "ssh"):
			rest = user + rest[at:]
		default:
			rest = rest[at+1:]
		}
	}
	rest, _, _ = strings.Cut(rest, "?")
	return scheme + "://" + rest
}

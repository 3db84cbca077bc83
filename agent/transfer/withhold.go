package transfer

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/agent/snapshot"
	"alicectl/registry/file"
)

// maxWithheld bounds each list of an api.Withheld, and the notes of a scan.
const maxWithheld = 1000

// withholding is what a walk without credentials keeps track of.
type withholding struct {
	report api.Withheld
	// linked are the real paths of secrets that were found by way of a link.
	linked map[string]bool
	// worktrees give the real paths of repositories, by their names in the home.
	worktrees map[string]string
}

func newWithholding(linked map[string]bool) withholding {
	return withholding{linked: linked, worktrees: map[string]string{}}
}

// notice is told of every entry, before the rules decide on it.
func (w *withholding) notice(item snapshot.Item) {
	if item.Brought { // if the link leads to elsewhere in the home, the rules would not know the secrets there
		w.linked[item.DiskPath] = true
	} else if path.Base(item.Path) == ".git" {
		w.worktrees[path.Dir(item.Path)] = filepath.Dir(item.DiskPath)
	}
}

// nearest finds the closest of dirs above name. It returns that one's real path and the rest of name, or "" for both.
func nearest(dirs map[string]string, name string) (dir, inside string) {
	for above := name; above != "."; {
		above = path.Dir(above)
		if dir = dirs[above]; dir != "" {
			inside, _ = filepath.Rel(above, name) // both are relative to the home
			return dir, inside
		}
	}
	return "", ""
}

// isSecret reports whether a path is left out of a copy without credentials.
func (w *withholding) isSecret(item snapshot.Item) bool {
	fullPath := item.DiskPath
	switch p := rulePathOf(item); {
	case w.linked[fullPath] && !item.Brought && !snapshot.HoldsState(item.Path) && !snapshot.IsWorkspace(item.Path):
		return true
	case maskOf(item) != nil && (item.Kind == api.KindSymlink || item.Size > snapshot.MaxEdited):
		return true // what a link leads to would travel under another name, unmasked
	case isNamedByBranch(item.InGit):
		return false
	case p.holdsSecrets(), isGitSecret(item.InGit):
		return true
	case p.isEnvFile():
		info, err := os.Stat(fullPath)
		return err != nil || !info.IsDir()
	case p.mayBePrivateKey():
		content, _ := file.Read(fullPath, home.MaxConfigSize) // what cannot be read as a small file is no key
		return bytes.Contains(content, []byte("PRIVATE KEY-----"))
	default:
		return false
	}
}

// maskOf is what takes the secrets out of a file that is needed all the same, or nil.
func maskOf(item snapshot.Item) snapshot.Editor {
	switch p := rulePathOf(item); {
	case isGitRecord(item.InGit), p.name == ".gitmodules", p.name == ".lfsconfig":
		return maskURLs
	case isNamedByBranch(item.InGit):
		return nil
	case p.at("data/config", "crypto.json securities.json"):
		return maskLegacyBroker
	case p.isSettingsDocument():
		return maskJSON
	default:
		return nil
	}
}

// noteLeftOut reports a secret that stays, and marks what it leads to if it is a link.
func (w *withholding) noteLeftOut(name, fullPath string) {
	w.report.LeftOut = addOnce(w.report.LeftOut, name)
	if target, err := filepath.EvalSymlinks(fullPath); err == nil && target != fullPath {
		w.linked[target] = true
	}
}

// findInHistory reports the secrets that a repository has, or has had. Taking one from there would change every later commit.
func (w *walker) findInHistory(ctx context.Context) {
	// Both are keyed by the real path of a worktree.
	names, pathspecs := map[string][]string{}, map[string][]string{}
	for _, name := range slices.Concat(w.report.LeftOut, w.report.Masked) {
		if worktree, inside := nearest(w.worktrees, name); worktree != "" && !strings.HasPrefix(inside, ".git/") {
			names[worktree] = append(names[worktree], name)
			pathspecs[worktree] = append(pathspecs[worktree], ":(literal)"+inside)
		}
	}
	for worktree := range names {
		held := w.source.everAdded(ctx, worktree, pathspecs[worktree])
		for _, name := range names[worktree] {
			_, inside := nearest(w.worktrees, name)
			if slices.ContainsFunc(held, func(fullPath string) bool {
				return fullPath == inside || strings.HasPrefix(fullPath, inside+"/")
			}) {
				w.report.InGitHistory = append(w.report.InGitHistory, name)
			}
		}
	}
	slices.Sort(w.report.InGitHistory)
}

// everAdded lists the matching files that are staged, or in any commit. It lists
// none if git fails, since the user is told in any case that history is not cleared.
func (s Source) everAdded(ctx context.Context, worktree string, pathspecs []string) []string {
	staged, _ := s.git(ctx, worktree, append([]string{"ls-files", "-z", "--cached", "--"}, pathspecs...)...)
	log := strings.Fields("log -z --all --reflog --full-history --root --no-show-signature --no-follow --no-renames --format= --name-only --")
	committed, _ := s.git(ctx, worktree, append(log, pathspecs...)...)
	return append(staged, committed...)
}

func addOnce(names []string, name string) []string {
	if len(names) == maxWithheld || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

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
	"alicectl/registry/file"
)

const (
	// maxWithheld bounds each list of an api.Withheld.
	maxWithheld = 1000
	// maxMaskedSize is the largest file that is masked. A larger one is left out.
	maxMaskedSize = 16 << 20
)

// withholding is what a walk without credentials keeps track of.
type withholding struct {
	report api.Withheld
	// linked are the real paths of secrets that were found by way of a link.
	linked map[string]bool
	// gitDirs and worktrees give the real paths of repositories, by their names in the home.
	gitDirs, worktrees map[string]string
}

func newWithholding(linked map[string]bool) withholding {
	return withholding{linked: linked, gitDirs: map[string]string{}, worktrees: map[string]string{}}
}

// noteRepository knows a git directory by what is in it, since that of a submodule or a bare repository has any name.
func (w *withholding) noteRepository(name, dir string, children []string) {
	has := func(child string) bool { return slices.Contains(children, child) }
	if has("HEAD") && (has("objects") || has("commondir")) {
		w.gitDirs[name] = dir
	}
	if has(".git") {
		w.worktrees[name] = dir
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
func (w *withholding) isSecret(name, fullPath string) bool {
	if w.linked[fullPath] && !holdsState(name) {
		return true
	}
	_, inGit := nearest(w.gitDirs, name)
	switch p := rulePathOf(name); {
	case isNamedByBranch(inGit):
		return false
	case p.holdsSecrets(), isGitSecret(inGit):
		return true
	case p.isEnvFile():
		info, err := os.Stat(fullPath)
		return err != nil || !info.IsDir()
	case p.mayBePrivateKey():
		content, _ := file.Read(fullPath, home.MaxConfigSize) // what cannot be read as a small file is no key
		return bytes.Contains(content, []byte("PRIVATE KEY-----"))
	case w.maskOf(name) != nil && !slices.Contains(secretPaths(), name):
		// What a link leads to would travel under another name, unmasked.
		_, err := os.Readlink(fullPath)
		return err == nil
	default:
		return false
	}
}

// maskOf is what takes the secrets out of a file that is needed all the same, or nil.
func (w *withholding) maskOf(name string) func([]byte) ([]byte, error) {
	_, inside := nearest(w.gitDirs, name)
	switch p := rulePathOf(name); {
	case isGitRecord(inside), p.name == ".gitmodules", p.name == ".lfsconfig":
		return maskURLs
	case isNamedByBranch(inside):
		return nil
	case p.at("data/config", "crypto.json securities.json"):
		return maskLegacyBroker
	case p.isSettingsDocument():
		return maskJSON
	default:
		return nil
	}
}

// mask sets the masked content of a file, if that differs from the original. It fails if the file must be left out.
func (w *walker) mask(entry *api.Entry, from *fileSource) error {
	mask := w.maskOf(entry.Path)
	if mask == nil || slices.Contains(w.unreadable, entry.Path) {
		return nil
	}
	original, err := file.Read(from.file, maxMaskedSize)
	if err != nil {
		return err
	}
	content := from.content
	if content == nil {
		content = original
	}
	if content, err = mask(content); err != nil {
		return err
	}
	if from.content == nil && bytes.Equal(content, original) {
		return nil
	}
	if entry.Transform == "" {
		entry.Transform = "mask-secrets"
	}
	from.content = append([]byte{}, content...)
	w.report.Masked = addBounded(w.report.Masked, entry.Path)
	return nil
}

// noteLeftOut reports a secret that stays, and marks what it leads to if it is a link.
func (w *withholding) noteLeftOut(name, fullPath string) {
	w.report.LeftOut = addBounded(w.report.LeftOut, name)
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

func addBounded(names []string, name string) []string {
	if len(names) == maxWithheld {
		return names
	}
	return append(names, name)
}

package transfer

import (
	"path"
	"path/filepath"
	"strings"

	"alicectl/agent/api"
)

// relocation translates the paths that links and git's files hold, from the old home to a new one.
type relocation struct {
	// roots are where parts of the old home were on its disk. Of two for one path, the later is the more exact.
	roots []root
	home  string
}

type root struct{ name, disk string }

func newRelocation(contents api.Contents, home string) relocation {
	roots := []root{{".", contents.Source.Home}, {".", contents.RealHome}, {launcherDir, contents.LauncherRoot}}
	for _, brought := range contents.Brought.Paths {
		roots = append(roots, root{brought.Path, brought.Note})
	}
	r := relocation{home: home}
	for _, one := range roots {
		if path.IsAbs(one.disk) && filepath.IsLocal(one.name) {
			r.roots = append(r.roots, root{path.Clean(one.name), path.Clean(one.disk)})
		}
	}
	return r
}

// within is the rest of name below dir, which is "" for dir itself.
func within(name, dir string) (rest string, found bool) {
	if dir == "." {
		return name, true
	}
	return strings.CutPrefix(name+"/", dir+"/")
}

// oldPlace is where a path of the home was on its disk.
func (r relocation) oldPlace(name string) string {
	place, longest := name, 0
	for _, one := range r.roots {
		if rest, found := within(name, one.name); found && len(one.name) >= longest {
			place, longest = path.Join(one.disk, rest), len(one.name)
		}
	}
	return place
}

// nameOf is the path in the home of a place on the old disk, or "" if that was outside.
func (r relocation) nameOf(place string) (name string) {
	longest := 0
	for _, one := range r.roots {
		if rest, found := within(place, one.disk); found && len(one.disk) >= longest {
			name, longest = path.Join(one.name, rest), len(one.disk)
		}
	}
	return name
}

// follow is what a path that was written in dir must become, so as to lead to the same thing in the new home.
// One that led out of the home stays as it is.
func (r relocation) follow(dir, target string) (rewritten string, outside bool) {
	place, unchanged := path.Clean(target), ""
	if !path.IsAbs(target) {
		place, unchanged = path.Join(r.oldPlace(dir), target), path.Join(dir, target)
	}
	switch name := r.nameOf(place); {
	case filepath.IsLocal(unchanged) && (name == unchanged || r.oldPlace(unchanged) == place):
		return target, false
	case name == "":
		return target, true
	default:
		return path.Join(r.home, name), false
	}
}

// gitPointer is a kind of file in which git keeps paths.
type gitPointer int

const (
	noPointer gitPointer = iota
	// gitFile stands for .git in a worktree or a submodule, and commonDir leads from a worktree's git directory to its repository.
	gitFile
	commonDir
	// worktreeRecord leads from a repository to one of its worktrees.
	worktreeRecord
	alternates
	// gitConfig goes by the name alone, so the caller must know that the file is in a git directory.
	gitConfig
)

func gitPointerOf(name string) gitPointer {
	base, ofWorktree := path.Base(name), path.Base(path.Dir(path.Dir(name))) == "worktrees"
	switch {
	case base == ".git":
		return gitFile
	case base == "commondir" && ofWorktree:
		return commonDir
	case base == "gitdir" && ofWorktree:
		return worktreeRecord
	case strings.HasSuffix(name, "/objects/info/alternates"):
		return alternates
	case isGitConfig(base):
		return gitConfig
	default:
		return noPointer
	}
}

// dependence is a way in which a repository needs something outside the home.
type dependence struct {
	pointer    gitPointer
	repository string
	// how reads on from the repository's path.
	how string
}

// gitFile rewrites the paths in one of git's files, and lists those that lead out of the home.
func (r relocation) gitFile(name, content string) (rewritten string, outside []dependence) {
	pointer, dir := gitPointerOf(name), path.Dir(name)
	var after strings.Builder
	for line := range strings.Lines(content) {
		text, repository, how := strings.TrimRight(line, "\r\n"), dir, ""
		end := line[len(text):]
		switch target, isGitFile := strings.CutPrefix(text, "gitdir: "); {
		case text == "" || text[0] == '#':
		case pointer == gitFile && isGitFile:
			target, how = r.followFor("has its history in ", dir, target)
			text = "gitdir: " + target
		case pointer == commonDir:
			text, how = r.followFor("has its history in ", dir, text)
		case pointer == worktreeRecord:
			repository = path.Dir(path.Dir(dir))
			text, how = r.followFor("has a worktree at ", dir, text)
		case pointer == alternates:
			repository = path.Dir(path.Dir(dir))
			text, how = r.followFor("borrows objects from ", path.Dir(dir), text)
		case pointer == gitConfig:
			text, how = r.gitSetting(dir, text)
		}
		after.WriteString(text + end)
		if how != "" {
			outside = append(outside, dependence{pointer, strings.TrimSuffix(repository, "/.git"), strings.TrimSuffix(how, "/.git")})
		}
	}
	return after.String(), outside
}

// followFor is follow, which describes a path that leads outside with those words.
func (r relocation) followFor(words, dir, target string) (rewritten, how string) {
	rewritten, outside := r.follow(dir, target)
	if outside {
		return rewritten, words + target
	}
	return rewritten, ""
}

// gitSetting rewrites any value that is a path in the old home, such as that of a mirror which the copy must not push to.
func (r relocation) gitSetting(dir, line string) (rewritten, how string) {
	before, quoted, found := strings.Cut(line, "=")
	key := strings.ToLower(strings.TrimSpace(before))
	value := strings.NewReplacer(`\\`, `\`, `\"`, `"`, `"`, "").Replace(strings.TrimSpace(quoted))
	target := strings.TrimPrefix(value, "file://")
	if key == "promisor" && value == "true" {
		return line, "is a partial clone, and fetches what it lacks from its remote"
	}
	if !found || (!path.IsAbs(target) && key != "worktree") {
		return line, ""
	}
	moved, how := r.followFor("has the setting "+key+" = ", dir, target)
	if !named(key, "worktree hookspath path") {
		how = "" // a remote, for one, is expected to be elsewhere
	}
	if moved == target || moved+"/" == target {
		return line, how
	}
	return before + "= " + gitQuote(strings.TrimSuffix(value, target)+moved), how
}

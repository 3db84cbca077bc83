package issue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/statefile"
	"alicectl/registry/file"
)

const (
	extension = ".md"
	// MaxPerWorkspace bounds the Issues of one Workspace.
	MaxPerWorkspace = 10_000
	maxSlug         = 60
)

// Folder holds the Issues of one Workspace. Its changes must not run at the same time.
type Folder string

// In is the Folder of the Workspace in dir.
func In(dir string) Folder { return Folder(filepath.Join(dir, ".alice", "issues")) }

func (f Folder) path(name string) string { return filepath.Join(string(f), name) }

func idOf(name string) string { return name[:len(name)-len(extension)] }

// checkInside refuses a write that a symbolic link, which a git checkout can bring, would lead out of the Workspace.
func (f Folder) checkInside(path string) error {
	workspace, err := filepath.EvalSymlinks(filepath.Dir(filepath.Dir(string(f))))
	if err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(path)
	for errors.Is(err, fs.ErrNotExist) {
		path = filepath.Dir(path)
		target, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return err
	}
	if within, _ := filepath.Rel(workspace, target); !filepath.IsLocal(within) {
		return fault.Errorf(api.CodeConflict, "%s leads out of its Workspace, to %s, and nothing was written", path, target).
			WithHint("change that file by hand, or put a copy in place of the link")
	}
	return nil
}

// names are the Issues' files, in order.
func (f Folder) names() ([]string, error) {
	entries, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if strings.EqualFold(filepath.Ext(entry.Name()), extension) {
			names = append(names, entry.Name())
		}
	}
	if len(names) > MaxPerWorkspace {
		return nil, f.tooMany()
	}
	return names, err
}

func (f Folder) tooMany() error {
	return fault.Errorf(api.CodeTooLarge, "%s is at the limit of %d Issues", f, MaxPerWorkspace).
		WithHint("move finished Issues out of that directory")
}

// List is every valid Issue, without its body, and what is wrong with the others.
func (f Folder) List(ctx context.Context) ([]Issue, []statefile.Problem, error) {
	names, err := f.names()
	if err != nil {
		return nil, []statefile.Problem{statefile.ProblemOf(string(f), err)}, nil
	}
	issues := make([]Issue, 0, len(names))
	var problems []statefile.Problem
	for _, name := range names {
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		issue, err := read(f.path(name))
		if err != nil {
			problems = append(problems, statefile.ProblemOf(f.path(name), err))
			continue
		}
		issue.Body, issue.OldComments, issue.Revision = "", "", ""
		issues = append(issues, issue)
	}
	return issues, problems, nil
}

func read(path string) (Issue, error) {
	content, err := file.Read(path, MaxSize)
	if err != nil {
		return Issue{}, err
	}
	issue, err := parseFile(idOf(filepath.Base(path)), content)
	if err != nil {
		return Issue{}, statefile.Invalid(path, "%v", err)
	}
	return issue, nil
}

func parseFile(id string, content []byte) (Issue, error) {
	issue, err := Parse(id, content)
	issue.Revision = revisionOf(content)
	return issue, err
}

func revisionOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:8])
}

// File is the path of an Issue. It is looked for among the names that are
// there, so an id may be in any language and can lead nowhere else.
func (f Folder) File(id string) (string, error) {
	names, err := f.names()
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(names, func(name string) bool { return idOf(name) == id })
	if at < 0 { // a Mac may store an accent apart from its letter, and a keyboard does not
		at = slices.IndexFunc(names, func(name string) bool { return norm.NFC.String(idOf(name)) == norm.NFC.String(id) })
	}
	if at < 0 {
		return "", fault.Errorf(api.CodeNotFound, "there is no Issue %q in %s", id, f)
	}
	return f.path(names[at]), nil
}

// Get reads one Issue.
func (f Folder) Get(id string) (Issue, error) {
	path, err := f.File(id)
	if err != nil {
		return Issue{}, err
	}
	return read(path)
}

// Create writes a new Issue. For an id of "" it makes a free one from the title.
func (f Folder) Create(id string, fields Patch) (Issue, error) {
	if strings.TrimSpace(fields.Title) == "" {
		return Issue{}, fault.Errorf(api.CodeInvalid, "an Issue needs a title")
	}
	if id != "" && !validID(id) {
		return Issue{}, fault.Errorf(api.CodeInvalid, "an Issue's id is up to 100 letters from a to z, digits, - and _, not %q", id)
	}
	content, err := editWithinLimit([]byte("---\ntitle: new\n---\n"), fields, "the new Issue")
	if err != nil {
		return Issue{}, err
	}
	if id, err = f.freeID(id, fields.Title); err != nil {
		return Issue{}, err
	}
	if err := f.checkInside(string(f)); err != nil {
		return Issue{}, err
	}
	if err := file.Create(f.path(id+extension), content); err != nil {
		return Issue{}, err
	}
	return parseFile(id, content)
}

// freeID ignores case, as the disk that the Workspace is moved to may.
func (f Folder) freeID(wanted, title string) (string, error) {
	names, err := f.names()
	if err != nil {
		return "", err
	}
	if len(names) == MaxPerWorkspace {
		return "", f.tooMany()
	}
	used := map[string]bool{}
	for _, name := range names {
		used[strings.ToLower(idOf(name))] = true
	}
	taken := func(id string) bool {
		_, err := os.Lstat(f.commentsFile(id)) // a new Issue must not inherit a deleted one's
		return used[strings.ToLower(id)] || err == nil
	}
	if wanted != "" && taken(wanted) {
		return "", fault.Errorf(api.CodeConflict, "the id %s is taken in %s", wanted, f).
			WithHint("leave the id out to have a free one made")
	}
	base := cmp.Or(wanted, slug(title), "issue")
	id := base
	for n := 2; taken(id); n++ {
		id = base + "-" + strconv.Itoa(n)
	}
	return id, nil
}

// validID holds for the ids that OpenAlice can change as well as read.
func validID(id string) bool {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	return len(id) <= 100 && strings.Trim(id, alphabet) == "" && id[0] != '-' && id[0] != '_'
}

func slug(title string) string {
	words := strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case r >= 'a' && r <= 'z', r >= '0' && r <= '9':
			return r
		case unicode.IsMark(r):
			return -1
		default:
			return ' '
		}
	}, norm.NFKD.String(strings.ToLower(title))))
	joined := strings.Join(words, "-")
	return strings.TrimSuffix(joined[:min(len(joined), maxSlug)], "-")
}

// Update changes an Issue, and may fix one that is not valid.
func (f Folder) Update(id string, patch Patch) (Issue, error) {
	path, err := f.File(id)
	if err != nil {
		return Issue{}, err
	}
	if err := f.checkInside(path); err != nil {
		return Issue{}, err
	}
	version := file.VersionOf(path)
	content, err := file.Read(path, MaxSize)
	if err != nil {
		return Issue{}, err
	}
	if patch.Revision != "" && patch.Revision != revisionOf(content) {
		return Issue{}, file.Changed(path)
	}
	if content, err = editWithinLimit(content, patch, path); err != nil {
		return Issue{}, err
	}
	if err := version.Write(content); err != nil {
		return Issue{}, err
	}
	return parseFile(idOf(filepath.Base(path)), content)
}

func editWithinLimit(content []byte, patch Patch, name string) ([]byte, error) {
	content, err := Edit(content, patch)
	if err != nil {
		return nil, fault.Errorf(api.CodeInvalid, "%s was not written: %w", name, err)
	}
	if len(content) > MaxSize {
		return nil, file.TooLarge("with this text, "+name, MaxSize)
	}
	return content, nil
}

package transfer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/issue"
	"alicectl/registry/file"
)

// walker fills a Pack.
type walker struct {
	*Pack
	withholding
	// dir is the home, with links resolved.
	dir      string
	excluded map[reason]*api.Exclusion
	// elsewhere gives the real place of top-level names that live outside the home.
	elsewhere  map[string]string
	unreadable []string
}

func (w *walker) block(blocker *fault.Error) {
	if len(w.HomeScan.Blockers) < maxBlockers {
		w.HomeScan.Blockers = append(w.HomeScan.Blockers, blocker)
	}
}

func (w *walker) note(format string, args ...any) {
	if len(w.HomeScan.Notes) < maxBlockers {
		w.HomeScan.Notes = append(w.HomeScan.Notes, fmt.Sprintf(format, args...))
	}
}

// walk adds the content of one directory. name is its path in the home, and dir its path on disk.
func (w *walker) walk(ctx context.Context, name, dir string, in *checkout) error {
	children, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	names := make([]string, len(children))
	for i, child := range children {
		names[i] = child.Name()
	}
	if name == "." {
		names = w.withOutsideState(names)
	}
	if w.source.Packing.WithoutCredentials {
		w.noteRepository(name, dir, names)
	}
	if isWorkspace(name) && !w.source.Packing.Backup {
		if in, err = w.enterWorkspace(ctx, name, dir); err != nil {
			return err
		}
	}
	if name == path.Dir(modeFile) && !w.source.Packing.Backup {
		w.addModeFile()
		names = slices.DeleteFunc(names, func(base string) bool { return base == path.Base(modeFile) })
	}
	for _, base := range names {
		child, fullPath := path.Join(name, base), filepath.Join(dir, base)
		if moved := w.elsewhere[child]; moved != "" {
			fullPath = moved
		}
		// A file that vanishes belongs to a running Runtime, or is noticed by the next scan.
		if err := w.visit(ctx, child, fullPath, in); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (w *walker) withOutsideState(names []string) []string {
	for _, name := range []string{launcherDir, providerKeysFile} {
		switch {
		case w.elsewhere[name] == "":
		case slices.Contains(names, name):
			w.note("%s in the home itself is not in use, and is left out", name)
		default:
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (w *walker) enterWorkspace(ctx context.Context, name, dir string) (*checkout, error) {
	in := &checkout{root: name}
	info, err := os.Lstat(filepath.Join(dir, ".git"))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return in, nil
	case err != nil:
		return nil, err
	case !info.IsDir():
		w.block(fault.Errorf(api.CodeLinkedWorktree, "%s is a linked worktree, whose repository is elsewhere", name).
			WithHint("replace it with a clone"))
		return in, nil
	case exists(filepath.Join(dir, ".git/objects/info/alternates")):
		w.block(fault.Errorf(api.CodeGitPortability, "%s borrows objects from another repository", name).
			WithHint("run git repack -a -d in it, then remove .git/objects/info/alternates"))
	}
	if err := w.source.readCheckout(ctx, in, dir); err != nil {
		w.block(fault.AsError(err))
	}
	return in, nil
}

func (w *walker) exclusionReason(name, fullPath string, in *checkout) reason {
	packing := w.source.Packing
	var why reason
	if packing.Backup {
		why = rulePathOf(name).backupExclusion(packing.WithoutCredentials)
	} else {
		why = rulePathOf(name).transferExclusion()
	}
	switch {
	case why != "" && packing.Backup && (name == accountsFile || name == connectorsFile) && isSealedFile(fullPath):
		w.unreadable = append(w.unreadable, name)
		return ""
	case why != "":
		return why
	case packing.WithoutCredentials && w.isSecret(name, fullPath):
		return credentialPlane
	case in != nil:
		return in.exclusionReason(name)
	default:
		return ""
	}
}

func (w *walker) visit(ctx context.Context, name, fullPath string, in *checkout) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if why := w.exclusionReason(name, fullPath, in); why != "" {
		return w.exclude(ctx, why, name, fullPath)
	}
	if len(w.sources) >= maxEntries {
		return fault.Errorf(api.CodeTooLarge, "the home has over %d files, directories and links", maxEntries)
	}
	if err := checkPath(name); err != nil {
		w.block(fault.Errorf(api.CodeTransferPlan, "%v", err).WithHint("rename it, or move it out of the home"))
		return nil
	}
	if in != nil && path.Base(name) == ".git" && path.Dir(name) != in.root {
		w.block(fault.Errorf(api.CodeNestedGit, "%s is a repository inside a Workspace", path.Dir(name)).
			WithHint("move it out, or have the Workspace ignore it"))
		return nil
	}
	var stat unix.Stat_t
	if err := unix.Lstat(fullPath, &stat); err != nil {
		return &fs.PathError{Op: "lstat", Path: fullPath, Err: err}
	}
	mode := uint32(stat.Mode & 0o777) //nolint:unconvert,nolintlint // it is narrower on macOS
	entry := api.Entry{Path: name, Mode: mode, Modified: stat.Mtim.Nano()}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		entry.Kind = api.KindDirectory
		w.add(entry, fileSource{})
		return w.walk(ctx, name, fullPath, in)
	case unix.S_IFREG:
		entry.Kind, entry.Size = api.KindFile, stat.Size
		return w.addFile(ctx, entry, fileSource{file: fullPath, stamp: stampOf(&stat)})
	case unix.S_IFLNK:
		return w.addLink(ctx, entry, fullPath)
	}
	if !w.source.Packing.Backup {
		w.block(fault.Errorf(api.CodeTransferPlan, "%s is a socket, a FIFO or a device", name).WithHint("remove it"))
	}
	return w.exclude(ctx, specialFile, name, fullPath)
}

func (w *walker) add(entry api.Entry, from fileSource) {
	w.manifest.entries, w.sources = append(w.manifest.entries, entry), append(w.sources, from)
}

func (w *walker) addLink(ctx context.Context, entry api.Entry, fullPath string) (err error) {
	if entry.LinkTarget, err = os.Readlink(fullPath); err != nil {
		return err
	}
	inside := staysInside(entry.Path, entry.LinkTarget)
	// Credentials behind a link would be lost, or would travel under another name as they are.
	keyed := entry.Path == "sealing.key" || slices.Contains(secretPaths(), entry.Path)
	whole := inside && w.source.Packing.Backup && (!keyed || !w.source.Packing.WithoutCredentials)
	switch {
	case (keyed || holdsState(entry.Path)) && !whole:
		w.block(fault.Errorf(api.CodeSplitRoot, "%s is a symbolic link to %s, and cannot be copied as a link", entry.Path,
			entry.LinkTarget).
			WithHint("replace the link with the file or directory that it points to"))
	case inside:
		entry.Kind, entry.Mode = api.KindSymlink, uint32(fs.ModePerm)
		w.add(entry, fileSource{})
		return nil
	case w.source.Packing.Backup:
		w.note("the link %s is left out, since it may lead out of the home, to %s", entry.Path, entry.LinkTarget)
	}
	return w.exclude(ctx, machineLocal, entry.Path, fullPath)
}

func (w *walker) addFile(ctx context.Context, entry api.Entry, from fileSource) (err error) {
	name, packing := entry.Path, w.source.Packing
	if packing.Backup && isModeFile(entry) {
		holdModeFile(&entry, &from)
	}
	if packing.Backup && !packing.WithoutCredentials {
		w.add(entry, from)
		return nil
	}
	_, inGit := nearest(w.gitDirs, name)
	switch dir := path.Dir(name); {
	case name == vaultFile:
		entry.Transform = "strip-ai-credentials"
		from.content, err = w.stripped(from.file, "credentials", "apiKeys")
	case name == marketFile:
		entry.Transform = "strip-market-provider-keys"
		from.content, err = w.stripped(from.file, "providerKeys")
	case strings.HasSuffix(name, "/.git/config"), isGitConfig(inGit):
		entry.Transform = "portable-git-config"
		from.content, err = w.gitConfig(ctx, strings.TrimSuffix(dir, "/.git"), from.file)
		w.report.Masked = addBounded(w.report.Masked, name)
	case name == registryFile:
		entry.Transform = "workspace-registry-paths"
	case name == catalogFile:
		entry.Transform = "workspace-catalog-paths"
	case !packing.Backup && strings.HasSuffix(dir, "/.alice/issues") && path.Ext(name) == ".md" && entry.Size <= issue.MaxSize:
		if from.content, err = w.reassigned(name, from.file); from.content != nil {
			entry.Transform = "rewrite-issue-owner"
		}
	}
	if err != nil {
		w.block(fault.AsError(err))
	} else if packing.WithoutCredentials && w.mask(&entry, &from) != nil {
		w.note("%s cannot be searched for secrets, and is left out", name)
		return w.exclude(ctx, credentialPlane, name, from.file)
	}
	if from.content != nil {
		entry.Size = int64(len(from.content))
		entry.SHA256 = api.Checksum(fmt.Sprintf("%x", sha256.Sum256(from.content)))
	}
	w.add(entry, from)
	return nil
}

func (w *walker) gitConfig(ctx context.Context, repository, fullPath string) ([]byte, error) {
	settings, err := w.source.readGitConfig(ctx, fullPath)
	if at := slices.IndexFunc(settings, setting.unportable); at >= 0 && !w.source.Packing.Backup {
		err = fault.Errorf(api.CodeGitPortability, "the repository %s cannot be moved, because of its setting %s.%s",
			repository, settings[at].section, settings[at].name).
			WithHint("replace it with a plain, full clone")
	}
	return append([]byte{}, portableConfig(settings)...), err
}

// reassigned is an Issue's new content, or nil if it travels as it is.
func (w *walker) reassigned(name, fullPath string) ([]byte, error) {
	root := strings.TrimSuffix(path.Dir(name), "/.alice/issues")
	content, err := file.Read(fullPath, issue.MaxSize)
	if err != nil || !isWorkspace(root) {
		return nil, err
	}
	id := strings.TrimSuffix(path.Base(name), ".md")
	parsed, invalid := issue.Parse(id, content)
	if runs := invalid == nil && parsed.When != nil; !runs || !parsed.OwnedBySession() {
		return nil, nil
	}
	w.HomeScan.ScheduledIssues = append(w.HomeScan.ScheduledIssues,
		api.ScheduledIssue{WorkspaceID: path.Base(root), IssueID: id, Path: name, Assignee: parsed.Assignee})
	if w.source.Packing.OwnerPolicy != api.NewThenResume {
		return nil, nil
	}
	if content, err = issue.Edit(content, issue.Patch{Assignee: issue.NewThenResume}); err != nil {
		return nil, fault.Errorf(api.CodeTransform, "%s cannot be given a new owner: %w", name, err)
	}
	return content, nil
}

// exclude counts what stays, as far as it can be read.
func (w *walker) exclude(ctx context.Context, why reason, name, fullPath string) error {
	if why == credentialPlane && w.source.Packing.WithoutCredentials {
		w.noteLeftOut(name, fullPath)
	}
	total := w.excluded[why]
	if total == nil {
		total = &api.Exclusion{Reason: string(why)}
		w.excluded[why] = total
	}
	if len(total.Examples) < maxExamples {
		total.Examples = append(total.Examples, name)
	}
	files, size := measure(ctx, fullPath)
	total.Files, total.Bytes = total.Files+files, total.Bytes+size
	return context.Cause(ctx)
}

func measure(ctx context.Context, root string) (files int, size int64) {
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				files, size = files+1, size+info.Size()
			}
		}
		return ctx.Err()
	})
	return files, size
}

package transfer

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/snapshot"
	"alicectl/registry/file"
)

// walker chooses what is taken from a home, and keeps count of what stays. For a transfer it fills a Pack.
type walker struct {
	*Pack
	withholding
	excluded map[reason]*api.Exclusion
	// counted are the paths in excluded, since a pass may come by more than once. unmeasured spares the walk through them.
	counted    map[string]bool
	unmeasured bool
	// matched are the patterns that have excluded something, or would have.
	matched map[string]bool
	// elsewhere gives the real place of paths that live outside the home.
	elsewhere map[string]string
	// missed could not be taken, besides those that the pass reports.
	missed     api.PathList
	unreadable []string
	// checkout is that of the Workspace which a transfer has entered last.
	checkout *checkout
	// gitFiles give the real place of the files in which git keeps paths.
	gitFiles map[string]string
	// packs are the source's takenPacks.
	packs map[string]string

	// The rest is for a transfer. transforms name the way in which files are changed, by path.
	transforms  map[string]string
	fingerprint fingerprint
	// newest is the file that was changed last.
	newest snapshot.Item
	// inside knows the paths by which a link may name the home.
	inside relocation
}

func (s Source) newWalker(linked map[string]bool) *walker {
	w := &walker{
		Pack: &Pack{source: s}, withholding: newWithholding(linked), excluded: map[reason]*api.Exclusion{},
		counted: map[string]bool{}, matched: map[string]bool{}, elsewhere: map[string]string{}, gitFiles: map[string]string{},
	}
	w.HomeScan = api.HomeScan{
		Excluded: []api.Exclusion{}, ScheduledIssues: []api.ScheduledIssue{}, Notes: []string{}, Blockers: []*fault.Error{},
	}
	realHome, _ := filepath.EvalSymlinks(s.Home.Dir) // a pass reports a home that cannot be read
	w.inside = newRelocation(api.Contents{Source: api.SourceProject{Home: s.Home.Dir}, RealHome: realHome}, s.Home.Dir)
	w.unmeasured, w.transforms = s.Unmeasured, map[string]string{}
	w.packs = s.takenPacks()
	w.findOutsideState()
	w.findOutsideWorkspaces()
	return w
}

func (w *walker) snapshotSource() snapshot.Source {
	source := snapshot.Source{Dir: w.source.Home.Dir, Elsewhere: w.elsewhere, Keep: w.keep}
	if !w.source.Packing.Backup {
		source.Edit = w.transferEditor
	} else if w.source.Packing.WithoutCredentials {
		source.Edit = w.backupEditor
	}
	return source
}

func (w *walker) block(blocker *fault.Error) {
	if len(w.HomeScan.Blockers) < maxBlockers {
		w.HomeScan.Blockers = append(w.HomeScan.Blockers, blocker)
	}
}

func (w *walker) note(format string, args ...any) {
	w.HomeScan.Notes = addOnce(w.HomeScan.Notes, fmt.Sprintf(format, args...))
}

func (w *walker) keep(ctx context.Context, item snapshot.Item) bool {
	isTransfer := !w.source.Packing.Backup
	if w.source.Packing.WithoutCredentials {
		w.notice(item)
	}
	why := w.exclusionReason(item)
	if isTransfer && (why == "" || slices.Contains(secretPaths(), item.Path)) {
		w.addToFingerprint(item)
	}
	if why != "" {
		w.exclude(ctx, why, item)
		return false
	}
	if pointer := gitPointerOf(item.Path); item.Kind == api.KindFile && pointer != noPointer && (pointer != gitConfig || isGitConfig(item.InGit)) {
		w.gitFiles[item.Path] = item.DiskPath
	}
	if isTransfer && w.source.Packing.WithoutCredentials && item.Kind == api.KindDirectory && snapshot.IsWorkspace(item.Path) {
		w.enterWorkspace(ctx, item)
	}
	return true
}

func (w *walker) enterWorkspace(ctx context.Context, item snapshot.Item) {
	w.checkout = &checkout{root: item.Path}
	info, err := os.Stat(filepath.Join(item.DiskPath, ".git"))
	if err != nil {
		return // if it is there and cannot be read, the listing says so
	}
	// Where a linked worktree has lost its repository, checkRepositories gives the better reason.
	if err := w.source.readCheckout(ctx, w.checkout, item.DiskPath); err != nil && info.IsDir() {
		w.block(fault.AsError(err))
	}
}

func (w *walker) exclusionReason(item snapshot.Item) reason {
	name, packing := item.Path, w.source.Packing
	why := w.ruleReason(item)
	switch {
	case why == credentialPlane && packing.Backup && (name == accountsFile || name == connectorsFile) && isSealedFile(item.DiskPath):
		w.unreadable = addOnce(w.unreadable, name)
		return ""
	case why != "":
		return why
	case packing.WithoutCredentials && w.isSecret(item):
		return credentialPlane
	case packing.Backup:
		return w.patternReason(item)
	case item.Kind == api.KindSymlink && !w.inside.linkTravels(name, item.LinkTarget):
		return machineLocal
	case w.checkout != nil && strings.HasPrefix(name, w.checkout.root+"/"):
		return w.checkout.exclusionReason(name)
	default:
		return ""
	}
}

func (w *walker) ruleReason(item snapshot.Item) reason {
	p, packing := rulePathOf(item), w.source.Packing
	switch {
	case snapshot.IsLock(item):
		return runtimeState
	case item.Kind == snapshot.KindSpecial:
		return specialFile
	case w.isOfPack(item.Path):
		return ""
	case engineAt(item.Path) != "":
		return replaceable
	case isInstallation(w.source.Home.Dir, item.Path) && packing.Backup:
		return replaceable
	case isInstallation(w.source.Home.Dir, item.Path):
		return machineLocal
	case packing.Backup:
		return p.backupExclusion(packing.WithoutCredentials)
	default:
		return p.transferExclusion(packing.WithoutCredentials)
	}
}

func (w *walker) patternReason(item snapshot.Item) reason {
	if engineAt(path.Dir(item.Path)) != "" {
		return "" // a pack is taken whole or not at all, and a pattern such as node_modules is not meant for it
	}
	for _, pattern := range slices.Concat(w.source.Packing.Exclude, w.source.ExcludeSetting) {
		// A shell completes a path from the root of the disk.
		if !snapshot.Matches(strings.TrimPrefix(pattern, w.source.Home.Dir), item) {
			continue
		}
		w.matched[pattern] = true
		if !snapshot.IsNeeded(item) {
			return byPattern
		}
		if item.InGit == "" && strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
			w.note("%s matches the pattern %s, and is backed up all the same, since the project cannot do without it", item.Path, pattern)
		}
	}
	return ""
}

func (w *walker) noteUnusedPatterns() {
	for _, pattern := range w.source.Packing.Exclude {
		if !w.matched[pattern] {
			w.note("the pattern %s has excluded nothing", pattern)
		}
	}
}

// exclude counts what stays, as far as it can be read.
func (w *walker) exclude(ctx context.Context, why reason, item snapshot.Item) {
	if w.counted[item.Path] {
		return
	}
	w.counted[item.Path] = true
	if why == credentialPlane && w.source.Packing.WithoutCredentials {
		w.noteLeftOut(item.Path, item.DiskPath)
	}
	w.Excluded = append(w.Excluded, api.PathNote{Path: item.Path, Note: string(why)})
	total := w.excluded[why]
	if total == nil {
		total = &api.Exclusion{Reason: string(why)}
		w.excluded[why] = total
	}
	if len(total.Examples) < maxExamples {
		total.Examples = append(total.Examples, item.Path)
	}
	if !w.unmeasured {
		files, size := measure(ctx, item.DiskPath)
		total.Files, total.Bytes = total.Files+files, total.Bytes+size
	}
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

// fingerprint changes whenever an entry that travels does, whatever the order in which they are seen.
// It is shown to the user, so it covers names, sizes and times, and never content.
type fingerprint uint64

// addToFingerprint leaves out what a retirement or a lock would change.
func (w *walker) addToFingerprint(item snapshot.Item) {
	if item.Path == modeFile || item.Kind == api.KindDirectory {
		return
	}
	h := fnv.New64a()
	fmt.Fprint(h, item.Path, item.Size, item.Modified, item.Mode)
	w.fingerprint += fingerprint(h.Sum64())
	if item.Stamp.Changed > w.newest.Stamp.Changed {
		w.newest = item
	}
}

// review finds in an entry what a plan must say of it.
func (w *walker) review(ctx context.Context, item snapshot.Item) {
	if item.Kind == api.KindFile {
		if err := unix.Access(item.DiskPath, unix.R_OK); errors.Is(err, fs.ErrPermission) {
			w.missed.Add(item.Path, err.Error())
			return
		}
		if !w.tryEdit(ctx, item) {
			return
		}
	}
	if item.Kind == api.KindFile && path.Base(item.Path) == "pyvenv.cfg" {
		w.note("%s is a Python environment, which names the paths of this machine; make it again there", path.Dir(item.Path))
	}
	if isGitConfig(item.InGit) && w.source.Packing.WithoutCredentials {
		return // it arrives without the settings that name programs
	}
	finder := runnableFinder{source: w.source}
	for _, root := range w.inside.roots {
		finder.homes = append(finder.homes, root.disk)
	}
	runs, err := finder.inspect(ctx, item.Entry, item.DiskPath)
	if err != nil && file.MayExist(item.DiskPath) {
		w.block(fault.AsError(err))
	}
	w.addRunnable(runs.found...)
}

func (w *walker) addRunnable(found ...api.Runnable) {
	w.HomeScan.Runnable = append(w.HomeScan.Runnable, found...)
	if len(w.HomeScan.Runnable) > maxWithheld {
		w.HomeScan.Runnable = w.HomeScan.Runnable[:maxWithheld]
		w.note("only the first %d things that run programs are listed; from another machine, the rest arrive switched off", maxWithheld)
	}
}

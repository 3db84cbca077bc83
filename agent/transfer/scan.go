package transfer

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/home/statefile"
	"alicectl/agent/home/workspace"
	"alicectl/agent/proc"
	"alicectl/agent/snapshot"
	"alicectl/agent/trading"
	"alicectl/registry/file"
)

// maxBlockers bounds a plan's list of them, and maxExamples that of an Exclusion.
const (
	maxBlockers = 20
	maxExamples = 3
)

// Source is a home to be packed. Nothing here writes to it.
type Source struct {
	Project api.SourceProject
	Home    home.Home
	// Environ is the Runtime's: it says where git is, and what lives outside the home.
	Environ proc.Environ
	// EnvLeftBehind is passed on to the Contents.
	EnvLeftBehind []string
	// Inheritance is what the copy takes besides files. Machine is as in api.ScanParams.
	Inheritance api.Inheritance
	Machine     string
	Packing     api.Packing
	// Platform is as in api.Contents, and WithPacks as in api.ScanParams.
	Platform  string
	WithPacks bool
	// ExcludeSetting are the patterns of the project's backupExclude setting.
	ExcludeSetting []string
	// Settings travel in a transfer, and SettingsLeftBehind are the keys of those that cannot. See TakeSettings.
	Settings           []api.SettingValue
	SettingsLeftBehind []string
	// held are the settings of a backup. See HoldSettings.
	held []heldSetting
	// Unmeasured spares the walk through what stays behind, which then has no size.
	Unmeasured bool
}

// Pack is a home that has been looked over for a transfer.
type Pack struct {
	HomeScan api.HomeScan
	// Excluded are all the paths that stay. Each note is the reason.
	Excluded []api.PathNote

	source  Source
	secrets []secretFile
	// linkedSecrets are the linked of a withholding.
	linkedSecrets map[string]bool
}

// newWalker is for a pass over the home that has been scanned.
func (p *Pack) newWalker() *walker {
	w := p.source.newWalker(p.linkedSecrets)
	w.unmeasured = true
	w.report.InGitHistory = p.inGitHistory()
	return w
}

func (p *Pack) inGitHistory() []string {
	if p.HomeScan.Withheld == nil {
		return nil
	}
	return p.HomeScan.Withheld.InGitHistory
}

// Scan lists what a transfer would take, and reads only a few of the files. Problems are reported as the HomeScan's blockers, not as an error.
func (s Source) Scan(ctx context.Context) (*Pack, error) {
	linked := map[string]bool{}
	w, result, err := s.list(ctx, linked)
	if err == nil && len(linked) > 0 {
		w, result, err = s.list(ctx, linked) // a secret may have been listed before the link that gives it away
	}
	if err != nil {
		return nil, err
	}
	w.linkedSecrets = linked
	w.findInHistory(ctx)
	w.finishTransferScan(result, time.Now())
	if err := w.newWalker().snapshotSource().Check(ctx); err != nil {
		w.block(fault.AsError(err))
	}
	w.describeMove()
	return w.Pack, ctx.Err()
}

func (s Source) list(ctx context.Context, linked map[string]bool) (*walker, snapshot.Result, error) {
	w := s.newWalker(linked)
	for _, setting := range s.Settings {
		w.HomeScan.Settings = append(w.HomeScan.Settings, setting.Key)
		if found, runs := runnableSetting(setting); runs {
			w.addRunnable(found)
		}
	}
	result, err := w.snapshotSource().List(ctx, func(item snapshot.Item) error {
		w.review(ctx, item)
		return nil
	})
	return w, result, err
}

// finishTransferScan is finishScan with the credentials, and a checksum of the list of files.
func (w *walker) finishTransferScan(result snapshot.Result, began time.Time) {
	w.readSecrets()
	w.finishScan(result, began)
	h := sha256.New()
	fmt.Fprint(h, w.fingerprint, w.source.Inheritance.Mode)
	w.HomeScan.ManifestSHA256 = string(checksum(h))
}

// describeMove adds what only a plan needs.
func (w *walker) describeMove() {
	s := w.source
	// A project that has moved back is another than the one that left, so its receipt is part of what it is.
	receipt, _ := readReceipt(s.Home.Dir)
	h := sha256.New()
	fmt.Fprint(h, s.Packing, s.Inheritance.Standby != nil, receipt.TransferID, receipt.PublishedAt)
	w.HomeScan.Digest = string(checksum(h))
	w.HomeScan.Stays = s.Packing.KeepSource
	if s.Packing.WithoutCredentials {
		accounts, unreadable := trading.StoredAccounts(s.Home)
		w.HomeScan.Stays = w.HomeScan.Stays || len(accounts) > 0 || unreadable != nil
	}
	w.describePacks()
	if len(s.SettingsLeftBehind) > 0 {
		w.note("these settings belong to the source's machine, and stay: %s", strings.Join(s.SettingsLeftBehind, ", "))
	}
}

// finishScan completes the HomeScan of a listing or a pass that began at that time.
func (w *walker) finishScan(result snapshot.Result, began time.Time) {
	for _, missed := range w.missed.Paths {
		result.Missed.Add(missed.Path, missed.Note)
	}
	realHome, _ := filepath.EvalSymlinks(w.source.Home.Dir) // it has just been read
	receipt, _ := readReceipt(w.source.Home.Dir)
	w.HomeScan.Contents = api.Contents{
		SchemaVersion:      schemaVersion,
		CreatedAt:          api.Timestamp(began),
		Source:             w.source.Project,
		Lineage:            lineageOf(receipt),
		Platform:           w.source.Platform,
		RealHome:           realHome,
		LauncherRoot:       w.source.Home.LauncherRoot,
		Totals:             result.Totals,
		CopyReport:         result.CopyReport,
		WithoutCredentials: w.source.Packing.WithoutCredentials,
		Unreadable:         w.unreadable,
		EnvLeftBehind:      w.source.EnvLeftBehind,
		SettingsLeftBehind: w.source.SettingsLeftBehind,
		HeldSettings:       keysOf(w.source.held),
		Inheritance:        w.source.inheritance(began),
	}
	if w.source.Packing.WithoutCredentials {
		w.HomeScan.Withheld = &w.report
	}
	w.checkRepositories()
	if !w.source.Packing.Backup {
		w.checkTransfer()
	}
	if result.Totals.Files == 0 && len(w.HomeScan.Blockers) == 0 {
		w.block(fault.Errorf(fault.CodeHomeMissing, "the home %s holds no file to copy", w.source.Home.Dir).
			WithHint("if it is on a disk that is not mounted, mount that disk; a project that has no data yet needs no copy, only project create"))
	}
	for _, why := range slices.Sorted(maps.Keys(w.excluded)) {
		w.HomeScan.Excluded = append(w.HomeScan.Excluded, *w.excluded[why])
	}
}

// checkTransfer is stricter than a backup, since the source may be retired.
func (w *walker) checkTransfer() {
	for _, missed := range w.HomeScan.Missed.Paths {
		w.block(fault.Errorf(api.CodeTransferPlan, "%s cannot be read: %s", missed.Path, missed.Note).
			WithHint("mount its disk, make it readable, or move it out of the home"))
	}
	for _, brought := range w.HomeScan.Brought.Paths {
		if w.elsewhere[brought.Path] == "" {
			w.note("%s is a link, so it is taken from %s, and arrives inside the home", brought.Path, brought.Note)
		}
	}
	if _, err := trading.SavedMode(w.source.Home); err != nil {
		w.block(fault.AsError(err))
	}
	if count := len(w.HomeScan.ScheduledIssues); count > 0 && w.source.Packing.OwnerPolicy == "" {
		w.block(fault.Errorf(api.CodeIssuePolicy, "%d scheduled Issue(s) depend on a Session, and Sessions are not transferred", count).
			WithHint("--session-owner-policy new-then-resume gives each a new Session, and keep-blocked leaves them unable to run"))
	}
}

// checkRepositories finds those that need something outside the home. A backup names them, and a transfer would break them.
func (w *walker) checkRepositories() {
	relocation := newRelocation(w.HomeScan.Contents, w.source.Home.Dir)
	for _, name := range slices.Sorted(maps.Keys(w.gitFiles)) {
		content, _ := file.Read(w.gitFiles[name], home.MaxConfigSize) // what cannot be read is reported as such
		_, outside := relocation.gitFile(name, string(content))
		for _, one := range outside {
			switch {
			case w.source.Packing.Backup:
				w.HomeScan.GitOutside.Add(one.repository, one.how)
			case one.pointer == gitFile || one.pointer == commonDir || strings.Contains(one.how, " worktree = "):
				w.block(fault.Errorf(api.CodeLinkedWorktree, "%s %s, outside the home", one.repository, one.how).
					WithHint("replace it with a clone"))
			case one.pointer == alternates:
				w.block(fault.Errorf(api.CodeGitPortability, "%s %s, outside the home", one.repository, one.how).
					WithHint("run git repack -a -d in it, then remove %s", name))
			}
		}
	}
}

// bring takes a path of the home from elsewhere.
func (w *walker) bring(name, from, own string) {
	w.elsewhere[name] = from
	if file.MayExist(own) {
		w.note("%s is not in use, and is left out", own)
	}
}

// findOutsideState includes or reports the state that environment variables have moved out of the home.
func (w *walker) findOutsideState() {
	s := w.source
	if own := filepath.Join(s.Home.Dir, launcherDir); !home.SameDir(s.Home.LauncherRoot, own) {
		root, err := filepath.EvalSymlinks(s.Home.LauncherRoot)
		switch {
		case !s.Packing.Backup:
			w.block(fault.Errorf(api.CodeSplitRoot, "AQ_LAUNCHER_ROOT keeps the Workspaces outside the home, in %s", s.Home.LauncherRoot).
				WithHint("use project backup and project restore instead, which move the Workspaces into the home"))
		case err != nil:
			w.block(fault.Errorf(api.CodeSplitRoot, "AQ_LAUNCHER_ROOT cannot be read: %v", err))
		case isEmptyDir(root) && s.Home.OpenAliceMark() != "":
			w.block(fault.Errorf(fault.CodeHomeMissing, "AQ_LAUNCHER_ROOT keeps the Workspaces in %s, which is empty", s.Home.LauncherRoot).
				WithHint("mount its disk, or unset the variable if the Runtime does not use it"))
		default:
			w.bring(launcherDir, root, own)
		}
	}
	keys, own := s.Home.ProviderKeysFile(s.Environ.Get), filepath.Join(s.Home.Dir, providerKeysFile)
	shared := filepath.Join(s.Environ.Get("HOME"), ".openalice", providerKeysFile)
	switch resolved, err := filepath.EvalSymlinks(keys); {
	case s.Packing.WithoutCredentials:
	case err == nil && !home.SameDir(filepath.Dir(keys), s.Home.Dir):
		w.bring(providerKeysFile, resolved, own)
		if !s.Packing.Backup { // a backup names all that it has brought
			w.note("the provider keys are taken from %s (OPENALICE_GLOBAL_DIR), and arrive inside the home", keys)
		}
	case keys == own && !file.MayExist(own) && file.MayExist(shared):
		w.note("%s is outside this home and is not taken, though some versions of OpenAlice share it between homes; "+
			"set OPENALICE_GLOBAL_DIR to its directory to take it",
			shared)
	}
}

// findOutsideWorkspaces finds each Workspace that the registry puts elsewhere. Its path would be rebased to where nothing arrives.
func (w *walker) findOutsideWorkspaces() {
	store := workspace.Of(w.source.Home, nil)
	for _, tableFile := range []string{store.RegistryFile(), store.CatalogFile()} {
		table, err := statefile.ReadTable(tableFile, "workspaces", workspace.MaxTableSize)
		if err != nil {
			w.cannotRebase(err)
			continue
		}
		for _, row := range table.Rows {
			id := row.Text("id")
			if !plainID(id) {
				w.cannotRebase(statefile.Invalid(tableFile, "%q is not a Workspace's id", id))
				continue
			}
			for field, folder := range pathFields() {
				w.checkWorkspaceDir(tableFile, row.Text(field), folder, id)
			}
		}
	}
}

func (w *walker) checkWorkspaceDir(table, dir, folder, id string) {
	name, parent := path.Join(launcherDir, folder, id), filepath.Join(w.source.Home.LauncherRoot, folder)
	switch own := filepath.Join(parent, id); {
	case !file.MayExist(dir) || home.SameDir(dir, own) || dir == own:
	case !w.source.Packing.Backup:
		w.block(fault.Errorf(api.CodeSplitRoot, "%s puts Workspace %s in %s, which would be left behind", table, id, dir).
			WithHint("move it to %s, or set AQ_LAUNCHER_ROOT as the Runtime has it", parent))
	case file.MayExist(parent):
		w.bring(name, dir, own)
	case !slices.ContainsFunc(w.missed.Paths, func(missed api.PathNote) bool { return missed.Path == name }):
		w.missed.Add(name, fmt.Sprintf("it is in %s, and can be taken from there only once the directory %s exists", dir, parent))
	}
}

// cannotRebase does not stop a backup: a damaged home is worth keeping too.
func (w *walker) cannotRebase(err error) {
	if w.source.Packing.Backup {
		w.note("%v; it is backed up as it is", err)
		return
	}
	w.block(fault.Errorf(api.CodeTransform, "%v", err))
}

// confirm fails unless the home is as a pass that began at that time found it, with nothing added.
func (p *Pack) confirm(ctx context.Context, sent fingerprint, began time.Time) error {
	w := p.newWalker()
	_, err := w.snapshotSource().List(ctx, func(snapshot.Item) error { return nil })
	switch {
	case err != nil || w.fingerprint == sent:
		return err
	case w.newest.Stamp.Changed >= began.Add(-time.Second).UnixNano():
		return changed(w.newest.Path)
	default:
		return changed("the home")
	}
}

// Expect fails unless the Pack can be sent, and is the one that had this digest.
func (p *Pack) Expect(digest string) error {
	if err := api.Blocked(p.HomeScan.Blockers); err != nil || digest == p.HomeScan.Digest {
		return err
	}
	return fault.Errorf(api.CodeSourceChanged, "the source's role or home has been replaced since the plan").
		WithHint("run the same command again")
}

func changed(what string) *fault.Error {
	return fault.Errorf(api.CodeSourceChanged, "%s changed at the source while the project was stopped", what).
		WithHint("stop the program that is writing in the home, and run the same command again")
}

func isEmptyDir(dir string) bool {
	children, err := os.ReadDir(dir)
	return err == nil && len(children) == 0
}

package transfer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/home/statefile"
	"alicectl/agent/home/workspace"
	"alicectl/agent/proc"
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
	// Checksums, if set, spare the reading of files that have not changed since the last scan.
	Checksums *Checksums
}

// Pack is a scanned home.
type Pack struct {
	HomeScan api.HomeScan

	source   Source
	manifest manifest
	// sources go with the manifest's entries, one for one.
	sources []fileSource
	secrets []secretFile
}

// Entries are all that travels.
func (p *Pack) Entries() []api.Entry { return p.manifest.entries }

// Scan lists and hashes what would be taken. Problems are reported as the HomeScan's blockers, not as an error.
func (s Source) Scan(ctx context.Context) (*Pack, error) {
	dir, err := filepath.EvalSymlinks(s.Home.Dir)
	if err != nil {
		return nil, fault.Errorf(fault.CodeHomeMissing, "the home of project %s cannot be read: %w", s.Project.Key, err)
	}
	linked := map[string]bool{}
	w, err := s.list(ctx, dir, linked)
	if err == nil && len(linked) > 0 {
		w, err = s.list(ctx, dir, linked) // a secret may have been listed before the link that gives it away
	}
	if err != nil {
		return nil, err
	}
	if err := w.hashFiles(ctx); err != nil {
		return nil, err
	}
	w.findInHistory(ctx)
	stamps := w.readSecrets()
	w.finishScan(stamps)
	return w.Pack, ctx.Err()
}

func (s Source) list(ctx context.Context, dir string, linked map[string]bool) (*walker, error) {
	w := &walker{
		Pack: &Pack{source: s}, withholding: newWithholding(linked),
		dir: dir, excluded: map[reason]*api.Exclusion{}, elsewhere: map[string]string{},
	}
	w.HomeScan = api.HomeScan{
		Excluded: []api.Exclusion{}, ScheduledIssues: []api.ScheduledIssue{}, Notes: []string{}, Blockers: []*fault.Error{},
	}
	w.findOutsideState()
	w.checkWorkspaceDirs()
	return w, w.walk(ctx, ".", dir, nil)
}

func (w *walker) finishScan(secretStamps []stamp) {
	var check checker
	for _, entry := range w.manifest.entries {
		if err := check.add(entry); err != nil {
			w.block(fault.Errorf(api.CodeTransferPlan, "%v", err).WithHint("rename it, or move it out of the home"))
			break
		}
	}
	if check.totals.Files == 0 && len(w.HomeScan.Blockers) == 0 {
		w.block(fault.Errorf(fault.CodeHomeMissing, "the home %s holds no file to copy", w.source.Home.Dir).
			WithHint("if it is on a disk that is not mounted, mount that disk"))
	}
	if count := len(w.HomeScan.ScheduledIssues); count > 0 && w.source.Packing.OwnerPolicy == "" {
		w.block(fault.Errorf(api.CodeIssuePolicy, "%d scheduled Issue(s) depend on a Session, and Sessions are not transferred", count).
			WithHint("--session-owner-policy new-then-resume gives each a new Session, and keep-blocked leaves them unable to run"))
	}
	for _, why := range slices.Sorted(maps.Keys(w.excluded)) {
		w.HomeScan.Excluded = append(w.HomeScan.Excluded, *w.excluded[why])
	}
	now := time.Now()
	w.manifest.Contents = api.Contents{
		SchemaVersion:      schemaVersion,
		CreatedAt:          api.Timestamp(now),
		Source:             w.source.Project,
		LauncherRoot:       w.source.Home.LauncherRoot,
		Totals:             check.totals,
		ManifestSHA256:     w.manifest.digest(),
		WithoutCredentials: w.source.Packing.WithoutCredentials,
		Unreadable:         w.unreadable,
		EnvLeftBehind:      w.source.EnvLeftBehind,
		Inheritance:        w.source.inheritance(now),
	}
	if w.source.Packing.WithoutCredentials {
		w.manifest.Withheld = &w.report
	}
	w.HomeScan.Contents = w.manifest.Contents
	// The digest is shown to the user, so it covers the credentials' sizes and times, never their content.
	h := sha256.New()
	fmt.Fprint(h, w.manifest.ManifestSHA256, w.source.Packing, w.source.Inheritance.Mode, w.source.Inheritance.Standby != nil)
	for _, s := range secretStamps {
		fmt.Fprintln(h, s.size, s.modified)
	}
	w.HomeScan.Digest = string(checksum(h))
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
			w.elsewhere[launcherDir] = root
			w.note("the Workspaces are taken from %s (AQ_LAUNCHER_ROOT), and are restored inside the home", s.Home.LauncherRoot)
		}
	}
	keys, own := s.Home.ProviderKeysFile(s.Environ.Get), filepath.Join(s.Home.Dir, providerKeysFile)
	shared := filepath.Join(s.Environ.Get("HOME"), ".openalice", providerKeysFile)
	switch resolved, err := filepath.EvalSymlinks(keys); {
	case s.Packing.WithoutCredentials:
	case err == nil && !home.SameDir(filepath.Dir(keys), s.Home.Dir):
		w.elsewhere[providerKeysFile] = resolved
		w.note("the provider keys are taken from %s (OPENALICE_GLOBAL_DIR), and arrive inside the home", keys)
	case keys == own && !exists(own) && exists(shared):
		w.note("%s is outside this home and is not taken, though some versions of OpenAlice share it between homes; "+
			"set OPENALICE_GLOBAL_DIR to its directory to take it",
			shared)
	}
}

// checkWorkspaceDirs refuses a Workspace that lives elsewhere: its path would be rebased to where nothing arrives.
func (w *walker) checkWorkspaceDirs() {
	store := workspace.Of(w.source.Home, nil)
	for _, file := range []string{store.RegistryFile(), store.CatalogFile()} {
		table, err := statefile.ReadTable(file, "workspaces", workspace.MaxTableSize)
		if err != nil {
			w.cannotRebase(err)
			continue
		}
		for _, row := range table.Rows {
			id := row.Text("id")
			if !plainID(id) {
				w.cannotRebase(statefile.Invalid(file, "%q is not a Workspace's id", id))
				continue
			}
			for field, folder := range pathFields() {
				dir := row.Text(field)
				parent := filepath.Join(w.source.Home.LauncherRoot, folder)
				if exists(dir) && !home.SameDir(dir, filepath.Join(parent, id)) {
					w.block(fault.Errorf(api.CodeSplitRoot, "%s puts Workspace %s in %s, which would be left behind", file, id, dir).
						WithHint("move it to %s, or set AQ_LAUNCHER_ROOT as the Runtime has it", parent))
				}
			}
		}
	}
}

// cannotRebase does not stop a backup: a damaged home is worth keeping too.
func (w *walker) cannotRebase(err error) {
	if w.source.Packing.Backup {
		w.note("%v; a restore will not be able to update the paths in that file", err)
		return
	}
	w.block(fault.Errorf(api.CodeTransform, "%v", err))
}

// confirm fails unless the home is still as it was scanned, with nothing added.
func (p *Pack) confirm(ctx context.Context) error {
	again, err := p.source.Scan(ctx)
	if err != nil {
		return err
	}
	if p.source.Packing.Backup && onlyModeDiffers(p, again) {
		return api.Blocked(again.HomeScan.Blockers)
	}
	for i, entry := range again.manifest.entries {
		if i >= len(p.sources) || entry.Path != p.manifest.entries[i].Path || entry.SHA256 != p.manifest.entries[i].SHA256 {
			return changed(entry.Path)
		}
	}
	return again.Expect(p.HomeScan.Digest)
}

// Expect fails unless the Pack can be sent, and is the one that had this digest.
func (p *Pack) Expect(digest string) error {
	if err := api.Blocked(p.HomeScan.Blockers); err != nil || digest == p.HomeScan.Digest {
		return err
	}
	return changed("the home")
}

func changed(what string) *fault.Error {
	return fault.Errorf(api.CodeSourceChanged, "%s changed at the source after it was listed", what).
		WithHint("stop the program that is writing in the home, and run the same command again")
}

func isEmptyDir(dir string) bool {
	children, err := os.ReadDir(dir)
	return err == nil && len(children) == 0
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

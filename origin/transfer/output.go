package transfer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/registry"
	"alicectl/registry/file"
)

const (
	// dateLayout sorts as time does, and has no colon, which some disks for backups refuse.
	dateLayout     = "2006-01-02T150405Z"
	incompleteMark = ".incomplete"
	// abandonedAfter is when the temporary file of a backup that was killed is surely no longer being written.
	abandonedAfter = 24 * time.Hour
)

// output is where a backup is written: a file that the user has named, or a dated one in a directory.
type output struct {
	dir string
	// name is "" for a dated file.
	name string
	// series begins the names of all dated backups of one project, and extension ends this one's.
	series, extension string
}

// IsDirectory reports whether an Output asks for dated names.
func IsDirectory(o *origin.Origin, path string) bool {
	resolved, _ := o.LocalPath(path) // a backup reports a bad one
	info, err := os.Stat(resolved)
	return strings.HasSuffix(path, "/") || (err == nil && info.IsDir())
}

func findOutput(o *origin.Origin, request BackupRequest) (out output, err error) {
	path, err := o.LocalPath(request.Output)
	if err != nil {
		return out, err
	}
	switch {
	case IsDirectory(o, request.Output):
		out.dir, out.extension = path, ".tar.zst"
		if !request.Encryption.None {
			out.extension += ".age"
		}
	case request.KeepLast > 0:
		return out, fault.Errorf(fault.CodeUsage, "--keep-last needs a directory as --output, and %s is not one", path).
			WithHint("end it with a slash; the backups in it get dated names")
	case exists(path):
		return out, outputExists(path)
	default:
		out.dir, out.name = filepath.Dir(path), filepath.Base(path)
	}
	out.dir, err = filepath.Abs(out.dir)
	return out, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func outputExists(file string) error {
	return fault.Errorf(api.CodeConflict, "%s already exists", file).WithHint("choose another --output, or give a directory for dated names")
}

func cannotWrite(err error) error { return fault.Wrap(err, "the backup cannot be written") }

// seriesOf tells apart two homes that have the same names, as the default projects of two laptops do, so that
// neither's backups are deleted for the other's. Nor may one without credentials take the place of one with them.
func seriesOf(machine string, plan api.BackupPlan) string {
	key := plan.Scan.Source.Key
	if !registry.ValidKey(key) { // it comes from the agent
		key = "project"
	}
	identity := sha256.Sum256([]byte(plan.Identity))
	series := fmt.Sprintf("%s.%s.%x", machine, key, identity[:3])
	if plan.Scan.WithoutCredentials {
		series += ".without-credentials"
	}
	return series
}

// realDir is the directory with links resolved. Only the directory for dated names may be missing: if
// the one above it is too, a disk is probably not mounted.
func (out output) realDir() (string, error) {
	dir, err := filepath.EvalSymlinks(out.dir)
	if errors.Is(err, fs.ErrNotExist) && out.name == "" {
		dir, err = filepath.EvalSymlinks(filepath.Dir(out.dir))
		dir = filepath.Join(dir, filepath.Base(out.dir))
	}
	if err != nil {
		return "", cannotWrite(err)
	}
	return dir, nil
}

func (out output) begin() (*file.Pending, error) {
	name := out.name
	if name == "" {
		name = out.series + ".partial"
	}
	if err := file.MakeDir(out.dir); err != nil {
		return nil, cannotWrite(err)
	}
	pending, err := file.Begin(filepath.Join(out.dir, name), file.Private)
	if err != nil {
		return nil, cannotWrite(err)
	}
	return pending, nil
}

// publish renames, since a disk for backups may have no hard links.
func (out output) publish(pending *file.Pending, made time.Time, complete bool) (path string, err error) {
	if err := pending.Sync(); err != nil { // first, so that little time passes between choosing the name and taking it
		return "", cannotWrite(err)
	}
	path = filepath.Join(out.dir, out.name)
	if out.name == "" {
		path = out.datedPath(made, complete)
	}
	if exists(path) {
		return "", outputExists(path)
	}
	if err := pending.CommitAs(path); err != nil {
		return "", cannotWrite(err)
	}
	return path, nil
}

// datedPath dates backups that follow within a second of each other a second apart, so that their names sort as they were made.
func (out output) datedPath(made time.Time, complete bool) string {
	names, _ := out.names() // publish looks again at the name that is chosen
	made = made.UTC().Truncate(time.Second)
	for _, name := range names {
		date, _, _ := strings.Cut(strings.TrimPrefix(name, out.series+"."), ".")
		if other, err := time.Parse(dateLayout, date); err == nil && !other.Before(made) && other.Sub(made) < time.Minute {
			made = other.Add(time.Second)
		}
	}
	stem := filepath.Join(out.dir, out.series+"."+made.Format(dateLayout))
	if complete {
		return stem + out.extension
	}
	return stem + incompleteMark + out.extension
}

// names lists the plain files in the directory.
func (out output) names() (names []string, err error) {
	entries, err := os.ReadDir(out.dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// prune deletes the backups that newest has made needless, and what killed backups have left.
func (out output) prune(newest string, keep int) (deleted []string, err error) {
	names, err := out.names()
	for _, name := range expired(names, out.series, filepath.Base(newest), keep) {
		path := filepath.Join(out.dir, name)
		if failure := os.Remove(path); failure == nil {
			deleted = append(deleted, path)
		} else if !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	for _, name := range names {
		if !strings.HasPrefix(name, "."+out.series+".partial") {
			continue
		}
		if info, err := os.Lstat(filepath.Join(out.dir, name)); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(out.dir, name)) // the next backup tries again
		}
	}
	return deleted, err
}

// expired picks the names to delete so that keep complete backups of a series are left. newest is kept whatever
// the dates say, and if it is incomplete no complete one goes. An incomplete backup goes once keep others are newer.
func expired(names []string, series, newest string, keep int) (old []string) {
	dated := regexp.MustCompile(`^` + regexp.QuoteMeta(series) + `\.\d{4}-\d\d-\d\dT\d{6}Z(\.incomplete)?\.tar\.zst(\.age)?$`)
	isComplete := func(name string) bool { return !strings.Contains(strings.TrimPrefix(name, series), incompleteMark) }
	others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == newest || !dated.MatchString(name) })
	slices.Sort(others)
	var complete, all int
	for _, name := range slices.Backward(append(others, newest)) {
		switch {
		case isComplete(name) && complete >= keep && isComplete(newest), !isComplete(name) && all >= keep:
			old = append(old, name)
		case isComplete(name):
			complete++
		}
		all++
	}
	return old
}

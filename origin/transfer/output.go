package transfer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/registry/dated"
	"alicectl/registry/file"
)

// output is where a backup is written: a file that the user has named, or a dated one in a directory.
type output struct {
	dir string
	// name is "" for a dated file.
	name string
	// series names the dated files.
	series dated.Series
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
		out.dir = path
	case request.Keep != api.Retention{}:
		return out, fault.Errorf(fault.CodeUsage, "keeping only some backups needs a directory as --output, and %s is not one", path).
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
	path := filepath.Join(out.dir, out.name)
	if out.name == "" {
		path = out.series.Partial()
	}
	if err := file.MakeDir(out.dir); err != nil {
		return nil, cannotWrite(err)
	}
	pending, err := file.Begin(path, file.Private)
	if err != nil {
		return nil, cannotWrite(err)
	}
	return pending, nil
}

// publish renames, since a disk for backups may have no hard links.
func (out output) publish(pending *file.Pending, made time.Time, complete, encrypted bool) (path string, err error) {
	if err := pending.Sync(); err != nil { // first, so that little time passes between choosing the name and taking it
		return "", cannotWrite(err)
	}
	path = filepath.Join(out.dir, out.name)
	if out.name == "" {
		path = out.series.Path(made, complete, encrypted)
	}
	if exists(path) {
		return "", outputExists(path)
	}
	if err := pending.CommitAs(path); err != nil {
		return "", cannotWrite(err)
	}
	return path, nil
}

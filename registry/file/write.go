package file

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Private is the mode of a file that only its owner may read.
const Private fs.FileMode = 0o600

// Write replaces a file that the user may have arranged: it follows a symbolic
// link and keeps the permissions. A new file and its directories are private.
func Write(path string, data []byte) error {
	path, mode := existing(path)
	return WriteMode(path, data, mode)
}

// WriteMode replaces whatever is at path, even a symbolic link, with a file of exactly that mode.
// It makes the directories that are missing.
func WriteMode(path string, data []byte, mode fs.FileMode) error {
	return write(path, mode, writing(data), (*Pending).Commit)
}

// Create makes a private file appear whole, or fails with fs.ErrExist.
func Create(path string, data []byte) error {
	return write(path, Private, writing(data), func(p *Pending) error {
		return p.commit(func() error { return os.Link(p.Name(), path) })
	})
}

// Symlink makes or replaces the symbolic link at path.
func Symlink(target, path string) error {
	if err := renameio.Symlink(target, path); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// existing returns the real path and the permissions of a file, or path and Private if there is none.
func existing(path string) (string, fs.FileMode) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return path, info.Mode().Perm()
	}
	return path, Private
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func write(path string, mode fs.FileMode, fill func(io.Writer) error, commit func(*Pending) error) error {
	if err := MakeDir(filepath.Dir(path)); err != nil {
		return err
	}
	pending, err := Begin(path, mode)
	if err != nil {
		return err
	}
	defer pending.Discard()
	if err := fill(pending); err != nil {
		return err
	}
	return commit(pending)
}

// Pending is a hidden temporary file that takes its final name on Commit.
type Pending struct {
	*os.File
	temp *renameio.PendingFile
	path string
}

// Begin starts a file in a directory that must exist. The caller defers Discard.
func Begin(path string, mode fs.FileMode) (*Pending, error) {
	temp, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode))
	if err != nil {
		return nil, err
	}
	return &Pending{File: temp.File, temp: temp, path: path}, nil
}

// Commit replaces whatever has the final name.
func (p *Pending) Commit() error { return p.commit(p.rename) }

// CommitAs is Commit under another name in the same directory.
func (p *Pending) CommitAs(path string) error {
	p.path = path
	return p.Commit()
}

// Discard closes the file, and removes it unless it was committed.
func (p *Pending) Discard() {
	_ = p.temp.Cleanup() // at worst a hidden temporary file is left
}

func (p *Pending) rename() error { return os.Rename(p.Name(), p.path) }

// commit syncs the content, has publish give it its name, and syncs that name.
func (p *Pending) commit(publish func() error) error {
	if err := p.Sync(); err != nil {
		return err
	}
	if err := publish(); err != nil {
		return err
	}
	return Sync(filepath.Dir(p.path))
}

// MakeDir makes a private directory and those above it, durably.
func MakeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := MakeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Sync(parent)
}

// Sync makes a file's content, or the names in a directory, outlast a power cut.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

package file

import (
	"io"
	"io/fs"
	"os"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Version is a file as it stood before it was read. Replacing the file through
// its Version does not undo what an editor or a script has written since.
type Version struct {
	path string
	// info is nil for a file that was not there.
	info fs.FileInfo
}

// VersionOf must be called before the file is read.
func VersionOf(path string) Version {
	info, _ := os.Stat(path) // the read reports what is wrong
	return Version{path: path, info: info}
}

// Changed is the error of a write that would have undone another.
func Changed(path string) *fault.Error {
	return fault.Errorf(api.CodeChanged, "%s has changed since it was read, so it was not written", path).
		WithHint("read it again, and repeat the change")
}

// Write is Replace for data that is at hand.
func (v Version) Write(data []byte) error { return v.Replace(writing(data)) }

// Replace replaces the file unless it has changed. Editors take no lock, so it
// looks as late as it can: after the slow sync, and just before the rename.
func (v Version) Replace(fill func(io.Writer) error) error {
	path, mode := existing(v.path)
	return write(path, mode, fill, func(p *Pending) error {
		return p.commit(func() error {
			if !v.isCurrent() {
				return Changed(v.path)
			}
			return p.rename()
		})
	})
}

func (v Version) isCurrent() bool {
	now := VersionOf(v.path).info
	if now == nil || v.info == nil {
		return now == nil && v.info == nil
	}
	return os.SameFile(now, v.info) && now.Size() == v.info.Size() && now.ModTime().Equal(v.info.ModTime())
}

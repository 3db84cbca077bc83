package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Files lists the log files of a home, oldest first, without opening them.
func Files(home string) ([]api.LogFile, error) {
	found, err := list(home)
	if err != nil {
		return nil, err
	}
	return found.describe(), nil
}

// listing is what a log directory holds.
type listing struct {
	files    []fs.FileInfo // oldest first
	warnings []string
}

func list(home string) (listing, error) {
	dir := filepath.Dir(Path(home))
	info, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return listing{}, nil
	}
	if err != nil {
		return listing{}, err
	}
	if !info.IsDir() {
		return listing{}, fault.Errorf(fault.CodeUnsafeLogPath, "the log directory %s is %s", dir, kindOf(info)).
			WithHint("replace it with a real directory")
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return listing{}, err
	}
	var found listing
	for _, entry := range entries {
		if rotationNumber(entry.Name()) < 0 {
			continue
		}
		switch info, err := entry.Info(); {
		case errors.Is(err, fs.ErrNotExist): // renamed just now
		case err != nil:
			return listing{}, err
		case info.Mode().IsRegular():
			found.files = append(found.files, info)
		default:
			found.warnings = append(found.warnings, fmt.Sprintf("%s is %s, and was not read", info.Name(), kindOf(info)))
		}
	}
	slices.SortStableFunc(found.files, func(a, b fs.FileInfo) int {
		return cmp.Compare(rotationNumber(b.Name()), rotationNumber(a.Name()))
	})
	found.files = lastOf(found.files, keptFiles)
	return found, nil
}

// rotationNumber is 0 for the live log, and negative for a name that is not a log's.
func rotationNumber(name string) int {
	if name == liveName {
		return 0
	}
	digits, isRotation := strings.CutPrefix(name, liveName+".")
	number, err := strconv.ParseUint(digits, 10, 16)
	if !isRotation || err != nil || len(digits) > 3 {
		return -1
	}
	return int(number)
}

func kindOf(info fs.FileInfo) string {
	switch info.Mode().Type() {
	case 0:
		return "a file"
	case fs.ModeDir:
		return "a directory"
	case fs.ModeSymlink:
		return "a symbolic link"
	case fs.ModeNamedPipe:
		return "a named pipe"
	default:
		return "a socket or device"
	}
}

func (l listing) describe() []api.LogFile {
	files := make([]api.LogFile, len(l.files))
	for i, info := range l.files {
		files[i] = api.LogFile{Name: info.Name(), Size: info.Size(), ModifiedAt: api.Timestamp(info.ModTime())}
	}
	return files
}

func isSameFile(a, b fs.FileInfo) bool { return a.Name() == b.Name() && os.SameFile(a, b) }

// isUnchanged reports whether nothing was written, moved or removed between two listings.
func (l listing) isUnchanged(later listing) bool {
	return slices.Equal(l.warnings, later.warnings) && slices.EqualFunc(l.files, later.files, func(a, b fs.FileInfo) bool {
		return isSameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
	})
}

// snapshot is a log directory held open, so that a rotation no longer disturbs it.
type snapshot struct {
	listing
	// written are the files that are not empty, oldest first. Until a new log
	// has its first byte, the Runtime may still be writing to the one before.
	written []*logFile
}

// takeSnapshot fails with errChanged if it meets a rotation under way.
func takeSnapshot(home string) (_ *snapshot, err error) {
	found, err := list(home)
	if err != nil {
		return nil, err
	}
	s := &snapshot{listing: found}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	// Newest first: once a file is seen to have begun, the size of the one before it is final.
	for _, info := range slices.Backward(found.files) {
		if err := s.prepend(filepath.Join(filepath.Dir(Path(home)), info.Name()), info); err != nil {
			return nil, err
		}
	}
	again, err := list(home)
	if err == nil && !slices.EqualFunc(found.files, again.files, isSameFile) {
		err = errChanged
	}
	return s, err
}

// prepend opens the next older file.
func (s *snapshot) prepend(path string, listed fs.FileInfo) error {
	file, err := openToRead(path, syscall.O_NOFOLLOW)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errChanged
	case errors.Is(err, fs.ErrPermission) && listed.Name() != liveName:
		s.warnings = append(s.warnings, listed.Name()+" was not read: permission denied")
		return nil
	case err != nil:
		return err
	case !os.SameFile(listed, file.FileInfo):
		file.handle.Close()
		return errChanged
	case file.Size() == 0:
		file.handle.Close()
		return nil
	}
	if len(s.written) > 0 {
		s.written[0].older = file
	}
	s.written = slices.Insert(s.written, 0, file)
	return nil
}

// newest is nil if nothing has been written.
func (s *snapshot) newest() *logFile {
	if len(s.written) == 0 {
		return nil
	}
	return s.written[len(s.written)-1]
}

func (s *snapshot) close() {
	for _, file := range s.written {
		file.handle.Close()
	}
}

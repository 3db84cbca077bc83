package home

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	lowBytes      = 1 << 30
	criticalBytes = 100 << 20
	lowFiles      = 1000
)

// Space is what is left on a disk.
type Space struct {
	Bytes uint64
	// Files is how many more it can hold. It counts only if LimitsFiles.
	Files       uint64
	LimitsFiles bool
}

// Space measures the disk that the home is on, or would be made on.
func (h Home) Space() (Space, error) {
	var stat unix.Statfs_t
	dir := h.Dir
	err := unix.Statfs(dir, &stat)
	for errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		err = unix.Statfs(dir, &stat)
	}
	return Space{Bytes: stat.Bavail * uint64(stat.Bsize), Files: stat.Ffree, LimitsFiles: stat.Files > 0}, err
}

// IsLow reports whether it is time to make room.
func (s Space) IsLow() bool { return s.Bytes < lowBytes || s.lacksFiles() }

// IsCritical reports whether OpenAlice is about to fail, if it has not.
func (s Space) IsCritical() bool { return s.Bytes < criticalBytes || (s.LimitsFiles && s.Files == 0) }

func (s Space) lacksFiles() bool { return s.LimitsFiles && s.Files < lowFiles }

func (s Space) String() string {
	switch {
	case s.LimitsFiles && s.Files == 0:
		return "it can hold no more files"
	case s.lacksFiles():
		return fmt.Sprintf("it can hold only %d more files", s.Files)
	case s.Bytes < 1<<30:
		return fmt.Sprintf("%d MiB is free", s.Bytes>>20)
	default:
		return fmt.Sprintf("%.1f GiB is free", float64(s.Bytes)/(1<<30))
	}
}

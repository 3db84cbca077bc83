package api

import (
	"errors"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	// maxListedPaths and maxListedText keep a PathList well within a line of the protocol.
	maxListedPaths = 1000
	maxListedText  = 512
)

// CopyReport names what a copy of a home does not hold exactly as it is on the disk.
type CopyReport struct {
	// Missed could not be read, and are left out. A copy with any is incomplete.
	Missed PathList `json:"missed,omitzero"`
	// Unsteady never held still or were not whole, and are taken as they were.
	Unsteady PathList `json:"unsteady,omitzero"`
	// Brought are taken from the place in their note, where a link or a setting keeps them.
	Brought PathList `json:"brought,omitzero"`
	// OutsideLinks are kept as links to the place in their note. What is there is not in the copy.
	OutsideLinks PathList `json:"outsideLinks,omitzero"`
}

// Complete reports whether all that should be in the copy could be read.
func (r CopyReport) Complete() bool { return r.Missed.Count == 0 }

// PathList names the first of Count paths.
type PathList struct {
	Count int        `json:"count"`
	Paths []PathNote `json:"paths"`
}

// PathNote is a path in a home, and a remark on it.
type PathNote struct {
	Path string `json:"path"`
	Note string `json:"note"`
}

// Add counts a path, and names it if there is room.
func (l *PathList) Add(path, note string) {
	clip := func(text string) string {
		if len(text) > maxListedText {
			return text[:maxListedText] + "..."
		}
		return text
	}
	l.Count++
	if len(l.Paths) < maxListedPaths {
		l.Paths = append(l.Paths, PathNote{clip(path), clip(note)})
	}
}

// CheckExclude checks a pattern of paths to leave out of a backup. Its error reads on from the pattern's name.
func CheckExclude(pattern string) error {
	switch {
	case strings.Trim(pattern, "/. ") == "":
		return errors.New("must name something inside the home")
	case strings.HasPrefix(pattern, "!"):
		return errors.New(`cannot begin with !, since nothing can be included again; write \! for a name that begins with one`)
	case strings.HasPrefix(pattern, "~/"), slices.Contains(strings.Split(pattern, "/"), ".."):
		return errors.New("must be a name, or a path from the home such as workspaces/*/*/data")
	case !doublestar.ValidatePattern(pattern):
		return errors.New("has a [ or a { that is not closed, or ends with a backslash")
	default:
		return nil
	}
}

// Package dated names the archives of a project in a directory by their times, and deletes those that retention no longer
// wants. The origin uses it for a backup that is asked for, and the agent for a scheduled one.
package dated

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
	"alicectl/registry"
)

const (
	// dateLayout sorts as time does, and has no colon, which some disks for backups refuse.
	dateLayout     = "2006-01-02T150405Z"
	incompleteMark = ".incomplete"
	// abandonedAfter is when the temporary file of a backup that was killed is surely no longer being written.
	abandonedAfter = 24 * time.Hour
)

// Series is the archives of one project in one directory.
type Series struct {
	dir string
	// prefix begins all their names.
	prefix string
}

// SeriesOf tells apart two homes that have the same names, as the default projects of two laptops do, so that
// neither's backups are deleted for the other's. Nor may one without credentials take the place of one with them.
func SeriesOf(dir, machine string, contents api.Contents) Series {
	key := contents.Source.Key
	if !registry.ValidKey(key) { // it comes from the agent
		key = "project"
	}
	identity := sha256.Sum256([]byte(contents.Source.Identity))
	prefix := fmt.Sprintf("%s.%s.%x", strings.Trim(filepath.Base(machine), "/"), key, identity[:3])
	if contents.WithoutCredentials {
		prefix += ".without-credentials"
	}
	return Series{dir, prefix}
}

// Partial is the path to give file.Begin for an archive that has no date yet.
func (s Series) Partial() string { return filepath.Join(s.dir, s.prefix+".partial") }

// Path dates backups that follow within a second of each other a second apart, so that their names sort as they were made.
func (s Series) Path(made time.Time, complete, encrypted bool) string {
	names, _ := s.names() // the caller looks again at the name that is chosen
	made = made.UTC().Truncate(time.Second)
	for _, other := range s.parse(names) {
		if !other.CreatedAt.Before(made) && other.CreatedAt.Sub(made) < time.Minute {
			made = other.CreatedAt.Add(time.Second)
		}
	}
	name := s.prefix + "." + made.Format(dateLayout)
	if !complete {
		name += incompleteMark
	}
	name += ".tar.zst"
	if encrypted {
		name += ".age"
	}
	return filepath.Join(s.dir, name)
}

// names lists the plain files in the directory, in order.
func (s Series) names() (names []string, err error) {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// parse describes those of the names that are of the series. Each Location is the name.
func (s Series) parse(names []string) (backups []api.BackupRecord) {
	form := regexp.MustCompile(`^\.(\d{4}-\d\d-\d\dT\d{6}Z)(\.incomplete)?\.tar\.zst(\.age)?$`)
	for _, name := range names {
		rest, isOurs := strings.CutPrefix(name, s.prefix)
		parts := form.FindStringSubmatch(rest)
		if !isOurs || parts == nil {
			continue
		}
		if made, err := time.Parse(dateLayout, parts[1]); err == nil {
			backups = append(backups, api.BackupRecord{CreatedAt: made, Location: name, Complete: parts[2] == ""})
		}
	}
	return backups
}

// Prune deletes the backups that the one at newest has made needless, and what killed backups have left.
func (s Series) Prune(newest string, keep api.Retention) (deleted []string, err error) {
	names, err := s.names()
	for _, name := range s.expired(names, filepath.Base(newest), keep) {
		path := filepath.Join(s.dir, name)
		if failure := os.Remove(path); failure == nil {
			deleted = append(deleted, path)
		} else if !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	for _, name := range names {
		if !strings.HasPrefix(name, "."+s.prefix+".partial") {
			continue
		}
		if info, err := os.Lstat(filepath.Join(s.dir, name)); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(s.dir, name)) // the next backup tries again
		}
	}
	return deleted, err
}

func (s Series) expired(names []string, newest string, keep api.Retention) (old []string) {
	others := s.parse(slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return name == newest }))
	slices.Reverse(others)
	for _, made := range s.parse([]string{newest}) {
		for _, backup := range keep.Expired(made, others, time.Local) {
			old = append(old, backup.Location)
		}
	}
	return old
}

// MarkMissing marks the files that this computer wrote, and no longer has.
func MarkMissing(records []api.BackupRecord) {
	host, _ := os.Hostname()
	for i, record := range records {
		if record.Snapshot == "" && record.Host == host {
			_, err := os.Stat(record.Location)
			records[i].Missing = errors.Is(err, fs.ErrNotExist)
		}
	}
}

// Package backuplog records the backups that have been made of a project, and its schedule, and says when the next is due.
// All that is on the project's machine and outside its home, in small files, so that a status can afford to read it.
package backuplog

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/statefile"
	"alicectl/registry/file"
)

const (
	// maxRecords are kept, and the last good backup however old it is.
	maxRecords  = 100
	maxFileSize = 4 << 20
	lockTimeout = 5 * time.Second
)

// Log is the record of one project.
type Log struct{ path string }

type document struct {
	Backups []api.BackupRecord `json:"backups"`
}

// Of is the log of the project with that id. stateDir is our directory in the Supervisor root.
func Of(stateDir, projectID string) Log {
	return Log{filepath.Join(stateDir, "backups", projectID+".json")}
}

// Read lists the recorded backups, newest first. There are none if the file is absent.
func (l Log) Read() ([]api.BackupRecord, error) {
	var stored document
	if err := statefile.ReadJSON(l.path, maxFileSize, &stored); err != nil {
		return nil, err
	}
	return stored.Backups, nil
}

// LastGood is the newest backup that is api.BackupRecord.Good, or nil.
func (l Log) LastGood() (*api.BackupRecord, error) {
	records, err := l.Read()
	if at := slices.IndexFunc(records, api.BackupRecord.Good); at >= 0 {
		return &records[at], nil
	}
	return nil, err
}

// Add records a backup, and forgets those on its host whose files or snapshots were deleted. Adding one twice does no harm.
func (l Log) Add(ctx context.Context, record api.BackupRecord, deleted []string) error {
	if err := file.MakeDir(filepath.Dir(l.path)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(l.path + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	records, err := l.Read()
	if code := fault.CodeOf(err); err != nil && code != api.CodeHomeFile && code != api.CodeTooLarge { // a damaged log begins again
		return err
	}
	return statefile.WriteJSON(l.path, maxFileSize, document{with(records, record, deleted)})
}

func with(records []api.BackupRecord, record api.BackupRecord, deleted []string) []api.BackupRecord {
	records = slices.DeleteFunc(records, func(old api.BackupRecord) bool {
		name := cmp.Or(old.Snapshot, old.Location)
		return old.Host == record.Host && (name == cmp.Or(record.Snapshot, record.Location) || slices.Contains(deleted, name))
	})
	records = slices.Insert(records, 0, record)
	slices.SortStableFunc(records, func(a, b api.BackupRecord) int { return b.CreatedAt.Compare(a.CreatedAt) })
	if len(records) <= maxRecords {
		return records
	}
	if good := slices.IndexFunc(records, api.BackupRecord.Good); good >= maxRecords {
		return append(records[:maxRecords], records[good])
	}
	return records[:maxRecords]
}

package api

import (
	"fmt"
	"slices"
	"time"

	"alicectl/agent/api/fault"
)

// Methods of backups in a restic repository, and of putting a project back. Those that write end with their link.
const (
	MethodBackupToRepository Method[RepositoryBackupParams, RepositoryBackup] = "backup.toRepository"
	MethodListBackups        Method[ListBackupsParams, BackupList]            = "backup.list"
	MethodRestoreSnapshot    Method[RestoreSnapshotParams, TransferResult]    = "backup.restoreSnapshot"
	MethodVerifySnapshot     Method[SnapshotChoice, Contents]                 = "backup.verifySnapshot"
	// MethodReplace is piped, and reads an archive, unless it is given a snapshot.
	MethodReplace Method[ReplaceParams, Replacement] = "backup.replace"
)

// Codes of repositories, and of putting a project back.
const (
	CodeProgramMissing fault.Code = "EPROGRAMMISSING" // restic or age is not installed
	CodeRepository     fault.Code = "EREPOSITORY"     // restic failed
	CodeNoRepository   fault.Code = "ENOREPOSITORY"   // a destination is not there, or not mounted
	CodeNoSnapshot     fault.Code = "ENOSNAPSHOT"
	CodeNoPassphrase   fault.Code = "ENOPASSPHRASE"
	CodeNotReplaceable fault.Code = "ENOTREPLACEABLE"
)

// RepositoryBackupParams ask for a snapshot of a home.
type RepositoryBackupParams struct {
	BackupParams
	Repository Repository `json:"repository"`
	Keep       Retention  `json:"keep,omitzero"`
}

// RepositoryBackup is a snapshot that has been stored, unless Snapshot is "". Its SHA256 is empty.
type RepositoryBackup struct {
	BackedUp
	Repository string `json:"repository"`
	Snapshot   string `json:"snapshot"`
	// AddedBytes were new to the repository, before compression.
	AddedBytes int64 `json:"addedBytes"`
	// Deleted are the snapshots that retention has removed.
	Deleted []string `json:"deleted,omitempty"`
}

// ListBackupsParams ask for a project's backups or, with a Repository, for all of ours that are in that.
type ListBackupsParams struct {
	Selection  Selection   `json:"selection"`
	Repository *Repository `json:"repository,omitempty"`
}

// BackupList has the newest backup first.
type BackupList struct {
	// Project and Status are empty in the list of a repository.
	Project string         `json:"project,omitempty"`
	Status  *BackupStatus  `json:"status,omitempty"`
	Backups []BackupRecord `json:"backups"`
}

// SnapshotChoice names one snapshot.
type SnapshotChoice struct {
	Repository Repository `json:"repository"`
	// ID may be shortened. Without one, the choice is the latest good snapshot of the Project.
	ID string `json:"id,omitempty"`
	// Project is a key. It may be "" if the repository has only one project.
	Project string `json:"project,omitempty"`
}

// RestoreSnapshotParams ask for a new project from a snapshot.
type RestoreSnapshotParams struct {
	ReceiveParams
	Snapshot SnapshotChoice `json:"snapshot"`
}

// ReplaceParams ask for a stopped project to be put back to one of its backups.
type ReplaceParams struct {
	Selection Selection       `json:"selection"`
	Snapshot  *SnapshotChoice `json:"snapshot,omitempty"`
	// Reviewed is the Digest that the user agreed to. Without it, the backup is checked and nothing is changed.
	Reviewed  string    `json:"reviewed,omitempty"`
	Operation Operation `json:"operation"`
}

// Replacement is what putting a project back would do or, if it has KeptAt, has done. It holds no secret.
type Replacement struct {
	Project  string   `json:"project"`
	Home     string   `json:"home"`
	Snapshot string   `json:"snapshot,omitempty"`
	Contents Contents `json:"contents"`
	// Changes are those to broker accounts and their guards, in words.
	Changes []string `json:"changes"`
	// Kept are the ledgers and markers that stay as they are now. Rewound are those that cannot be read, and come from the backup.
	Kept    []string `json:"kept"`
	Rewound []string `json:"rewound"`
	// Role and Mode are those that the project has, and keeps.
	Role   RoleName    `json:"role"`
	Mode   TradingMode `json:"mode"`
	Digest string      `json:"digest"`
	// KeptAt is where the home that was replaced is.
	KeptAt string `json:"keptAt,omitempty"`
}

// Expired picks what to delete from the backups of one project, once newest has been made. The others are in order, newest first.
// newest is kept whatever the dates say, and if it is incomplete no complete backup goes. An incomplete one
// goes once as many others are newer as the largest of the counts. Days begin in zone.
func (r Retention) Expired(newest BackupRecord, others []BackupRecord, zone *time.Location) (expired []BackupRecord) {
	counts, periods := []int{r.Last, r.Daily, r.Weekly, r.Monthly}, [4][]string{}
	if slices.Max(counts) <= 0 {
		return nil
	}
	for i, backup := range append([]BackupRecord{newest}, others...) {
		keep := i < slices.Max(counts)
		if backup.Complete {
			keep = !newest.Complete
			at := backup.CreatedAt.In(zone)
			for rule, period := range []string{fmt.Sprint(i), at.Format(time.DateOnly), fmt.Sprint(at.ISOWeek()), at.Format("2006-01")} {
				if len(periods[rule]) < counts[rule] && (rule == 0 || !slices.Contains(periods[rule], period)) {
					periods[rule], keep = append(periods[rule], period), true
				}
			}
		}
		if !keep {
			expired = append(expired, backup)
		}
	}
	return expired
}

// RecordOf describes a backup that holds those contents.
func RecordOf(contents Contents, location, host string) BackupRecord {
	createdAt, _ := time.Parse(time.RFC3339, contents.CreatedAt) // without a time it never counts as recent
	return BackupRecord{
		CreatedAt: createdAt, Location: location, Host: host, Project: contents.Source.Key,
		Complete: contents.Complete(), WithoutCredentials: contents.WithoutCredentials, Files: contents.Files, Bytes: contents.Bytes,
	}
}

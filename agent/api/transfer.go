package api

import (
	"time"

	"alicectl/agent/api/fault"
)

// Methods that move a home. Those marked as piped announce a socket in an
// event, take lanes joined to it by MethodLane, and use them as one Striped connection.
const (
	// MethodScanHome says what of a home would travel, and changes nothing.
	MethodScanHome Method[ScanParams, HomeScan] = "transfer.survey"
	// MethodInspectDestination says whether a home could arrive, and changes nothing.
	MethodInspectDestination Method[Destination, DestinationReport] = "transfer.inspect"
	// MethodSend and MethodReceive are piped, to each other.
	MethodSend    Method[SendParams, Sent]              = "transfer.send"
	MethodReceive Method[ReceiveParams, TransferResult] = "transfer.receive"
	// MethodPlanBackup fails if a backup would, and changes nothing.
	MethodPlanBackup Method[BackupParams, BackupPlan] = "transfer.planBackup"
	// MethodRecordBackup tells a project's machine of a backup that is safely stored.
	MethodRecordBackup Method[RecordBackupParams, None] = "transfer.recordBackup"
	// MethodBackup is piped, and writes an archive.
	MethodBackup Method[BackupParams, BackedUp] = "transfer.backup"
	// MethodRestore and MethodVerifyBackup are piped, and read one.
	MethodRestore      Method[ReceiveParams, TransferResult] = "transfer.restore"
	MethodVerifyBackup Method[None, Contents]                = "transfer.verify"
	MethodLane         Method[LaneParams, None]              = "transfer.lane"
)

// Codes of a transfer, a backup or a restore.
const (
	CodeTransferBlocked fault.Code = "ETRANSFERBLOCKED"
	CodeTransferPlan    fault.Code = "ETRANSFERPLAN"
	CodeTransform       fault.Code = "ETRANSFORM"
	CodeTransferSecret  fault.Code = "ETRANSFERSECRET"
	CodeTransferStream  fault.Code = "ETRANSFERSTREAM" // what arrived was refused
	CodeTransferCut     fault.Code = "ETRANSFERCUT"    // the other end went away
	CodeSourceChanged   fault.Code = "ESOURCECHANGED"
	CodeBackup          fault.Code = "EBACKUP" // the file is damaged, or is no backup
	CodeBackupKey       fault.Code = "EBACKUPKEY"
	CodeUnreadable      fault.Code = "EUNREADABLE" // a ledger, the accounts or their key cannot be read whole
	CodeIncomplete      fault.Code = "EINCOMPLETE" // a backup was written without what could not be read
	CodeNoSpace         fault.Code = "ENOSPC"
)

// Codes of a plan's blockers, besides some of those above and CodeRetired.
const (
	CodeSourceRunning  fault.Code = "ESOURCERUNNING"
	CodeSplitRoot      fault.Code = "ESPLITROOT"
	CodeIssuePolicy    fault.Code = "EISSUEPOLICY"
	CodeLinkedWorktree fault.Code = "ELINKEDWORKTREE"
	CodeGitPortability fault.Code = "EGITPORTABILITY"
	CodeDestProject    fault.Code = "EDESTPROJECT"
	CodeDestHome       fault.Code = "EDESTHOME"
)

// OwnerPolicy says what becomes of a scheduled Issue that a Session owns, since Sessions do not travel.
type OwnerPolicy string

// The owner policies.
const (
	KeepBlocked   OwnerPolicy = "keep-blocked"
	NewThenResume OwnerPolicy = "new-then-resume"
)

// Packing chooses what is taken from a home.
type Packing struct {
	// Backup takes the complete home, and not only what is portable.
	Backup             bool        `json:"backup,omitempty"`
	WithoutCredentials bool        `json:"withoutCredentials,omitempty"`
	OwnerPolicy        OwnerPolicy `json:"ownerPolicy,omitempty"`
	// KeepSource leaves the source active, and makes the copy a standby.
	KeepSource bool `json:"keepSource,omitempty"`
	// Exclude are patterns of paths that a backup leaves out, besides those of the project's setting. See CheckExclude.
	Exclude []string `json:"exclude,omitempty"`
}

// ScanParams name a source.
type ScanParams struct {
	Selection Selection `json:"selection"`
	Packing   Packing   `json:"packing"`
	// Machine is the origin's key for the source's machine, by which a standby finds its original.
	Machine string `json:"machine,omitempty"`
	// WithPacks has a transfer take the active Broker Packs. It is no part of the Packing, so either way the transfer is the same one.
	WithPacks bool `json:"withPacks,omitempty"`
	// ListEntries asks for every entry, and ListExcluded for every path that stays, in events.
	ListEntries  bool `json:"listEntries,omitempty"`
	ListExcluded bool `json:"listExcluded,omitempty"`
}

// SendParams ask for the home that was scanned.
type SendParams struct {
	ScanParams
	// Digest is that of the HomeScan. A home that no longer matches it is not sent.
	Digest     string `json:"digest"`
	TransferID string `json:"transferId"`
	// Repeat says that the destination has this transfer already, so that it makes no further copy.
	Repeat bool `json:"repeat,omitempty"`
	// StopSource copies a project while it runs, and then stops it, once it is Idle.
	StopSource bool `json:"stopSource,omitempty"`
	Idle       Idle `json:"idle,omitzero"`
	// To is where the copy will be.
	To        Place     `json:"to"`
	Operation Operation `json:"operation"`
}

// Sent is the source's side of a finished transfer.
type Sent struct {
	Retired bool `json:"retired"`
	// Stopped says that the transfer stopped the project, and Resumed that it has started it again.
	Stopped bool `json:"stopped,omitempty"`
	Resumed bool `json:"resumed,omitempty"`
	// ResumeError is why a source that is kept is not running again.
	ResumeError *fault.Error `json:"resumeError,omitempty"`
	// StoppedByOther says that a down, or a crash, came during the transfer.
	StoppedByOther bool `json:"stoppedByOther,omitempty"`
}

// Destination is a project that does not exist yet.
type Destination struct {
	Key string `json:"key"`
	// DisplayName is the source's if it is empty.
	DisplayName string `json:"displayName,omitempty"`
	Home        string `json:"home"`
}

// DestinationReport is what a machine says of a Destination.
type DestinationReport struct {
	ProjectID string `json:"projectId"`
	// Home is absolute, with links resolved.
	Home      string `json:"home"`
	FreeBytes int64  `json:"freeBytes"`
	// StagedBytes are left from an earlier attempt.
	StagedBytes int64 `json:"stagedBytes"`
	// Arrived is the receipt in the home, if it exists. The Blockers do not stop that same transfer.
	Arrived *TransferReceipt `json:"arrived,omitempty"`
	// Replaces says that the home is the project's own retired ancestor, which is to be kept aside.
	Replaces bool `json:"replaces,omitempty"`
	// Platform is the machine's, and Packs are the engines whose Broker Packs the new home would get from that ancestor.
	Platform string         `json:"platform,omitempty"`
	Packs    []string       `json:"packs,omitempty"`
	Blockers []*fault.Error `json:"blockers"`
}

// ReceiveParams say where a home is to arrive.
type ReceiveParams struct {
	Destination Destination `json:"destination"`
	// TransferID and Move are empty for a restore.
	Move       Move      `json:"move,omitzero"`
	TransferID string    `json:"transferId,omitempty"`
	Operation  Operation `json:"operation"`
}

// TransferResult is a home that has been published and registered.
type TransferResult struct {
	Receipt  TransferReceipt `json:"receipt"`
	Project  Project         `json:"project"`
	Contents Contents        `json:"contents"`
	Role     Role            `json:"role"`
	// ReusedBytes were there from an earlier attempt.
	ReusedBytes int64 `json:"reusedBytes"`
	// Renamed are the entries whose names the new disk cannot hold. Each note is the path that the entry has instead.
	Renamed PathList `json:"renamed,omitzero"`
	// LinksNotMade are links that the new disk cannot hold, and OutsideLinks those that leave the new home. Each note is a target.
	LinksNotMade PathList `json:"linksNotMade,omitzero"`
	OutsideLinks PathList `json:"outsideLinks,omitzero"`
	// GitOutside is as in Contents.
	GitOutside PathList `json:"gitOutside,omitzero"`
	// SwitchedOff is what would have run on the new machine, and was not trusted. After a restore it is the
	// settings that were not applied, and each Path is the file that has their values.
	SwitchedOff []Runnable `json:"switchedOff,omitempty"`
	// KeptAside is where the retired home that was replaced is now.
	KeptAside string `json:"keptAside,omitempty"`
}

// TransferReceipt is kept in a home that has arrived.
type TransferReceipt struct {
	SchemaVersion        int    `json:"schemaVersion"`
	TransferID           string `json:"transferId"`
	SourceProjectID      string `json:"sourceProjectId"`
	DestinationProjectID string `json:"destinationProjectId"`
	DestinationHome      string `json:"destinationHome"`
	Files                int    `json:"files"`
	Bytes                int64  `json:"bytes"`
	ManifestSHA256       string `json:"manifestSha256"`
	// Credentials is "included" or "omitted".
	Credentials      string `json:"credentials"`
	SessionsImported int    `json:"sessionsImported"`
	PublishedAt      string `json:"publishedAt"`
	// Ancestors are the ids of the homes that the source had itself come from.
	Ancestors []string `json:"ancestors,omitempty"`
}

// BackupParams ask for an archive of a home.
type BackupParams struct {
	ScanParams
	// StopSource stops a Runtime that is running, and starts it again whatever becomes of the backup.
	StopSource bool      `json:"stopSource,omitempty"`
	Idle       Idle      `json:"idle,omitzero"`
	Operation  Operation `json:"operation"`
}

// BackupPlan is what a backup is expected to hold.
type BackupPlan struct {
	Scan HomeScan `json:"survey"`
}

// BackupRecord is a backup that was finished.
type BackupRecord struct {
	// CreatedAt is when the copy began, by the clock of the project's machine.
	CreatedAt time.Time `json:"createdAt"`
	// Project is the key that the project had.
	Project string `json:"project,omitempty"`
	// Snapshot is restic's id, or "" for a file.
	Snapshot string `json:"snapshot,omitempty"`
	// Location is the file or the repository, and Host the name of the computer that wrote to it.
	Location           string `json:"location"`
	Host               string `json:"host"`
	Complete           bool   `json:"complete"`
	WithoutCredentials bool   `json:"withoutCredentials,omitempty"`
	Files              int    `json:"files"`
	Bytes              int64  `json:"bytes"`
	// Missing is set in a list, for a file that is no longer there or whose disk is not mounted.
	Missing bool `json:"missing,omitempty"`
}

// State is the backup in a word or two.
func (r BackupRecord) State() string {
	switch {
	case r.Missing:
		return "missing"
	case !r.Complete:
		return "incomplete"
	case r.WithoutCredentials:
		return "no credentials"
	default:
		return "good"
	}
}

// Good reports whether the project could be brought back from the backup, with its accounts.
func (r BackupRecord) Good() bool { return r.Complete && !r.WithoutCredentials }

// RecordBackupParams describe a new backup.
type RecordBackupParams struct {
	Selection Selection    `json:"selection"`
	Record    BackupRecord `json:"record"`
	// Deleted are the files on the same Host, or the snapshots, of older backups that made room for it.
	Deleted []string `json:"deleted,omitempty"`
}

// BackedUp describes an archive that has been written.
type BackedUp struct {
	Scan HomeScan `json:"survey"`
	// SHA256 is that of the archive, before any encryption.
	SHA256    string `json:"sha256"`
	Restarted bool   `json:"restarted"`
	// RestartError is why a Runtime that was stopped is not running again. The archive is whole all the same.
	RestartError *fault.Error `json:"restartError,omitempty"`
}

// LaneParams name the socket that a piped request has announced.
type LaneParams struct {
	Socket string `json:"socket"`
}

// EventTransfer carries, in Transfer, news of a home on its way.
const EventTransfer EventKind = "transfer"

// TransferEvent has one field set. Surfaces are given only Progress.
type TransferEvent struct {
	Socket   string    `json:"socket,omitempty"`
	Entries  []Entry   `json:"entries,omitempty"`
	Progress *Progress `json:"progress,omitempty"`
	// Excluded are paths that stay. Each note is the reason.
	Excluded []PathNote `json:"excluded,omitempty"`
}

// Progress counts files and their bytes before compression.
type Progress struct {
	Files      int   `json:"files"`
	TotalFiles int   `json:"totalFiles"`
	Bytes      int64 `json:"bytes"`
	TotalBytes int64 `json:"totalBytes"`
	// BytesPerSecond and Left are zero until they can be told.
	BytesPerSecond int64         `json:"bytesPerSecond"`
	Left           time.Duration `json:"leftNanos"`
}

// Obstacles are all that keeps a home of that size from arriving.
func (r DestinationReport) Obstacles(totals Totals) []*fault.Error {
	if needed := totals.RequiredFreeBytes() - r.StagedBytes; len(r.Blockers) == 0 && r.FreeBytes < needed {
		return []*fault.Error{fault.Errorf(CodeNoSpace, "the disk of %s has %d MiB free, and %d MiB are needed", r.Home,
			r.FreeBytes>>20, needed>>20+1).
			WithHint("make room, or choose a --to-home on another disk")}
	}
	return r.Blockers
}

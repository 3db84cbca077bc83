package api

import (
	"time"

	"alicectl/agent/api/fault"
)

// Methods that delete a project, and what alicectl keeps on a machine. A plan makes every check of its change, and changes nothing.
const (
	MethodPlanPurge Method[RemoveParams, PurgePlan] = "project.purge.plan"
	MethodPurge     Method[PurgeParams, PurgePlan]  = "project.purge"
	MethodPlanClean Method[None, CleanPlan]         = "machine.clean.plan"
	// MethodClean is not journaled, since it deletes the journal. It runs to its end, and is safe to repeat.
	MethodClean Method[None, CleanPlan] = "machine.clean"
)

// CodeNotDeleted refuses to delete a directory that is not plainly, and only, what was named.
const CodeNotDeleted fault.Code = "ENOTDELETED"

// PurgeLimit is how long measuring or deleting a home may take.
const PurgeLimit = time.Hour

// PurgeParams name a project, and the home that the user has agreed to delete.
type PurgeParams struct {
	Key    string `json:"key"`
	Home   string `json:"home"`
	HomeID string `json:"homeId,omitempty"`
}

// PurgePlan is what a purge deletes.
type PurgePlan struct {
	Project Project `json:"project"`
	Files   int     `json:"files"`
	Bytes   int64   `json:"bytes"`
	// Entries are the first names in the home itself, and MoreEntries counts the rest.
	Entries     []string `json:"entries"`
	MoreEntries int      `json:"moreEntries,omitempty"`
	Role        Role     `json:"role"`
	// Accounts counts the broker accounts.
	Accounts int `json:"accounts"`
	// LastBackup is the newest that the project could be brought back from, or nil if none is on record.
	LastBackup *BackupRecord `json:"lastBackup"`
	// ChangedAt is when a file of the home was last written, leaving out logs and locks.
	ChangedAt time.Time `json:"changedAt,omitzero"`
	Services  []Service `json:"services"`
	// Outside are the first directories that belong to the project and are not in its home. They stay.
	Outside []string `json:"outside"`
	// SetAside are the earlier copies that a restore or a transfer has left beside the home. They stay, with their broker keys.
	SetAside []string `json:"setAside"`
}

// CleanPlan is what cleaning a machine removes, and what it leaves.
type CleanPlan struct {
	Services []Service `json:"services"`
	// Agents is the directory of the uploaded agents, and Records our directory in the Supervisor root.
	Agents  string `json:"agents"`
	Records string `json:"records"`
	// Alerts names the destinations and heartbeats that are among the records.
	Alerts []string `json:"alerts"`
	// Schedules are the destinations of the scheduled backups, which end.
	Schedules []string `json:"schedules"`
	// Modes are saved in their homes first.
	Modes []SavedMode `json:"modes"`
	// Homes and Config stay.
	Homes  []string `json:"homes"`
	Config string   `json:"config"`
	// Kept are files of ours that must stay.
	Kept []KeptFile `json:"kept"`
}

// SavedMode is a mode that only alicectl held a home to, and that goes into OpenAlice's own file so that it binds every CLI.
type SavedMode struct {
	Home string      `json:"home"`
	Mode TradingMode `json:"mode"`
}

// KeptFile is a file that cleaning leaves, and why.
type KeptFile struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

package api

import (
	"time"

	"alicectl/agent/api/fault"
)

// Methods that move one project to another release.
const (
	// MethodPlanUpdate and MethodPlanRollback change nothing, and fail as the change would.
	MethodPlanUpdate   Method[UpdateParams, UpdatePlan]     = "update.plan"
	MethodUpdate       Method[UpdateParams, Updated]        = "update.run"
	MethodPlanRollback Method[RollbackParams, RollbackPlan] = "rollback.plan"
	MethodRollback     Method[RollbackParams, Updated]      = "rollback.run"
)

// Codes of updating a project.
const (
	CodeUpdateFailed fault.Code = "EUPDATE"     // the new release failed, or an update is unfinished
	CodeOldRelease   fault.Code = "EOLDRELEASE" // the project's data has met a newer release
	CodeNoRollback   fault.Code = "ENOROLLBACK"
)

// The times of a probation.
const (
	// DefaultProbationWait is how long the new release may take to be up with its accounts.
	DefaultProbationWait = 20 * time.Second
	// DefaultProbation is how long it must then stay healthy, and MaxProbation the most that may be asked for.
	DefaultProbation = 10 * time.Second
	MaxProbation     = 30 * time.Second
	// VerdictLimit is the longest from Alice's being ready to the verdict. Her scheduler's first scan comes after a minute.
	VerdictLimit = 45 * time.Second
)

// ProjectRelease is the OpenAlice that a project is on, whether or not it runs.
type ProjectRelease struct {
	Version  string       `json:"version"`
	Provider ProviderKind `json:"provider"`
	// Name is the directory in cli/releases. A checkout, a bundle and a package manager's release have none.
	Name    string  `json:"name,omitempty"`
	Channel Channel `json:"channel,omitempty"`
	// NotCurrent says that it has a Name, and that cli/current points to another release.
	NotCurrent bool `json:"notCurrent,omitempty"`
	// Previous is the version that a rollback would go to, or "".
	Previous string `json:"previous,omitempty"`
	// UpdatingTo is set while an update or a rollback is unfinished.
	UpdatingTo string `json:"updatingTo,omitempty"`
}

// UpdateParams ask for a project to be moved to a release.
type UpdateParams struct {
	Selection Selection `json:"selection"`
	// Release is installed on the machine. A plan needs only its Version.
	Release ReleaseID `json:"release"`
	// UnlessNewer leaves a project alone that is on a newer release. Without it, that is an error.
	UnlessNewer bool `json:"unlessNewer,omitempty"`
	// ForNewProject only has a project with no data start on Release. It leaves cli/current alone.
	ForNewProject bool `json:"forNewProject,omitempty"`
	// Wait and Probation are the defaults if they are zero.
	Wait      time.Duration `json:"waitNanos,omitempty"`
	Probation time.Duration `json:"probationNanos,omitempty"`
	Idle      Idle          `json:"idle,omitzero"`
}

// UpdateOutcome says what an update or a rollback did.
type UpdateOutcome string

// The outcomes of an update and of a rollback.
const (
	UpdateDone     UpdateOutcome = "updated"
	UpdateUpToDate UpdateOutcome = "up-to-date"
	// UpdateNoData is for a project that has never run OpenAlice. It starts on the machine's current release.
	UpdateNoData UpdateOutcome = "no-data"
	// RolledBack leaves the data as it is, and RolledBackWithData takes it back to the snapshot.
	RolledBack         UpdateOutcome = "rolled-back"
	RolledBackWithData UpdateOutcome = "rolled-back-with-data"
	// RolledBackData takes the data back to a snapshot whose release is not known. The project stays stopped.
	RolledBackData UpdateOutcome = "rolled-back-data-only"
	// Abandoned leaves a project stopped, on the newer release, with data that could not be taken back.
	Abandoned UpdateOutcome = "abandoned"
)

// UpdatePlan is what an update would do.
type UpdatePlan struct {
	// Outcome is the one that is hoped for. From is nil with UpdateNoData, and the rest is set only with UpdateDone.
	Outcome UpdateOutcome   `json:"outcome"`
	From    *ProjectRelease `json:"from"`
	// Running says that the project is stopped for the update and started again. Any other is stopped after its probation.
	Running       bool        `json:"running"`
	Mode          TradingMode `json:"mode,omitempty"`
	ProbationMode TradingMode `json:"probationMode,omitempty"`
	// Accounts are the names of those that the new release must have.
	Accounts []string `json:"accounts,omitempty"`
	Snapshot Totals   `json:"snapshot"`
}

// Updated is a project after an update or a rollback.
type Updated struct {
	Outcome UpdateOutcome   `json:"outcome"`
	From    *ProjectRelease `json:"from"`
	To      *ProjectRelease `json:"to"`
	Status  Status          `json:"status"`
	// Snapshot is the directory of the data as it was before an update, and Aside that of the files which a rollback has replaced.
	Snapshot string `json:"snapshot,omitempty"`
	Aside    string `json:"aside,omitempty"`
	// Interruption is the time from the stop until the project ran in its own mode again.
	Interruption time.Duration `json:"interruptionNanos,omitempty"`
	// MadeCurrent says that cli/current was moved to the project's release. If it was not, WaitingFor are the projects on another.
	MadeCurrent bool     `json:"madeCurrent"`
	WaitingFor  []string `json:"waitingFor,omitempty"`
	Pruned      []string `json:"pruned,omitempty"`
}

// Text sums the result up.
func (u Updated) Text() string {
	switch {
	case u.Outcome == RolledBackData:
		return "to its snapshot; start it with the release that this data is from"
	case u.To == nil:
		return "it has not run OpenAlice"
	case u.Outcome == Abandoned:
		return "stopped on " + u.To.Version + ", with its data as it is"
	case u.Outcome == UpdateNoData:
		return "it starts on " + u.To.Version
	case u.Outcome == UpdateUpToDate || u.From == nil:
		return "already on " + u.To.Version
	case u.Outcome == RolledBackWithData:
		return "from " + u.From.Version + " to " + u.To.Version + ", with its data"
	default:
		return "from " + u.From.Version + " to " + u.To.Version
	}
}

// RollbackParams ask for a project to go back to the release that it had before its last update.
type RollbackParams struct {
	Selection Selection `json:"selection"`
	// WithData takes the data back even if no migration has run.
	WithData bool `json:"withData,omitempty"`
	// Abandon instead gives up an unfinished update or rollback whose data cannot be taken back.
	Abandon bool `json:"abandon,omitempty"`
	// Agreed is the Rewind.Snapshot of the plan that the user has agreed to. Without it, no data goes back.
	Agreed string `json:"agreed,omitempty"`
	Idle   Idle   `json:"idle,omitzero"`
}

// RollbackPlan is what a rollback would do.
type RollbackPlan struct {
	From    ProjectRelease `json:"from"`
	To      ProjectRelease `json:"to"`
	Running bool           `json:"running"`
	// OnlyData says that it is not known which release the snapshot is for, so that To is unknown too.
	OnlyData bool `json:"onlyData,omitempty"`
	// Abandons is why the data cannot be taken back, if the plan is to give that up. To is then the release that the project stays on.
	Abandons string `json:"abandons,omitempty"`
	// Migrations have run since the update.
	Migrations []string `json:"migrations"`
	// Rewind is nil if only the release goes back.
	Rewind *Rewind `json:"rewind"`
}

// Rewind is what going back to a snapshot would change.
type Rewind struct {
	Snapshot string    `json:"snapshot"`
	TakenAt  time.Time `json:"takenAt"`
	// Files are noted as "added", "changed" or "removed", by what has happened to them since.
	Files PathList `json:"files"`
	// Accounts says in words what would happen to each account or guard that has changed. It holds no secret.
	Accounts []string `json:"accounts"`
	// Mode is the one that the project keeps.
	Mode TradingMode `json:"mode"`
}

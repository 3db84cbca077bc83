package api

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Methods of a project's schedule of backups.
const (
	// MethodBackupSchedule gives nil for a project that has none.
	MethodBackupSchedule Method[BackupScheduleParams, *BackupSchedule] = "backup.schedule"
	// MethodSetBackupSchedule is a change. It fails, and keeps the old schedule, if the new one's destination cannot be used.
	MethodSetBackupSchedule Method[SetBackupScheduleParams, BackupStatus] = "backup.setSchedule"
)

// BackupSchedule has the supervisor back a project up, to either a Repository or a Directory of the project's machine.
type BackupSchedule struct {
	// When is a cron expression, in the machine's time zone, or an interval such as 6h.
	When       string      `json:"when"`
	Repository *Repository `json:"repository,omitempty"`
	// Directory gets dated archives, which are encrypted to the Recipients.
	Directory  string   `json:"directory,omitempty"`
	Recipients []string `json:"recipients,omitempty"`

	Keep               Retention `json:"keep,omitzero"`
	Exclude            []string  `json:"exclude,omitempty"`
	WithoutCredentials bool      `json:"withoutCredentials,omitempty"`
	// Machine is as in ScanParams.
	Machine string `json:"machine,omitempty"`
}

// Destination is where the backups go. It holds no secret.
func (s BackupSchedule) Destination() string {
	if s.Repository != nil {
		return s.Repository.String()
	}
	return s.Directory
}

// WithoutSecrets is the schedule as it may be shown.
func (s BackupSchedule) WithoutSecrets() BackupSchedule {
	if s.Repository != nil {
		s.Repository = &Repository{Location: s.Repository.String()}
	}
	return s
}

// Repository is one of restic's, as a machine reaches it.
type Repository struct {
	// Location is as restic takes it, and may hold a password.
	Location string `json:"location"`
	// Passphrase is "" for that of a schedule on the machine with the same Location.
	Passphrase string `json:"passphrase,omitempty"`
	// Env are restic's further variables, such as the storage's keys, as NAME=value.
	Env []string `json:"env,omitempty"`
}

// IsPath reports whether the repository is a directory, which no other machine reaches by that name.
func (r Repository) IsPath() bool {
	return !regexp.MustCompile(`^[a-z][a-z0-9]*:`).MatchString(r.Location)
}

// Password is the one in the Location, or "". The user's name may be an email address.
func (r Repository) Password() string {
	if found := regexp.MustCompile(`://[^/:]*:(.+)@`).FindStringSubmatch(r.Location); found != nil {
		return found[1]
	}
	return ""
}

// String is the Location without its password.
func (r Repository) String() string {
	if password := r.Password(); password != "" {
		return strings.Replace(r.Location, ":"+password+"@", ":***@", 1)
	}
	return r.Location
}

// Retention says which complete backups are kept: the Last ones, and the newest of each of so many days,
// weeks and months that have one. Its zero value keeps all.
type Retention struct {
	Last    int `json:"last,omitempty"`
	Daily   int `json:"daily,omitempty"`
	Weekly  int `json:"weekly,omitempty"`
	Monthly int `json:"monthly,omitempty"`
}

func (r Retention) String() string {
	var parts []string
	for i, count := range []int{r.Last, r.Daily, r.Weekly, r.Monthly} {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", []string{"latest", "daily", "weekly", "monthly"}[i]))
		}
	}
	if len(parts) == 0 {
		return "every backup"
	}
	return strings.Join(parts, ", ")
}

// BackupScheduleParams name a project.
type BackupScheduleParams struct {
	Selection Selection `json:"selection"`
	// WithSecrets is for carrying the schedule to another machine.
	WithSecrets bool `json:"withSecrets,omitempty"`
}

// SetBackupScheduleParams replace a project's schedule.
type SetBackupScheduleParams struct {
	Selection Selection `json:"selection"`
	// Schedule is nil for none.
	Schedule *BackupSchedule `json:"schedule"`
}

// WithoutSecrets is what the journal may know of the request.
func (p SetBackupScheduleParams) WithoutSecrets() SetBackupScheduleParams {
	if p.Schedule != nil {
		p.Schedule = new(p.Schedule.WithoutSecrets())
	}
	return p
}

// BackupStatus says how well a project is backed up. It holds no secret.
type BackupStatus struct {
	// LastGood is nil if the project's machine knows of no good backup.
	LastGood *BackupRecord   `json:"lastGood"`
	Schedule *BackupSchedule `json:"schedule,omitempty"`
	// NextAt is when the schedule's next attempt is due.
	NextAt time.Time `json:"nextAt,omitzero"`
	// CheckedAt is when a scheduled backup was last read back.
	CheckedAt time.Time `json:"checkedAt,omitzero"`
	// Failure is why the schedule's last attempt failed, or why the schedule cannot be read.
	Failure string `json:"failure,omitempty"`
	// Overdue says that a scheduled backup should have been finished by now.
	Overdue bool `json:"overdue,omitempty"`
	// Idle says why nothing runs the schedule, if nothing does.
	Idle string `json:"idle,omitempty"`
}

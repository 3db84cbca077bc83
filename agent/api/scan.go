package api

import (
	"encoding/json"

	"alicectl/agent/api/fault"
)

// Contents describe what is taken from a home. They head a transfer's stream and a backup.
type Contents struct {
	SchemaVersion int           `json:"schemaVersion"`
	CreatedAt     string        `json:"createdAt"`
	Source        SourceProject `json:"source"`
	// Lineage is the ids of the homes that this one has come from, the latest first.
	Lineage []string `json:"lineage,omitempty"`
	// ID tells one backup from another. A backup of the first release has none, and neither has a transfer.
	ID string `json:"id,omitempty"`
	// Live says that the project was not kept stopped: each file is whole, and they may be of different moments.
	Live bool `json:"live,omitempty"`
	// Platform is that of the source's machine, which its Broker Packs are built for. Early backups have none.
	Platform string `json:"platform,omitempty"`
	// RealHome is the source's home with links resolved.
	RealHome string `json:"realHome,omitempty"`
	// LauncherRoot is where the Workspaces were.
	LauncherRoot string `json:"launcherRoot"`
	Totals
	CopyReport
	// GitOutside are the repositories in a backup that need something outside the home. Each note reads on from its path.
	GitOutside         PathList `json:"gitOutside,omitzero"`
	ManifestSHA256     string   `json:"manifestSha256"`
	WithoutCredentials bool     `json:"withoutCredentials"`
	// Withheld is set in a copy without credentials. A backup made by an earlier release may lack it.
	Withheld *Withheld `json:"withheld,omitempty"`
	// Unreadable are sealed files that were taken without their key.
	Unreadable []string `json:"unreadable,omitempty"`
	// EnvLeftBehind names the variables that the source runs with, which the copy lacks.
	EnvLeftBehind []string `json:"envLeftBehind,omitempty"`
	// SettingsLeftBehind are the keys of its other settings that the copy lacks.
	SettingsLeftBehind []string `json:"settingsLeftBehind,omitempty"`
	// HeldSettings are the keys of the settings that a backup holds. Their values are stored apart, and never shown.
	HeldSettings []string `json:"heldSettings,omitempty"`
	// Inheritance is nil in a backup of the first release.
	Inheritance *Inheritance `json:"inheritance,omitempty"`
}

// Withheld names the paths that a copy without credentials treats as secret.
type Withheld struct {
	LeftOut []string `json:"leftOut,omitempty"`
	Masked  []string `json:"masked,omitempty"`
	// InGitHistory are those of both kinds that a repository in the copy still holds.
	InGitHistory []string `json:"inGitHistory,omitempty"`
}

// SourceProject is the project that a home is taken from.
type SourceProject struct {
	ProjectID   string  `json:"projectId"`
	Key         string  `json:"key"`
	DisplayName string  `json:"displayName"`
	Home        string  `json:"home"`
	Product     Product `json:"product"`
	// Identity is the same in all backups of one home on one machine, and differs from that of any other. Early backups have none.
	Identity string `json:"identity,omitempty"`
}

// Totals add up entries.
type Totals struct {
	Files       int   `json:"files"`
	Directories int   `json:"directories"`
	Symlinks    int   `json:"symlinks"`
	Bytes       int64 `json:"bytes"`
	// HoleBytes are those of the Bytes that take no room, since they are holes in sparse files.
	HoleBytes int64 `json:"holeBytes,omitempty"`
}

// Entries counts all three kinds.
func (t Totals) Entries() int { return t.Files + t.Directories + t.Symlinks }

// RequiredFreeBytes is the room that a destination needs, with a margin for the file system's own use.
func (t Totals) RequiredFreeBytes() int64 {
	stored := t.Bytes - t.HoleBytes
	return stored + max(64<<20, (stored+19)/20)
}

// HomeScan is what would be taken from a home, what would stay, and what is in the way. It holds no secret.
type HomeScan struct {
	Contents
	// Digest tells one way of moving this home from another. It is the same whatever the files hold.
	Digest          string            `json:"digest"`
	Excluded        []Exclusion       `json:"excluded"`
	ScheduledIssues []ScheduledIssue  `json:"scheduledIssues"`
	Credentials     CredentialSummary `json:"credentials"`
	// Notes are what the user should hear, such as of state outside the home.
	Notes    []string       `json:"notes"`
	Blockers []*fault.Error `json:"blockers"`
	Retired  bool           `json:"retired"`
	// RetiredBy is the transfer that retired the project, if that may be unfinished.
	RetiredBy string `json:"retiredBy,omitempty"`
	// Running says that a Runtime is active which could be stopped. Any other is among the Blockers.
	Running bool `json:"running"`
	// ForeignServices are the definitions that may start the project even once it is retired.
	ForeignServices []string `json:"foreignServices,omitempty"`
	// Successor is where the accounts of a retired project went.
	Successor Place `json:"successor,omitzero"`
	// Settings are the keys of the settings that travel.
	Settings []string   `json:"settings,omitempty"`
	Runnable []Runnable `json:"runnable,omitempty"`
	Needs    Needs      `json:"needs,omitzero"`
	// Service says that the project has a service of ours, and Scheduled that it has a schedule of backups.
	Service   bool `json:"service,omitempty"`
	Scheduled bool `json:"scheduled,omitempty"`
	// Stays says that the source remains the copy that trades: it is kept, or its broker accounts do not travel.
	Stays bool `json:"stays,omitempty"`
	// NeededPacks are those of the enabled accounts that travel.
	NeededPacks []NeededPack `json:"neededPacks,omitempty"`
}

// NeededPack is a Broker Pack without which those accounts cannot trade.
type NeededPack struct {
	Engine   string   `json:"engine"`
	Accounts []string `json:"accounts"`
	// AtSource says that the source has it, so that it could be copied.
	AtSource bool `json:"atSource"`
}

// SecondCopy is the blocker of a transfer that would copy broker accounts which have moved elsewhere already, or nil.
func (s HomeScan) SecondCopy(transferID string) *fault.Error {
	if !s.Retired || s.Credentials.Broker.Count == 0 || s.RetiredBy == transferID {
		return nil
	}
	return fault.Errorf(fault.CodeRetired,
		"project %s is retired, so a copy of it may be trading on its broker accounts already", s.Source.Key).
		WithHint("transfer the copy that is in use instead, or give --without-credentials").
		Try(fault.OnProject("config", "unset", "retired"))
}

// EntryKind is what an Entry is.
type EntryKind string

// The kinds of Entry. No other kind of file travels.
const (
	KindFile      EntryKind = "file"
	KindDirectory EntryKind = "directory"
	KindSymlink   EntryKind = "symlink"
)

// Entry is one thing that travels. Its path is relative to the home.
type Entry struct {
	Path       string    `json:"path"`
	Kind       EntryKind `json:"kind"`
	Mode       uint32    `json:"mode"`
	Size       int64     `json:"size"`
	SHA256     Checksum  `json:"sha256"`
	Modified   int64     `json:"modifiedNanos"`
	LinkTarget string    `json:"linkTarget,omitempty"`
	// Holes is how many bytes of a sparse file take no room.
	Holes int64 `json:"holeBytes,omitempty"`
	// Transform names the way in which the file is changed on its way.
	Transform string `json:"transform,omitempty"`
}

// Checksum is a SHA-256 in hex, and null in JSON if there is none.
type Checksum string

// MarshalJSON implements json.Marshaler.
func (c Checksum) MarshalJSON() ([]byte, error) {
	if c == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(c))
}

// Exclusion is what stays behind for one reason.
type Exclusion struct {
	Reason   string   `json:"reason"`
	Files    int      `json:"files"`
	Bytes    int64    `json:"bytes"`
	Examples []string `json:"examples"`
	// Paths are all of them, if a plan was asked to list them. A directory stands for all that is in it.
	Paths []string `json:"paths,omitempty"`
}

// ScheduledIssue is an Issue with a schedule that a Session owns.
type ScheduledIssue struct {
	WorkspaceID string `json:"workspaceId"`
	IssueID     string `json:"issueId"`
	Path        string `json:"path"`
	Assignee    string `json:"assignee"`
}

// CredentialSummary counts the credentials that a transfer carries.
type CredentialSummary struct {
	AI     VendorCount `json:"ai"`
	Broker struct {
		Count   int      `json:"count"`
		Presets []string `json:"presets"`
	} `json:"broker"`
	Connector struct {
		Count    int      `json:"count"`
		Adapters []string `json:"adapters"`
	} `json:"connector"`
	ProviderKeys VendorCount `json:"providerKeys"`
}

// VendorCount is a number of keys, and whose they are.
type VendorCount struct {
	Count   int      `json:"count"`
	Vendors []string `json:"vendors"`
}

// Blocked is the error of a plan with these blockers, or nil if there are none.
func Blocked(blockers []*fault.Error) error {
	if len(blockers) == 0 {
		return nil
	}
	failure := fault.Errorf(CodeTransferBlocked, "%s (%s)", blockers[0].Message, blockers[0].Code)
	failure.Advice = blockers[0].Advice
	for _, other := range blockers[1:] {
		failure.Message += "; " + other.Message + " (" + string(other.Code) + ")"
	}
	return failure
}

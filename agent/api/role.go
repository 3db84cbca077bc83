package api

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"alicectl/agent/api/fault"
)

// Methods of a promotion.
const (
	// MethodInspectCopy says what a home's role is and how far it has come, and changes nothing.
	MethodInspectCopy Method[InspectCopyParams, Copy] = "role.inspect"
	// MethodRetire stops a project, and retires it in favour of another copy.
	MethodRetire Method[RetireParams, Retired] = "role.retire"
	// MethodPromote gives a standby its mode back. Its caller has dealt with the other copies.
	MethodPromote Method[PromoteParams, Promoted] = "role.promote"
)

// Codes of roles.
const (
	CodeStandby fault.Code = "ESTANDBY"
	// CodeOriginalNewer refuses a promotion that would lose trades, or repeat scheduled runs.
	CodeOriginalNewer fault.Code = "EORIGINALNEWER"
	// CodeOriginalUnreached refuses a promotion while the active copy may still be trading out of reach.
	CodeOriginalUnreached fault.Code = "EORIGINALUNREACHED"
	// CodeNotRetired is an original that answers again, after its standby was promoted without it.
	CodeNotRetired fault.Code = "ENOTRETIRED"
)

// RoleName says whether a home is the copy that may trade.
type RoleName string

// The roles.
const (
	RoleActive  RoleName = "active"
	RoleStandby RoleName = "standby"
	RoleRetired RoleName = "retired"
)

// Place is where a copy of a home is.
type Place struct {
	// Machine is the key that the computer which made the copy had for it. It is "" if that is not known.
	Machine string `json:"machine,omitempty"`
	Project string `json:"project"`
	Home    string `json:"home"`
}

func (p Place) String() string {
	if p.Machine == "" {
		return fmt.Sprintf("project %s in %s", p.Project, p.Home)
	}
	return p.Machine + "/" + p.Project
}

// Role is a home's place among its copies. Its zero value is an active home.
type Role struct {
	// Name follows from Standby and Retired. A standby that is retired has both, and is a standby again if that is undone.
	Name RoleName `json:"name,omitempty"`
	// Mode is what a standby or retired home had, and gets back. It is "" for OpenAlice's automatic choice.
	Mode    TradingMode `json:"recordedMode,omitempty"`
	Standby *Standby    `json:"standby,omitempty"`
	Retired *Retirement `json:"retired,omitempty"`
	// Unretired are the originals that could not be reached when this copy was promoted.
	Unretired []Place `json:"unretired,omitempty"`
}

// Standby says where a standby's accounts came from.
type Standby struct {
	// ID tells this standby from any other that has been in the same place.
	ID   string `json:"id,omitempty"`
	From Place  `json:"from"`
	// CopiedAt is when its data was taken from the active copy.
	CopiedAt time.Time `json:"copiedAt"`
}

// Retirement says where a retired home's accounts went.
type Retirement struct {
	// To is zero if the user retired it.
	To Place `json:"to,omitzero"`
	// StandbyID is that of the standby whose promotion retired it.
	StandbyID string    `json:"standbyId,omitempty"`
	At        time.Time `json:"at,omitzero"`
}

// Named is the role with its Name filled in.
func (r Role) Named() Role {
	switch {
	case r.Retired != nil:
		r.Name = RoleRetired
	case r.Standby != nil:
		r.Name = RoleStandby
	default:
		r.Name = RoleActive
	}
	return r
}

// MayTrade reports whether the home is neither retired nor a standby.
func (r Role) MayTrade() bool { return r.Standby == nil && r.Retired == nil }

// Successor is where the accounts of a retired home went. It is zero if that is not known, or if it is not retired.
func (r Role) Successor() Place {
	if r.Retired == nil {
		return Place{}
	}
	return r.Retired.To
}

// Text is the role in one line, or "" for an active home with nothing left to do.
func (r Role) Text() string {
	switch {
	case r.Successor() != Place{}:
		return fmt.Sprintf("retired; its accounts went to %s at %s", r.Retired.To, Timestamp(r.Retired.At))
	case r.Retired != nil:
		return "retired"
	case r.Standby != nil:
		return fmt.Sprintf("standby, with no broker connection; copied from %s at %s", r.Standby.From, Timestamp(r.Standby.CopiedAt))
	case len(r.Unretired) > 0:
		return fmt.Sprintf("promoted; the original, %s, could not be retired then", r.Unretired[0])
	default:
		return ""
	}
}

// Inheritance is what a copy takes from its source besides files.
type Inheritance struct {
	// Mode is the lowest that anything holds the source to, or "" if nothing does.
	Mode TradingMode `json:"mode,omitempty"`
	// TimeZone is the source's TZ. MachineZone is its machine's zone, which is in force without one.
	TimeZone    string `json:"timeZone,omitempty"`
	MachineZone string `json:"machineZone,omitempty"`
	// Version is the newest OpenAlice that the data has met, or "" if that is not known.
	Version string `json:"version,omitempty"`
	// Standby is set if the copy is a standby, should it have broker accounts.
	Standby   *Standby `json:"standby,omitempty"`
	Unretired []Place  `json:"unretired,omitempty"`
}

// InspectCopyParams name a home.
type InspectCopyParams struct {
	Selection Selection `json:"selection"`
	// AwaitIdle, if set, first waits as a planned stop does.
	AwaitIdle *Idle `json:"awaitIdle,omitempty"`
}

// Copy is one of the homes that may share broker accounts.
type Copy struct {
	Key  string `json:"key"`
	Home string `json:"home"`
	// HomeID is as in Project.
	HomeID     string           `json:"homeId,omitempty"`
	Registered bool             `json:"registered"`
	Role       Role             `json:"role"`
	Running    bool             `json:"running"`
	Accounts   []TradingAccount `json:"accounts"`
	Records    Records          `json:"records"`
	// Mode is as in Inheritance.
	Mode TradingMode `json:"mode,omitempty"`
	// LimitedAt is when the mode command last lowered it, or zero.
	LimitedAt time.Time `json:"limitedAt,omitzero"`
	// Issues are the scheduled Issues that will run in it, in words.
	Issues []string `json:"issues"`
}

// Records say how far a home's trading and schedules have come. They hold no order.
type Records struct {
	// Ledgers are by account id.
	Ledgers map[string]LedgerEnd `json:"ledgers,omitempty"`
	// Markers are the last runs of scheduled Issues, by OpenAlice's key.
	Markers map[string]time.Time `json:"markers,omitempty"`
}

// LedgerEnd is the end of one account's trade ledger.
type LedgerEnd struct {
	// Head is the last commit's hash or, if the file is Damaged, the file's.
	Head    string    `json:"head"`
	Commits int       `json:"commits"`
	LastAt  time.Time `json:"lastAt,omitzero"`
	Damaged bool      `json:"damaged,omitempty"`
}

// NewerThan names what r has that a copy, which was made at copiedAt, lacks. It is "" if nothing would be lost.
func (r Records) NewerThan(other Records, copiedAt time.Time) string {
	for _, account := range slices.Sorted(maps.Keys(r.Ledgers)) {
		ours, theirs := r.Ledgers[account], other.Ledgers[account]
		switch {
		case ours.Head == theirs.Head:
		case ours.Damaged:
			return "a trade ledger for account " + account + " that differs, and cannot be read"
		case ours.Commits >= theirs.Commits, ours.LastAt.After(theirs.LastAt):
			return "a newer trade ledger for account " + account
		}
	}
	for _, issue := range slices.Sorted(maps.Keys(r.Markers)) {
		// OpenAlice drops the marker of an Issue that has been deleted.
		if r.Markers[issue].After(cmp.Or(other.Markers[issue], copiedAt)) {
			return fmt.Sprintf("newer schedule markers (%q ran at %s)", issue, Timestamp(r.Markers[issue]))
		}
	}
	return ""
}

// RetireParams ask for a project to give way to another copy.
type RetireParams struct {
	Selection Selection `json:"selection"`
	// Retirement needs no At.
	Retirement Retirement `json:"retirement"`
	// Seen is the Successor that the caller saw. If it has changed, another promotion or a transfer came first.
	Seen Place `json:"seen,omitzero"`
	// NotAfter, if set, refuses a project whose records are newer than these, of a copy made at CopiedAt.
	NotAfter *Records  `json:"notAfter,omitempty"`
	CopiedAt time.Time `json:"copiedAt,omitzero"`
	// LimitedAt goes with NotAfter, and is the Copy's. If it has changed, the user has braked since, and the promotion ends.
	LimitedAt time.Time `json:"limitedAt,omitzero"`
	Idle      Idle      `json:"idle,omitzero"`
}

// Retired is a project that has given way.
type Retired struct {
	Stopped
	// Mode is the one that its role has recorded.
	Mode TradingMode `json:"mode,omitempty"`
}

// PromoteParams ask for a standby to become the active copy.
type PromoteParams struct {
	Selection Selection `json:"selection"`
	// StandbyID is the standby that the caller saw, or "" if it saw an active project.
	StandbyID string `json:"standbyId,omitempty"`
	// MaxMode is the highest mode that the standby may get. With "", it gets the recorded one.
	MaxMode TradingMode `json:"maxMode,omitempty"`
	// Unretired replaces the role's.
	Unretired []Place `json:"unretired,omitempty"`
}

// Promoted is a project after its promotion.
type Promoted struct {
	Restarted bool   `json:"restarted"`
	Status    Status `json:"status"`
}

// ShareAccount reports whether two lists have an account id in common.
func ShareAccount(ours, theirs []TradingAccount) bool {
	return slices.ContainsFunc(ours, func(a TradingAccount) bool {
		return slices.ContainsFunc(theirs, func(b TradingAccount) bool { return a.ID == b.ID })
	})
}

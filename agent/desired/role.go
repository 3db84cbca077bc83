package desired

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/home/statefile"
	"alicectl/agent/trading"
	"alicectl/registry/file"
)

// RoleFile is in the root of a home that is retired, is a standby, or has an original left to retire.
//
// It is written before OpenAlice's mode is lowered, and changed after that is raised again.
// So a crash between the two never loses the recorded mode, and the command can be repeated.
const RoleFile = ".alicectl-role.json"

// roleRecord is the content of RoleFile.
type roleRecord struct {
	api.Role
	// IfUnsealed is the standby that a copy restored without its key becomes, if the key is
	// put back while its accounts are still the file with the digest SealedAccounts.
	IfUnsealed     *api.Standby `json:"ifUnsealed,omitempty"`
	SealedAccounts string       `json:"sealedAccounts,omitempty"`
	// AwaitsKey says that OpenAlice's file has lite for that case, until our first start finds that the key has not come.
	AwaitsKey bool `json:"awaitsKey,omitempty"`
}

func (r roleRecord) check() error {
	switch {
	case r.Name != r.Named().Name:
		return fmt.Errorf("it does not describe the role %.40q", r.Name)
	case r.Mode != "" && !slices.Contains(api.TradingModes(), r.Mode): // a promotion would write it to OpenAlice's file, where it limits nothing
		return fmt.Errorf("its recordedMode is %.40q, and must be lite, readonly or pro", r.Mode)
	default:
		return nil
	}
}

func rolePath(h home.Home) string { return filepath.Join(h.Dir, RoleFile) }

func readRecord(h home.Home) (roleRecord, error) {
	var record roleRecord
	_, err := os.Lstat(rolePath(h))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, fs.ErrPermission) {
		return record, nil // nothing can start in a home that cannot be entered
	}
	err = statefile.ReadJSON(rolePath(h), home.MaxConfigSize, &record)
	if err == nil {
		err = record.check()
	}
	if errors.Is(err, fs.ErrPermission) { // the file may be sound, and must not be deleted
		return roleRecord{}, fault.Errorf(fault.CodeProjectConfig, "%s says whether this home may trade, and cannot be read: %w", rolePath(h), err)
	}
	if err != nil {
		return roleRecord{}, fault.Errorf(fault.CodeProjectConfig, "%s says whether this home may trade, and cannot be read: %v", rolePath(h), err).
			WithHint("if no other copy of the project trades, delete that file, and then set the mode")
	}
	return record, nil
}

func writeRecord(h home.Home, record roleRecord) error {
	record.Role = record.Named()
	if record.MayTrade() && len(record.Unretired) == 0 && record.IfUnsealed == nil {
		if err := os.RemoveAll(rolePath(h)); err != nil {
			return err
		}
		return file.Sync(h.Dir)
	}
	return statefile.WriteJSON(rolePath(h), home.MaxConfigSize, record)
}

// ReadRole is the role that a home holds. Store.Read adds the retired setting.
func ReadRole(h home.Home) (api.Role, error) {
	record, err := readRecord(h)
	if record.IfUnsealed != nil && record.SealedAccounts == accountsDigest(h) {
		if accounts, _ := trading.StoredAccounts(h); len(accounts) > 0 {
			record.Standby = record.IfUnsealed
		}
	}
	if record.MayTrade() {
		record.Mode = "" // it is kept only for IfUnsealed
	}
	return record.Named(), err
}

func accountsDigest(h home.Home) string {
	content, _ := file.Read(h.Config("accounts.json"), home.MaxConfigSize) // one that is gone matches no other
	return fmt.Sprintf("%x", sha256.Sum256(content))
}

// saveMode writes OpenAlice's file only if it says something else.
func saveMode(h home.Home, mode api.TradingMode) error {
	saved, err := trading.SavedMode(h)
	if err != nil || saved == mode {
		return err
	}
	return trading.SaveMode(h, mode)
}

// Inherit gives a new copy, which is not yet published in h, its role and mode. Whatever role came with its files is replaced.
// keyless says that its accounts came sealed, and without their key.
func Inherit(h home.Home, from api.Inheritance, keyless bool) (api.Role, error) {
	if err := os.RemoveAll(rolePath(h)); err != nil {
		return api.Role{}, err
	}
	var record roleRecord
	if from.Standby != nil {
		from.Standby = &api.Standby{ID: strings.ToLower(rand.Text()), From: from.Standby.From, CopiedAt: from.Standby.CopiedAt}
	}
	accounts, unreadable := trading.StoredAccounts(h)
	switch {
	case keyless:
		record.Mode, record.IfUnsealed, record.SealedAccounts = from.Mode, from.Standby, accountsDigest(h)
		record.AwaitsKey = from.Standby != nil
	case len(accounts) > 0 || unreadable != nil:
		record.Standby, record.Unretired = from.Standby, from.Unretired
	}
	mode := from.Mode
	if record.Standby != nil || record.AwaitsKey {
		record.Mode, mode = from.Mode, api.TradingLite
	}
	if err := writeRecord(h, record); err != nil {
		return api.Role{}, err
	}
	return record.Named(), saveMode(h, mode)
}

func (s Store) home() home.Home { return home.Home{Dir: s.Launch.Home.Value} }

// RolePath is the file that holds the role.
func (s Store) RolePath() string { return rolePath(s.home()) }

// The methods below change a home that exists. Their caller holds the project's lock.

// Retire retires the home, which had that mode. It changes neither a recorded mode nor a known successor.
func (s Store) Retire(to api.Retirement, mode api.TradingMode) error {
	role, err := ReadRole(s.home())
	if err != nil {
		return err
	}
	if role.MayTrade() {
		role.Mode = mode
	}
	if role.Retired == nil || (role.Successor() == api.Place{} && to.To != api.Place{}) {
		to.At = time.Now().UTC()
		role.Retired = &to
		if err := writeRecord(s.home(), roleRecord{Role: role}); err != nil {
			return err
		}
	}
	return s.KeepLite()
}

// MarkDeleting retires a home that is about to be deleted, so that what a failure leaves of it cannot be started.
// Unlike Retire it writes nothing under data, which may be a link to files that stay.
func (s Store) MarkDeleting() error {
	role, err := ReadRole(s.home())
	if err != nil || role.Retired != nil {
		return nil //nolint:nilerr // a role that cannot be read starts nothing either
	}
	role.Retired = &api.Retirement{At: time.Now().UTC()}
	return writeRecord(s.home(), roleRecord{Role: role})
}

// StopAwaitingKey precedes a start of OpenAlice, which sets aside the accounts that it cannot unseal. A copy that was
// restored without its key gets its mode back, unless it has been given other accounts, or a mode, in the meantime.
func (s Store) StopAwaitingKey() error {
	h := s.home()
	record, err := readRecord(h)
	if err != nil || !record.AwaitsKey {
		return err
	}
	want := s.Read("")
	if !want.Role.MayTrade() {
		return nil
	}
	saved, _ := trading.SavedMode(h) // a damaged file is left as it is
	if saved == api.TradingLite && want.ModeLimit != api.TradingLite && record.SealedAccounts == accountsDigest(h) {
		if err := saveMode(h, record.Mode); err != nil {
			return err
		}
	}
	record.AwaitsKey = false
	return writeRecord(h, record)
}

// KeepLite puts lite in OpenAlice's own file, which binds its CLI and its desktop app too.
func (s Store) KeepLite() error {
	if err := saveMode(s.home(), api.TradingLite); err != nil {
		return fault.Wrap(err, "OpenAlice's own CLI and desktop app could still trade from %s", s.home().Dir)
	}
	return nil
}

// UndoRetirement brings the recorded mode back, unless the home was a standby before.
func (s Store) UndoRetirement() error {
	role, err := ReadRole(s.home())
	if err == nil {
		err = s.FinishRetirement()
	}
	if err != nil || role.Retired == nil {
		return err
	}
	role.Retired = nil
	if role.MayTrade() {
		if err := saveMode(s.home(), role.Mode); err != nil {
			return err
		}
		role.Mode = ""
	}
	return writeRecord(s.home(), roleRecord{Role: role})
}

// LowerStandby lowers the recorded mode of the standby with that id. It leaves any other home alone.
func (s Store) LowerStandby(id string, mode api.TradingMode) error {
	role, err := ReadRole(s.home())
	if err != nil || role.Standby == nil || role.Standby.ID != id || !role.Mode.Above(mode) {
		return err
	}
	role.Mode = mode
	return writeRecord(s.home(), roleRecord{Role: role})
}

// Promote makes a standby active, in its recorded mode. For an active home it only replaces the originals left to retire.
func (s Store) Promote(unretired []api.Place) error {
	role, err := ReadRole(s.home())
	if err != nil {
		return err
	}
	role.Unretired = unretired
	if err := writeRecord(s.home(), roleRecord{Role: role}); err != nil || role.Standby == nil {
		return err
	}
	if err := LimitCopy(s.StateDir, s.Launch.ID, role.Mode); err != nil {
		return err
	}
	if err := saveMode(s.home(), role.Mode); err != nil {
		return err
	}
	return writeRecord(s.home(), roleRecord{Role: api.Role{Unretired: unretired}})
}

// LimitCopy keeps a variable on this machine from raising a copy above the mode that it came with.
func LimitCopy(stateDir, projectID string, mode api.TradingMode) error {
	if !api.TradingPro.Above(mode) {
		return nil
	}
	return file.Write(modeLimitFile(stateDir, projectID), []byte(mode))
}

package desired

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/provider"
	"alicectl/registry/file"
)

// Releases is which OpenAlice a project is on, and how far a move to another has come.
// It is one file, so that a release and the state of its data change in one step.
type Releases struct {
	// Current is the newest OpenAlice that the data has met. Migrations are those that the data had when that was last ready.
	Current    provider.Build `json:"current,omitzero"`
	Migrations []string       `json:"migrations"`
	// Assumed says that nothing tells what the data has met, and Current is only the likeliest. It is never saved.
	Assumed bool `json:"-"`
	// Chosen says that Current was chosen for a project with no data, and has not run yet.
	Chosen bool `json:"chosen,omitempty"`
	// Moves counts the times that the data was given to another release, or taken back.
	Moves int `json:"moves,omitempty"`
	// ArrivedWith is the version that the data had met on another machine, or in the home of a backup.
	ArrivedWith string `json:"arrivedWith,omitempty"`
	// PassedOver is as in provider.Pin.
	PassedOver string    `json:"passedOver,omitempty"`
	Previous   *Previous `json:"previous,omitempty"`
	// Update is set until an update or a rollback has ended. Whoever has the project's lock next must settle it.
	Update *Update `json:"update,omitempty"`
}

// Previous is what a rollback goes back to.
type Previous struct {
	// Build does not exist if it is not known which release the snapshot is for. It may still have a Version.
	provider.Build
	Snapshot Snapshot `json:"snapshot"`
	// ProviderSetting is the project's setting as it was, if the update had to change it. It points to "" if there was none.
	ProviderSetting *string `json:"providerSetting,omitempty"`
	// Untried says that a start has taken the snapshot, and that the newer release has not been launched yet.
	Untried bool `json:"untried,omitempty"`
}

// Snapshot is a copy of the data of a stopped project.
type Snapshot struct {
	Dir string `json:"dir"`
	// LauncherRoot is where its Workspaces came from.
	LauncherRoot string    `json:"launcherRoot"`
	TakenAt      time.Time `json:"takenAt"`
	Migrations   []string  `json:"migrations"`
}

// Phase is how far an update has come. Each is saved before its work begins, and that work can be repeated.
type Phase string

// The phases. An update goes from PhaseStopping to PhaseProbation, then to PhasePassed or PhaseRestoring, and ends
// with PhaseResuming. A rollback leaves out the probation.
const (
	// PhaseStopping stops the old release and finishes the snapshot. The data is untouched.
	PhaseStopping Phase = "stopping"
	// PhaseProbation has a whole snapshot, and the new release may have changed the data.
	PhaseProbation Phase = "probation"
	// PhasePassed is the verdict for the new release. Nothing goes back by itself after it.
	PhasePassed Phase = "passed"
	// PhaseRestoring takes the data back to the snapshot.
	PhaseRestoring Phase = "restoring"
	// PhaseResuming has release and data in agreement, and waits only for the project to run again.
	PhaseResuming Phase = "resuming"
)

// Update is an update or a rollback that is under way.
type Update struct {
	ID      string         `json:"id"`
	Phase   Phase          `json:"phase"`
	BeganAt time.Time      `json:"beganAt"`
	From    provider.Build `json:"from"`
	To      provider.Build `json:"to"`
	// FromAssumed says that the data is not known to have met From, and FromOutgrown that a newer release has migrated it.
	FromAssumed  bool `json:"fromAssumed,omitempty"`
	FromOutgrown bool `json:"fromOutgrown,omitempty"`
	// Rollback says that To is the older release, and that Snapshot is its data.
	Rollback bool     `json:"rollback,omitempty"`
	Snapshot Snapshot `json:"snapshot,omitzero"`
	// Mode is what the home's own files gave once the project had stopped. It is "" once the update is settled.
	Mode api.TradingMode `json:"mode,omitempty"`
	// ProviderSetting is what the project's setting must be on To, and SettingBefore what it is on From. Both are nil if it can stay.
	ProviderSetting *string `json:"providerSetting,omitempty"`
	SettingBefore   *string `json:"settingBefore,omitempty"`

	// Resume is the Runtime to start at the end, on Port, and ResumeOnTo replaces it once the project is on To.
	// Both are nil for a project that stays stopped.
	Resume     *provider.Running `json:"resume,omitempty"`
	ResumeOnTo *provider.Running `json:"resumeOnTo,omitempty"`
	Port       int               `json:"port,omitempty"`

	// Failure is why the project does not get to To. Silent says that the user needs no alert of that.
	Failure string `json:"failure,omitempty"`
	Silent  bool   `json:"silent,omitempty"`
}

// check refuses an update that would be taken for one that has passed, although nothing says so.
func (u *Update) check() error {
	switch u.Phase {
	case PhaseStopping, PhaseProbation, PhasePassed, PhaseResuming:
		return nil
	case PhaseRestoring:
		if u.Rollback || u.Failure != "" {
			return nil
		}
		return errors.New("it takes the data of an update back, and names no failure")
	default:
		return fmt.Errorf("its update is in the unknown phase %.40q", u.Phase)
	}
}

// IsUnsettled reports whether the release and the data may disagree, or a Runtime on probation may be left. u may be nil.
func (u *Update) IsUnsettled() bool {
	return u != nil && u.Phase != PhaseStopping && u.Phase != PhaseResuming
}

// Interrupted is for an update whose process has gone. Without a verdict, it has failed.
func (r *Releases) Interrupted() {
	if u := r.Update; u.Phase == PhaseStopping || u.Phase == PhaseProbation {
		r.Fail("it was interrupted before it came to a verdict", false)
	}
}

// Fail decides against the release that the project was to be moved to.
func (r *Releases) Fail(cause string, silent bool) {
	u := r.Update
	u.Failure, u.Silent = cause, silent
	if u.Phase == PhaseProbation || (u.Phase == PhasePassed && !u.Rollback) { // saving a pass can fail after it has taken effect
		u.Phase = PhaseRestoring
	}
}

// StayStopped is for a down that has come during the update.
func (r *Releases) StayStopped() { r.Update.Resume, r.Update.ResumeOnTo = nil, nil }

// Settle puts the project on one release, once its data is that release's. pointed names the release
// that the installer's pointer names, and migrations are those that the data has now.
func (r *Releases) Settle(pointed string, migrations []string) {
	u := r.Update
	u.Phase, u.Mode, r.Chosen = PhaseResuming, "", false
	r.Moves++
	if u.Failure == "" || !u.FromOutgrown {
		r.Migrations = migrations
	}
	r.Current = u.Outcome()
	if !r.Current.Exists() {
		r.Migrations = nil
	}
	if u.Failure != "" {
		if !u.Rollback && pointed == u.To.ReleaseName() {
			r.PassedOver = pointed
		}
		return
	}
	r.PassedOver, r.Previous, u.Resume = pointed, nil, u.ResumeOnTo
	if !u.Rollback {
		before := Releases{Current: u.From, Assumed: u.FromAssumed, ArrivedWith: r.ArrivedWith}
		r.Previous = &Previous{Build: before.WayBack(u.FromOutgrown), Snapshot: u.Snapshot, ProviderSetting: u.SettingBefore}
	}
}

// Outcome is the release that the data has met once the verdict is carried out. It is zero if that is not known.
func (u *Update) Outcome() provider.Build {
	switch {
	case u.Failure == "":
		return u.To
	case u.FromAssumed || !u.From.Exists():
		return provider.Build{}
	default:
		return u.From
	}
}

// Abandon gives up taking the data back. The project stays stopped, on the newer release, since its data has met that.
func (r *Releases) Abandon() {
	r.StayStopped()
	u := r.Update
	u.Phase, u.Failure, u.Silent = PhasePassed, "", true
	if u.Rollback {
		u.Phase, u.Failure = PhaseStopping, "it was abandoned"
	}
}

// NeedsSnapshot reports whether data may be older than next, which is about to start on it.
func (r *Releases) NeedsSnapshot(next provider.Build) bool {
	switch {
	case !next.Exists():
		return false
	case r.Assumed || !r.Current.Exists():
		return r.ArrivedWith == "" || r.ArrivedWith != next.Version
	case !r.Current.IsIdentified() && next.IsIdentified():
		return true
	default:
		return next.Differs(r.Current) && !next.IsOlderThan(r.Current)
	}
}

// WayBack is the release that suits the data as it is now, as in Previous. outgrown says that Current no longer does.
func (r *Releases) WayBack(outgrown bool) provider.Build {
	switch {
	case outgrown:
		return provider.Build{}
	case !r.Current.Exists(), r.Assumed && r.ArrivedWith != "" && r.ArrivedWith != r.Current.Version:
		return provider.Build{Version: r.ArrivedWith}
	default:
		return r.Current
	}
}

// Needed are the builds that the project may be started from again.
func (r *Releases) Needed() []provider.Build {
	needed := []provider.Build{r.Current}
	if r.Previous != nil {
		needed = append(needed, r.Previous.Build)
	}
	if r.Update != nil {
		needed = append(needed, r.Update.From, r.Update.To)
	}
	return needed
}

func releasesDir(stateDir string) string { return filepath.Join(stateDir, "releases") }

// ReleasesPath is the file of the project's Releases.
func (s Store) ReleasesPath() string {
	return filepath.Join(releasesDir(s.StateDir), s.Launch.ID+".json")
}

// Releases is zero for a project that has no record.
func (s Store) Releases() (Releases, error) { return readReleases(s.ReleasesPath()) }

// RecordArrival notes which version the data of a new copy has met, so that no older one is started on it.
func RecordArrival(stateDir, projectID, version string) error {
	if !api.IsVersion(version) {
		return nil
	}
	store := Store{StateDir: stateDir}
	store.Launch.ID = projectID
	_, err := store.EditReleases(func(record *Releases) { record.ArrivedWith = version })
	return err
}

// AllReleases are the records of every home on the machine.
func AllReleases(stateDir string) ([]Releases, error) {
	names, _ := fs.Glob(os.DirFS(releasesDir(stateDir)), "[^.]*.json") // the pattern is valid
	var all []Releases
	for _, name := range names {
		one, err := readReleases(filepath.Join(releasesDir(stateDir), name))
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

func readReleases(path string) (Releases, error) {
	var record Releases
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return record, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if err == nil && record.Update != nil {
		err = record.Update.check()
	}
	if err != nil {
		return Releases{}, fault.Errorf(fault.CodeProjectConfig, "the record of the project's release, %s, cannot be read: %w", path, err).
			WithHint("unless an update was under way, delete that file; the project then goes by its last launch")
	}
	return record, nil
}

// EditReleases changes the record, durably, and returns it as it then is. It writes nothing if edit has changed nothing.
func (s Store) EditReleases(edit func(*Releases)) (Releases, error) {
	if err := file.MakeDir(releasesDir(s.StateDir)); err != nil {
		return Releases{}, err
	}
	// A start no longer has the project's lock when it records that its Runtime is ready.
	lock := flock.New(s.ReleasesPath() + ".lock")
	if err := lock.Lock(); err != nil {
		return Releases{}, err
	}
	defer lock.Close()
	record, err := s.Releases()
	if err != nil {
		return record, err
	}
	before, _ := json.MarshalIndent(record, "", "  ") // it has just been read from JSON
	edit(&record)
	after, err := json.MarshalIndent(record, "", "  ")
	if err != nil || string(after) == string(before) {
		return record, err
	}
	// An update's Runtime has its variables in it.
	return record, file.WriteMode(s.ReleasesPath(), append(after, '\n'), file.Private)
}

// EditUpdate is EditReleases for as long as the update with that id is under way.
func (s Store) EditUpdate(id string, edit func(*Releases)) (Releases, error) {
	return s.EditReleases(func(record *Releases) {
		if record.Update != nil && record.Update.ID == id {
			edit(record)
		}
	})
}

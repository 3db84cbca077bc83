package service

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/registry/file"
)

// Records is the directory in which a project's service and the commands leave word for each other.
// It is outside the home, which may not be mounted, and whose copies must not inherit it.
type Records string

// RecordsOf is that of the project with this id, under our directory in the Supervisor root.
func RecordsOf(stateDir, projectID string) Records {
	return Records(filepath.Join(stateDir, "services", projectID))
}

// AllRecords lists those of every project that has any.
func AllRecords(stateDir string) ([]Records, error) {
	entries, err := os.ReadDir(filepath.Join(stateDir, "services"))
	var all []Records
	for _, entry := range entries {
		if entry.IsDir() {
			all = append(all, RecordsOf(stateDir, entry.Name()))
		}
	}
	return all, err
}

// ProjectID is the id of the project that the records are for.
func (r Records) ProjectID() string { return filepath.Base(string(r)) }

func (r Records) path(name string) string { return filepath.Join(string(r), name) }

// Exist reports whether a service was ever installed or run for the project.
func (r Records) Exist() bool {
	_, err := os.Stat(string(r))
	return !isNotExist(err)
}

// Lock is the file that the service's process holds, so that a home has one at most.
func (r Records) Lock() string { return r.path("lock") }

// SavePort notes the Web port that the service's next start should keep, as a restart would. 0 is none.
func (r Records) SavePort(port int) error {
	return file.WriteMode(r.path("port"), []byte(strconv.Itoa(port)), 0o600)
}

// SavedPort is what SavePort noted.
func (r Records) SavedPort() int {
	text, _ := os.ReadFile(r.path("port"))
	port, _ := strconv.ParseUint(string(text), 10, 16)
	return int(port)
}

// SavePaused has the service's next start bring back this Runtime, and not go by the settings. nil undoes that.
func (r Records) SavePaused(paused *provider.Running) error {
	if paused == nil {
		return os.RemoveAll(r.path("paused.json"))
	}
	data, err := json.Marshal(paused)
	if err != nil {
		return err
	}
	return file.WriteMode(r.path("paused.json"), data, 0o600)
}

// Paused is what SavePaused noted, or nil.
func (r Records) Paused() *provider.Running {
	var paused *provider.Running
	data, _ := os.ReadFile(r.path("paused.json"))
	if json.Unmarshal(data, &paused) != nil {
		return nil
	}
	return paused
}

// TakePaused returns and removes what SavePaused noted. It is nil if there is nothing.
func (r Records) TakePaused() *provider.Running {
	paused := r.Paused()
	if paused == nil || r.SavePaused(nil) != nil {
		return nil
	}
	return paused
}

// AskForStart tells the supervisor that a command wants the project started. It then does not wait for its next attempt.
func (r Records) AskForStart() error { return file.WriteMode(r.path("asked"), nil, 0o600) }

// IsStartAsked reports whether AskForStart has been called since the last TakeStartRequest.
func (r Records) IsStartAsked() bool {
	_, err := os.Lstat(r.path("asked"))
	return err == nil
}

// TakeStartRequest undoes AskForStart, and reports whether there was anything to undo.
func (r Records) TakeStartRequest() bool { return os.Remove(r.path("asked")) == nil }

// Memory is the file in which one supervisor leaves the next what it has told the user.
func (r Records) Memory() string { return r.path("memory.json") }

// Run is what the supervisor has said of its latest attempt to start the Runtime.
type Run struct {
	// ID differs from that of the run before.
	ID  string `json:"id"`
	PID int    `json:"pid"`
	// Watches is false for a supervisor of the first release, which only starts the Runtime.
	Watches bool `json:"watches,omitempty"`
	// Identity is that of its program.
	Identity string `json:"identity,omitempty"`
	// Ready says that it has had a Runtime that was ready.
	Ready bool `json:"ready,omitempty"`
	// Failure is why it could not start one.
	Failure *fault.Error `json:"failure,omitempty"`
	// FailedBefore is the same process's latest failure before this run. The next attempt may follow a failure at
	// once, and a command that missed the failure would report that attempt as its own.
	FailedBefore FailedRun `json:"failedBefore,omitzero"`
}

// FailedRun is a run that could not start a Runtime.
type FailedRun struct {
	ID      string       `json:"id"`
	Failure *fault.Error `json:"failure"`
}

// LastFailure is this run if it has failed, and otherwise the last that did. It is zero if there is none.
func (run Run) LastFailure() FailedRun {
	if run.Failure != nil {
		return FailedRun{ID: run.ID, Failure: run.Failure}
	}
	return run.FailedBefore
}

// FailureSince is why a start has failed since the record was as in earlier, or nil.
func (run Run) FailureSince(earlier Run) *fault.Error {
	if last := run.LastFailure(); last.ID != earlier.LastFailure().ID {
		return last.Failure
	}
	return nil
}

// SaveRun replaces the record of the latest run.
func (r Records) SaveRun(run Run) error {
	data, err := json.Marshal(run)
	if err != nil {
		return err
	}
	return file.WriteMode(r.path("run.json"), data, 0o600)
}

// LastRun is the zero Run if none can be read.
func (r Records) LastRun() Run {
	var run Run
	data, _ := os.ReadFile(r.path("run.json"))
	_ = json.Unmarshal(data, &run)
	return run
}

// Alive reports whether the run's pid is still a service of that home.
func (run Run) Alive(of home.Home) bool {
	process, found := proc.Find(run.PID)
	return run.PID > 0 && found && slices.Contains(process.Args(), Role) && of.Is(process.Environ().Get(EnvHome))
}

// IsConfigurationError reports whether starting again cannot help until someone
// has changed something. A missing home, checkout or port may only be late.
func IsConfigurationError(err error) bool {
	if errno, ok := errors.AsType[syscall.Errno](err); ok && (errno == syscall.EIO || errno == syscall.ENOMEM || errno == syscall.ESTALE || errno.Temporary()) {
		return false // the file could not be read this time
	}
	return slices.Contains([]fault.Code{
		fault.CodeUsage, fault.CodeConfig, fault.CodeConfigSchema, fault.CodeRetired, fault.CodeProjectName, fault.CodeProjectHome,
		fault.CodeProjectConfig, fault.CodePort, fault.CodeBoolean, fault.CodeRuntimeIdentity,
	}, fault.CodeOf(err))
}

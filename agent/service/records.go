package service

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/registry/file"
)

// Records is the directory through which a project's service and the commands speak.
// It is outside the home, which may not be mounted, and whose copies must not inherit it.
type Records string

// RecordsOf is that of the project with this id, under our directory in the Supervisor root.
func RecordsOf(stateDir, projectID string) Records {
	return Records(filepath.Join(stateDir, "services", projectID))
}

func (r Records) path(name string) string { return filepath.Join(string(r), name) }

// Exist reports whether a service was ever installed or run for the project.
func (r Records) Exist() bool {
	_, err := os.Stat(string(r))
	return !isAbsence(err)
}

// Lock is the file that the service's process holds, so that a home has one at most.
func (r Records) Lock() string { return r.path("lock") }

// HoldDown keeps the service from starting the Runtime, after a reboot too.
func (r Records) HoldDown() error {
	return errors.Join(file.WriteMode(r.path("down"), nil, 0o600), r.KeepPaused(nil))
}

// Release undoes HoldDown.
func (r Records) Release() error { return os.RemoveAll(r.path("down")) }

// HeldDown takes doubt for a yes.
func (r Records) HeldDown() bool {
	_, err := os.Lstat(r.path("down"))
	return !isAbsence(err)
}

// KeepPort notes the Web port that the service's next start should keep, as a restart would. 0 is none.
func (r Records) KeepPort(port int) error {
	return file.WriteMode(r.path("port"), []byte(strconv.Itoa(port)), 0o600)
}

// KeptPort is what KeepPort noted.
func (r Records) KeptPort() int {
	text, _ := os.ReadFile(r.path("port"))
	port, _ := strconv.ParseUint(string(text), 10, 16)
	return int(port)
}

// KeepPaused has the service's next start bring back this Runtime, and not go by the settings. nil undoes that.
func (r Records) KeepPaused(paused *provider.Running) error {
	if paused == nil {
		return os.RemoveAll(r.path("paused.json"))
	}
	data, err := json.Marshal(paused)
	if err != nil {
		return err
	}
	return file.WriteMode(r.path("paused.json"), data, 0o600)
}

// TakePaused returns and removes what KeepPaused noted. It is nil if there is nothing.
func (r Records) TakePaused() *provider.Running {
	var paused *provider.Running
	data, _ := os.ReadFile(r.path("paused.json"))
	if json.Unmarshal(data, &paused) != nil || r.KeepPaused(nil) != nil {
		return nil
	}
	return paused
}

// Run is what the service's latest process has said of itself.
type Run struct {
	// ID differs from that of the run before.
	ID  string `json:"id"`
	PID int    `json:"pid"`
	// Ready says that it has had a Runtime that was ready.
	Ready bool `json:"ready,omitempty"`
	// Failure is why it could not start one.
	Failure *fault.Error `json:"failure,omitempty"`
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

package provider

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/ports"
	"alicectl/registry/file"
)

// LastLaunch is what is remembered of a project's successful launches. It is kept
// outside the home, so that a home which has gone missing is noticed.
type LastLaunch struct {
	// Home is "" until a Runtime has run.
	Home string `json:"home"`
	// Provider is that of the last launch that was not the built-in Runtime's,
	// so that browsing a home with that one does not change what the next up starts.
	Provider api.ProviderKind `json:"provider,omitempty"`
	AppDir   string           `json:"appDir,omitempty"`
	Identity string           `json:"contentIdentity,omitempty"`
	Version  string           `json:"version,omitempty"`
	Node     string           `json:"node,omitempty"`
	// HeldData says that the home had OpenAlice's files, so that an empty one in its place is not it.
	HeldData bool `json:"heldData,omitempty"`
	// Ports are the automatic ports that the project keeps from one start to the next.
	Ports ports.Own `json:"ports,omitzero"`
	// Variables are those of the last run.
	Variables RunVariables `json:"variables,omitzero"`

	// The rest is written by package desired, which explains it.

	HadEnv  bool `json:"hadEnv,omitempty"`
	Retired bool `json:"retired,omitempty"`
	// ReadyAt is when the last launch of any provider became ready.
	ReadyAt time.Time `json:"readyAt,omitzero"`
	// StoppedAt is when the user last asked for a stop.
	StoppedAt time.Time `json:"stoppedAt,omitzero"`
}

// RunVariables are what a Runtime's environment decided, and a copy of its home must not lose.
type RunVariables struct {
	// Mode is "" if no variable forced one.
	Mode     api.TradingMode `json:"mode,omitempty"`
	TimeZone string          `json:"timeZone,omitempty"`
}

// LaunchFile is the file that holds one project's LastLaunch.
type LaunchFile string

// LaunchFileOf is where the project with that id is remembered, under our directory in the Supervisor root.
func LaunchFileOf(stateDir, projectID string) LaunchFile {
	return LaunchFile(filepath.Join(stateDir, "launches", projectID+".json"))
}

// LaunchedHomes are the homes that the records under stateDir name.
func LaunchedHomes(stateDir string) []string {
	dir := filepath.Dir(string(LaunchFileOf(stateDir, "")))
	records, _ := os.ReadDir(dir) // there is none before the first launch
	var homes []string
	for _, record := range records {
		if last, _ := LaunchFile(filepath.Join(dir, record.Name())).Load(); last.Home != "" {
			homes = append(homes, last.Home)
		}
	}
	return homes
}

// Load is the zero LastLaunch if the project was never launched.
func (f LaunchFile) Load() (LastLaunch, error) {
	var last LastLaunch
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return last, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &last)
	}
	if err != nil {
		return LastLaunch{}, fault.Errorf(fault.CodeProjectConfig, "the record of the last launch, %s, cannot be read: %w", f, err)
	}
	return last, nil
}

// Save replaces the record.
func (f LaunchFile) Save(last LastLaunch) error {
	data, err := json.MarshalIndent(last, "", "  ")
	if err != nil {
		return err
	}
	return file.Write(string(f), append(data, '\n'))
}

// After is what to remember once choice has been launched.
func (l LastLaunch) After(choice Choice) LastLaunch {
	if choice.Kind != api.ProviderBuiltin {
		l.Provider, l.AppDir, l.Identity, l.Node = choice.Kind, choice.AppDir, choice.Identity, choice.Node
		l.Version = choice.Version
	}
	return l
}

package lifecycle

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/service"
	"alicectl/registry"
)

// Program describes the process that we run in.
type Program struct {
	Environ proc.Environ
	// Executable is our own program, which is also our Guardian.
	Executable string
	Build      api.Build
	// Agents lists where alice-agent may be, if Executable is the larger alicectl. It may be nil.
	Agents func() []string
}

// ServiceProgram is what a service gets a copy of. It runs all the time, so it is the smaller program of this build if that is at hand.
func (p Program) ServiceProgram() string {
	if p.Agents == nil || p.Build.Identity == "" {
		return p.Executable
	}
	for _, path := range p.Agents() {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(p.Build.Identity)) {
			return path
		}
	}
	return p.Executable
}

// Machine is what all the projects of this account share.
type Machine struct {
	Program
	Registry *registry.Registry
	UserHome string
	// StateDir is our directory in the Supervisor root.
	StateDir string
}

// OpenMachine finds the Supervisor root. It touches no file.
func OpenMachine(program Program) (Machine, error) {
	projects, err := registry.Open(program.Environ.Get)
	if err != nil {
		return Machine{}, err
	}
	return Machine{Program: program, Registry: projects, UserHome: projects.UserHome(), StateDir: filepath.Join(projects.Root(), "alicectl")}, nil
}

// Host is this account's view of the machine's service managers.
func (m Machine) Host() service.Host {
	return service.Host{Platform: runtime.GOOS, UID: os.Getuid(), UserHome: m.UserHome, Environ: m.Environ}
}

// Launched reports whether we have started or stopped a Runtime of the project.
// Its home's own files cannot tell, since a restored backup has them too.
func (m Machine) Launched(projectID string) bool {
	last, _ := provider.LaunchFileOf(m.StateDir, projectID).Load()
	return last.Home != ""
}

// IsUnused reports whether the project with that key and home is the default one, and nobody has used it.
// A home that was moved by a setting counts as used even while it is missing: its disk may be unmounted.
func (m Machine) IsUnused(key, dir string) bool {
	if key != api.DefaultProject || m.Launched(registry.ProjectID(dir)) {
		return false
	}
	return home.SameDir(dir, filepath.Join(m.UserHome, ".openalice")) && !home.At(dir, m.Environ.Get).HasBeenUsed()
}

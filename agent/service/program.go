package service

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/registry/file"
)

// ProgramPath is where a service's own copy of our program is kept. No upgrade or pruning of agents reaches it.
func (h Host) ProgramPath(service api.Service) string {
	return filepath.Join(h.programDir(), strings.TrimSuffix(service.Name, ".service"))
}

func (h Host) programDir() string { return filepath.Join(h.UserHome, ".local/share/alicectl/services") }

// RemoveProgram removes a service's copy of our program, and what a detached service keeps beside it.
func (h Host) RemoveProgram(service api.Service) error {
	if service.Detached {
		if err := os.RemoveAll(detached{h, service}.dir()); err != nil {
			return err
		}
	}
	return os.RemoveAll(h.ProgramPath(service))
}

// CopyProgram makes the file at path the same as executable. A process that runs the old one is not disturbed.
func CopyProgram(executable, path string) error {
	program, err := os.ReadFile(executable)
	if err == nil {
		if present, _ := os.ReadFile(path); !bytes.Equal(present, program) || !proc.IsProgram(path) {
			err = file.WriteMode(path, program, 0o700)
		}
	}
	if err != nil {
		return fault.Wrap(err, "the service's copy of this program cannot be made")
	}
	return nil
}

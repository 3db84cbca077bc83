package service

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// DataDir holds the uploaded agents, unless they were sent elsewhere, and the programs of services.
func (h Host) DataDir() string { return filepath.Dir(h.programDir()) }

// RemoveLeftovers removes what is left in the directory of services' programs, once no service runs from it.
// It reports whether one still does, such as that of another Supervisor root.
func (h Host) RemoveLeftovers() (inUse string, err error) {
	definitions, _ := h.Discover()
	for _, d := range definitions {
		if filepath.Dir(d.Program) == h.programDir() || filepath.Dir(d.Path) == h.programDir() {
			return d.Path, nil
		}
	}
	entries, _ := os.ReadDir(h.programDir()) // there may be none
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), namePrefix) || entry.Name() == "crontab.lock" {
			err = errors.Join(err, os.RemoveAll(filepath.Join(h.programDir(), entry.Name())))
		}
	}
	_ = os.Remove(h.programDir()) // it stays if it holds anything else, such as a saved crontab
	return "", err
}

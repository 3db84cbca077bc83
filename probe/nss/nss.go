// Package nss finds the host names and accounts that only the system's own resolver knows, such as those of mDNS, LDAP or
// libvirt. On Linux a Go program without cgo reads only DNS and the files in /etc, so this package asks getent for the rest.
// On macOS Go asks the system itself.
package nss

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// getentLimit bounds one question to a name service.
const getentLimit = 10 * time.Second

// System is this machine's name services.
type System struct {
	// Environ is the environment of getent, and has the PATH on which it is found. Nil means this process's own.
	Environ []string
}

// getent returns the lines that a database holds for key, and none if there is no answer.
func (s System) getent(ctx context.Context, database, key string) []string {
	program := s.findGetent()
	if program == "" || key == "" || strings.HasPrefix(key, "-") {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, getentLimit)
	defer cancel()
	command := exec.CommandContext(ctx, program, database, key)
	command.Env, command.WaitDelay = s.Environ, time.Second
	output, _ := command.Output() // it prints nothing for a key that it does not know
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' })
}

func (s System) findGetent() string {
	environ := s.Environ
	if environ == nil {
		environ = os.Environ()
	}
	var path string
	for _, entry := range environ {
		if value, found := strings.CutPrefix(entry, "PATH="); found {
			path = value
		}
	}
	dirs := filepath.SplitList(path)
	if runtime.GOOS == "linux" {
		dirs = append(dirs, "/usr/bin")
	}
	for _, dir := range dirs {
		if program, err := exec.LookPath(filepath.Join(dir, "getent")); filepath.IsAbs(dir) && err == nil {
			return program
		}
	}
	return ""
}

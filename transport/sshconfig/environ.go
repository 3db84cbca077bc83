package sshconfig

import (
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
)

// Environ is the user's environment, as NAME=value.
type Environ []string

// Get is the last value of a variable, or "".
func (e Environ) Get(name string) string { return api.Getenv(e, name) }

// With is a copy of e with more variables. It is never nil, which would make
// os/exec hand on the environment of this process.
func (e Environ) With(entries ...string) []string {
	return append(append([]string{}, e...), entries...)
}

// SSH is the path of ssh, or "" if there is none on the PATH.
func (e Environ) SSH() string { return e.Program("ssh") }

// Program is the path of a program, or "" if it is not on the PATH.
func (e Environ) Program(name string) string {
	for _, dir := range filepath.SplitList(e.Get("PATH")) {
		if program, err := exec.LookPath(filepath.Join(dir, name)); filepath.IsAbs(dir) && err == nil {
			return program
		}
	}
	return ""
}

func (e Environ) matching(patterns []string) []string {
	var entries []string
	for _, entry := range e {
		name, _, _ := strings.Cut(entry, "=")
		if slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(pattern, name) // a malformed pattern matches nothing
			return matched
		}) {
			entries = append(entries, entry)
		}
	}
	return entries
}

package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
)

// Environ is an environment, as NAME=value strings. Its methods return copies.
type Environ []string

// Get is the value of name, or "".
func (e Environ) Get(name string) string { return api.Getenv(e, name) }

// InWorkspace reports whether this is the environment of a Workspace's terminal or agent. That is
// Alice's own with these variables added, so the rest of it does not make a process the Runtime's.
func (e Environ) InWorkspace() bool {
	return e.Get("AQ_WS_ID") != "" || e.Get("AQ_SESSION_ID") != "" || e.Get("AQ_RUN_ID") != ""
}

// Without removes the named variables.
func (e Environ) Without(names ...string) Environ {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, key)
	})
}

// With sets a variable.
func (e Environ) With(name, value string) Environ {
	return append(e.Without(name), name+"="+value)
}

// Programs lists every executable called name on this environment's PATH, in
// order. Relative directories are passed over.
func (e Environ) Programs(name string) []string {
	var found []string
	for _, dir := range filepath.SplitList(e.Get("PATH")) {
		if path := filepath.Join(dir, name); filepath.IsAbs(dir) && IsProgram(path) && !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found
}

// IsProgram reports whether path is an executable file.
func IsProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

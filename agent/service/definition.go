package service

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/proc"
)

// Definition is a unit with its drop-ins, a plist, or the file of a detached service, as its manager would understand it.
type Definition struct {
	api.Service
	DropIns []string
	// Unreadable is why nothing below is known.
	Unreadable error
	Masked     bool
	// Sealed says that the file is exactly as we wrote it.
	Sealed bool
	// Invalid is why the manager would refuse it.
	Invalid string

	// Program is what is run, and Args includes the name that it is given.
	Program string
	Args    []string
	Environ proc.Environ
	// EnvironFiles are never opened, since they are where credentials are kept.
	EnvironFiles []string
	User         string
	// KillMode and Restart are in systemd's words, for launchd too. KillMode is "" if it is not set.
	KillMode, Restart string
	// FinalStatuses are the exits and signals after which it is not restarted.
	FinalStatuses []string
	// AtStartup says that, once enabled, it starts with its manager.
	AtStartup bool
	// Conditions are the directives that may keep it from starting, or stop it with another unit.
	Conditions []string
	Mounts     []string
	// Log is the file that takes its output, if one does.
	Log string
	// Settings are all that it sets, in order, including what the fields above were read from.
	Settings []Setting
}

// Setting is one assignment of a unit, or one key of a plist. Its value may be a secret.
type Setting struct {
	// Section is "" in a plist.
	Section, Key, Value string
	// Words is Value as a list.
	Words []string
	// DropIn counts from 1 in the definition's DropIns, and is 0 for its own file.
	DropIn int
}

// unresolved stands in a value for what only the manager knows. No path or variable can hold it.
const unresolved = "\x00"

// Resolved reports whether all of a value is known.
func Resolved(value string) bool { return !strings.Contains(value, unresolved) }

// RunsOurRole reports whether the definition runs the process that Render's do.
func (d Definition) RunsOurRole() bool {
	return len(d.Args) == 3 && d.Args[1] == api.RoleFlag && d.Args[2] == Role
}

// Home is the home that the definition pins, or "". known is false if an environment file, a script or a specifier may
// decide it.
func (d Definition) Home() (dir string, known bool) {
	if dir = d.flag("--home"); dir != "" {
		return dir, Resolved(dir)
	}
	dir = d.variable(EnvHome)
	return dir, Resolved(dir) && len(d.EnvironFiles) == 0 && (dir != "" || !d.runsScript())
}

// Project is the key that the definition names, or "".
func (d Definition) Project() string {
	return cmp.Or(d.flag("--project"), d.flag("--instance"), d.variable(EnvProject), d.variable("OPENALICE_PROJECT"))
}

// Port is the Web port that the definition pins, or 0.
func (d Definition) Port() int {
	port, _ := strconv.ParseUint(cmp.Or(d.flag("--port"), d.variable(EnvPort)), 10, 16)
	return int(port)
}

// Detaches reports whether the command leaves the Runtime in the background, out of the manager's sight.
func (d Definition) Detaches() bool {
	return slices.Contains(d.Args, "up") || (slices.Contains(d.Args, "server") && slices.Contains(d.Args, "start"))
}

func (d Definition) runsScript() bool {
	return slices.Contains([]string{"sh", "bash", "zsh", "dash"}, filepath.Base(d.Program)) || strings.HasSuffix(d.Program, ".sh")
}

func (d Definition) flag(name string) string {
	for i, word := range d.Args {
		if value, found := strings.CutPrefix(word, name+"="); found {
			return value
		}
		if word == name && i+1 < len(d.Args) {
			return d.Args[i+1]
		}
	}
	return ""
}

// variable also sees what env(1) sets on the command line.
func (d Definition) variable(name string) string {
	if filepath.Base(d.Program) == "env" {
		return cmp.Or(proc.Environ(d.Args).Get(name), d.Environ.Get(name))
	}
	return d.Environ.Get(name)
}

// Related reports whether the definition seems to run OpenAlice. An unreadable one is judged by its name.
func (d Definition) Related() bool {
	if d.RunsOurRole() || d.variable(EnvHome) != "" {
		return true
	}
	if d.Unreadable != nil || d.Masked || d.Invalid != "" {
		return mentionsAlice(d.Name)
	}
	// A backup or a tunnel may mention OpenAlice too, and starts no Runtime.
	starts := d.Detaches() || slices.Contains(d.Args, "run") || slices.Contains(d.Args, "start") || d.runsScript()
	return slices.ContainsFunc(d.Args, func(word string) bool {
		return strings.HasSuffix(word, "guardian/prod.mjs") || (starts && mentionsAlice(word))
	}) || (starts && mentionsAlice(d.Name))
}

func mentionsAlice(text string) bool {
	text = strings.ToLower(text)
	return strings.Contains(text, "openalice") || strings.Contains(text, "alicectl")
}

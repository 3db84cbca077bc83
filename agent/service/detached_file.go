package service

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
)

// detachedExtension ends the name of a detached service's definition. The rest of its path is the program's.
const detachedExtension = ".detached"

// renderDetached writes NAME=value lines. A value is the rest of its line, so nothing is quoted.
func renderDetached(s Spec) string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	line("# An OpenAlice project that alicectl keeps running without systemd or launchd.")
	line("Program=%s", s.Executable)
	if s.Log != "" {
		line("Log=%s", s.Log)
	}
	for _, variable := range s.environment() {
		line("Environment=%s", variable)
	}
	return text.String()
}

func parseDetached(service api.Service, content string) Definition {
	d := Definition{Service: service, KillMode: "process", Restart: "always", AtStartup: true}
	for i, line := range strings.Split(content, "\n") {
		switch key, value, _ := strings.Cut(line, "="); {
		case strings.TrimSpace(line) == "", strings.HasPrefix(line, "#"):
		case key == "Program":
			d.Program = value
		case key == "Log":
			d.Log = value
		case key == "Environment" && strings.Contains(value, "="):
			name, value, _ := strings.Cut(value, "=")
			d.Environ = d.Environ.With(name, value)
		default:
			d.Invalid = fmt.Sprintf("line %d is not a Program, a Log or an Environment", i+1)
		}
	}
	if d.Invalid == "" && !filepath.IsAbs(d.Program) {
		d.Invalid = "it names no Program by an absolute path"
	}
	d.Args = []string{d.Program, api.RoleFlag, Role}
	return d
}

// accountVariables are what systemd and launchd give a service unasked. A detached one inherits
// nothing, so that it runs the same whether a shell or cron has started it.
func (s Spec) accountVariables() []string {
	variables := []string{"HOME=" + s.UserHome, "USER=" + s.User, "LOGNAME=" + s.User, "SHELL=" + s.Shell, "LANG=" + s.Language}
	return slices.DeleteFunc(variables, func(variable string) bool { return strings.Index(variable, "=") == len(variable)-1 })
}

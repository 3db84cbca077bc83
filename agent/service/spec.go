// Package service writes, finds and reads the systemd units and launchd jobs
// that keep a Runtime running, and drives their managers. Where there is
// neither, it is the manager itself, of a detached service. Rendering and
// parsing are pure; whatever touches the machine goes through a Host.
package service

import (
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Role makes either of our programs the process that a service runs.
const Role = "service"

// Variables by which a definition tells that process what to run.
const (
	EnvHome = "OPENALICE_HOME"
	EnvPort = "OPENALICE_WEB_PORT"
	EnvRoot = "OPENALICE_SUPERVISOR_HOME"
	// EnvProject is the project whose home EnvHome must still be.
	EnvProject = "ALICECTL_SERVICE_PROJECT"
)

// Exit statuses of that process. The manager starts it again after all but the first two.
const (
	ExitDown = 0
	// ExitConfig is EX_CONFIG. It cannot be 2, with which Go ends after a panic or when memory runs out.
	ExitConfig     = 78
	ExitRetry      = 1
	ExitTerminated = 143
)

const (
	restartSeconds = 5
	// stopSeconds is longer than the Guardian's grace period plus the cleanup of its processes.
	stopSeconds = 45
)

// Spec is everything that a definition contains. It holds no settings, and so no secrets.
type Spec struct {
	api.Service
	Executable string
	// Project is "" for a home that is not registered.
	Project string
	Home    string
	// Mount is Home with its links resolved, since systemd does not follow them.
	Mount string
	// Root is the Supervisor root, or "" for the account's usual one.
	Root       string
	SearchPath string
	// User is the account that it runs as. Only a detached service names its UserHome, Shell and Language.
	User, UserHome, Shell, Language string
	Port                            int
	Log                             string
}

// Render is the content of the definition.
func Render(s Spec) (string, error) {
	if err := s.check(); err != nil {
		return "", err
	}
	if s.Detached {
		return seal("", unitSeal, renderDetached(s)), nil
	}
	if s.Platform == api.Darwin {
		return seal(xmlDeclaration, plistSeal, renderPlist(s)), nil
	}
	return seal("", unitSeal, renderUnit(s)), nil
}

func (s Spec) environment() []string {
	variables := []string{EnvHome + "=" + s.Home, "OPENALICE_BIND_HOST=127.0.0.1"}
	add := func(name, value string) {
		if value != "" {
			variables = append(variables, name+"="+value)
		}
	}
	add(EnvProject, s.Project)
	add(EnvRoot, s.Root)
	if s.Port != 0 {
		add(EnvPort, strconv.Itoa(s.Port))
	}
	add("PATH", s.SearchPath)
	if s.Detached {
		variables = append(variables, s.accountVariables()...)
	}
	return variables
}

// CheckPlatform refuses a platform that has neither systemd nor launchd.
func CheckPlatform(platform string) error {
	switch platform {
	case api.Linux, api.Darwin:
		return nil
	case "windows", "win32":
		return fault.Errorf(fault.CodeUsage, "services are not supported on Windows").
			WithHint("use WSL, and the platform linux")
	default:
		return fault.Errorf(fault.CodeUsage, "the platform must be linux or darwin, not %q", platform)
	}
}

// IsRoot reports whether an account's name or number is root's.
func IsRoot(account string) bool {
	account = strings.TrimSpace(account)
	uid, err := strconv.Atoi(account)
	return account == "root" || (err == nil && uid == 0)
}

// ErrRoot is the refusal to run a service as root.
func ErrRoot() *fault.Error {
	return fault.Errorf(fault.CodeUsage,
		"a service must not run as root, because OpenAlice's AI agents would run their commands as root").
		WithHint("log in as the project's own account, or name that with --user").
		Try(fault.OnProject("service", "print", "--scope", "system", "--user", "NAME"))
}

func (s Spec) check() error {
	if err := CheckPlatform(s.Platform); err != nil {
		return err
	}
	if !filepath.IsAbs(s.Executable) || !filepath.IsAbs(s.Home) {
		return fault.Errorf(fault.CodeUsage, "the program and the home of a service must be absolute paths")
	}
	if !s.Detached {
		if err := s.checkForManager(); err != nil {
			return err
		}
	}
	for _, text := range append(s.environment(), s.Name, s.Executable, s.Mount, s.Log) {
		if !Writable(text) {
			return fault.Errorf(fault.CodeUsage,
				"%q cannot be used in a service definition: it has a control character, or is not UTF-8", text)
		}
	}
	return nil
}

func (s Spec) checkForManager() error {
	switch {
	case s.Scope != api.UserService && s.Scope != api.SystemService:
		return fault.Errorf(fault.CodeUsage, "the scope must be user or system, not %q", s.Scope)
	case IsRoot(s.User), s.Scope == api.SystemService && s.User == "":
		return ErrRoot()
	case strings.HasPrefix(s.User, "-") || strings.ContainsFunc(s.User, notInAccountName):
		return fault.Errorf(fault.CodeUsage, "%q is not the name of an account", s.User)
	case s.Platform == api.Linux && strings.ContainsAny(s.Executable, `\"'`):
		return fault.Errorf(fault.CodeUsage, "systemd cannot run %s, whose path has a quote or a backslash", s.Executable)
	case s.Platform == api.Linux && (strings.TrimSpace(s.Log) != s.Log || strings.HasSuffix(s.Log, `\`)):
		return fault.Errorf(fault.CodeUsage, "systemd cannot log to %q, which ends in a space or a backslash", s.Log)
	}
	return nil
}

// Writable reports whether every definition's format can hold text.
func Writable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		// Such characters are escaped when a definition is printed, which would change the path.
		return unicode.In(r, unicode.Cc, unicode.Noncharacter_Code_Point, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
	})
}

func notInAccountName(r rune) bool {
	return r > unicode.MaxASCII || (!unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-@", r))
}

// Definition is the part of the rendered definition that a start needs to know.
func (s Spec) Definition() Definition {
	return Definition{
		Service: s.Service, Program: s.Executable, Args: []string{s.Executable, api.RoleFlag, Role}, Environ: s.environment(), Log: s.Log,
	}
}

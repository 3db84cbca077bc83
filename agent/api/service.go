package api

import (
	"slices"
	"time"

	"alicectl/agent/api/fault"
)

// Methods about the service that keeps a project running.
const (
	MethodPrintService Method[ServiceParams, ServiceFile]       = "service.print"
	MethodAuditService Method[ServiceAuditParams, ServiceAudit] = "service.doctor"
	// MethodPlanInstall and MethodPlanUninstall make the checks of the change, and change nothing.
	MethodPlanInstall      Method[ServiceParams, ServicePlan]    = "service.plan-install"
	MethodPlanUninstall    Method[ServiceParams, ServicePlan]    = "service.plan-uninstall"
	MethodInstallService   Method[ServiceParams, ServiceChanged] = "service.install"
	MethodUninstallService Method[ServiceParams, ServiceChanged] = "service.uninstall"
)

// Codes of a service.
const (
	CodeServiceManager  fault.Code = "ESERVICEMANAGER"  // systemd, launchd or crontab is missing, or refused
	CodeServiceConflict fault.Code = "ESERVICECONFLICT" // a definition that we did not write is in the way
)

// ServiceScope says whose manager runs a service.
type ServiceScope string

// The scopes. To launchd they are agents and daemons.
const (
	UserService   ServiceScope = "user"
	SystemService ServiceScope = "system"
)

// The platforms that have a service manager, by Go's names.
const (
	Linux  = "linux"
	Darwin = "darwin"
)

// Service names one definition.
type Service struct {
	// Name is the unit's name or the job's label.
	Name     string       `json:"name"`
	Path     string       `json:"path"`
	Scope    ServiceScope `json:"scope"`
	Platform string       `json:"platform"`
	// Detached says that it is run by a process of ours, and not by systemd or launchd.
	Detached bool `json:"detached,omitempty"`
}

func (s Service) String() string {
	if s.Detached {
		return "detached service " + s.Name
	}
	if s.Platform == Darwin {
		return "launchd " + string(s.Scope) + " job " + s.Name
	}
	return "systemd " + string(s.Scope) + " unit " + s.Name
}

// ServiceParams describes a project's service. What is empty is the machine's own, or the user scope.
type ServiceParams struct {
	Selection Selection    `json:"selection"`
	Scope     ServiceScope `json:"scope,omitempty"`
	User      string       `json:"user,omitempty"`
	Platform  string       `json:"platform,omitempty"`
	Port      int          `json:"port,omitempty"`
	// Detached asks for a detached service even where the account has a service manager.
	Detached bool `json:"detached,omitempty"`
	// Log takes the service's own messages. The Runtime's output goes to the home's log regardless.
	Log  string        `json:"log,omitempty"`
	Wait time.Duration `json:"waitNanos,omitempty"`
	// Idle is for the Runtime that an install restarts, or an uninstall stops.
	Idle Idle `json:"idle,omitzero"`
	// NoRestart makes an install fail with CodeOwned if it would have to stop a Runtime.
	NoRestart bool `json:"noRestart,omitempty"`
}

// ServiceFile is a definition, and the shell commands that put it to work once it is at its path.
type ServiceFile struct {
	Service  Service  `json:"service"`
	Content  string   `json:"content"`
	Commands []string `json:"commands"`
}

// ServicePlan is what an install or uninstall would do, in words. Without actions there is nothing to do.
type ServicePlan struct {
	Service Service  `json:"service"`
	Actions []string `json:"actions"`
}

// ServiceChanged is what an install or uninstall did.
type ServiceChanged struct {
	// Outcome is "installed", "uninstalled" or "not installed".
	Outcome string  `json:"outcome"`
	Service Service `json:"service"`
	// Runtime and Audit are as they were just after an install.
	Runtime *Started      `json:"runtime,omitempty"`
	Audit   *ServiceAudit `json:"audit,omitempty"`
}

// Supervision says which service of ours looks after a project.
type Supervision struct {
	Service
	// PID is that of the service's process, or 0 while it has none.
	PID int `json:"pid,omitempty"`
	// HeldDown says that the service starts nothing until the next up.
	HeldDown bool `json:"heldDown"`
	// Failure is why its last attempt to start the Runtime failed.
	Failure string `json:"failure,omitempty"`
}

// ServiceAuditParams names the project to audit.
type ServiceAuditParams struct {
	Selection Selection `json:"selection"`
	// Path, if set, is the one definition to read.
	Path string        `json:"path,omitempty"`
	Wait time.Duration `json:"waitNanos,omitempty"`
}

// Severity is how much a Finding matters.
type Severity string

// The severities. What could not be measured is unverified, which says nothing either way.
const (
	SeverityCritical   Severity = "critical"
	SeverityWarning    Severity = "warning"
	SeverityOK         Severity = "ok"
	SeverityUnverified Severity = "unverified"
)

// Finding is one thing that an audit measured.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Summary  string   `json:"summary"`
	// Path is the definition that it is about, if any.
	Path string `json:"path,omitempty"`
	fault.Advice
}

// The words of an Answer.
const (
	Yes = "yes"
	No  = "no"
)

// Answer is Yes, No or Unknown, and for the last two the finding that decided it.
type Answer struct {
	Answer  string `json:"answer"`
	Because string `json:"because,omitempty"`
}

// Survival says whether a project is running again, with nobody's help, after each event.
type Survival struct {
	Crash  Answer `json:"crash"`
	Logout Answer `json:"logout"`
	Reboot Answer `json:"reboot"`
}

// ServiceAudit is what was found of a project's services.
type ServiceAudit struct {
	Project  string    `json:"project"`
	Home     string    `json:"home"`
	Services []Service `json:"services"`
	Findings []Finding `json:"findings"`
	Survives Survival  `json:"survives"`
}

// Has reports whether any finding is of that severity.
func (a ServiceAudit) Has(severity Severity) bool {
	return slices.ContainsFunc(a.Findings, func(f Finding) bool { return f.Severity == severity })
}

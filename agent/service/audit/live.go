package audit

import (
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe/health"
)

// count judges how many services the project has.
func (e evidence) count() []finding {
	var paths []string
	for _, s := range e.services {
		if !s.Masked {
			paths = append(paths, s.Path)
		}
	}
	pinned := slices.DeleteFunc(slices.Clone(e.services), func(s serviceEvidence) bool { return !s.sameHome })
	const remedy = "stop, disable and remove all but one"
	switch {
	case len(pinned) > 1:
		return []finding{
			critical("multiple_services_one_home", "%d services contend for %s: %s", len(pinned), e.Home, strings.Join(paths, ", ")).
				doubting(everything).advise(remedy),
		}
	case len(paths) > 1:
		return []finding{
			warning("multiple_services", "%d services may be meant for this project: %s", len(paths), strings.Join(paths, ", ")).
				doubting(everything).advise(remedy),
		}
	case len(e.services) > 0:
		return nil
	case len(e.unread) > 0:
		return []finding{unverified("service_definition_unreadable", "no service was found for %s, but not all could be read: %v",
			e.Home, e.unread[0]).doubting(everything).
			advise("check that file before you install a service, or the project may get two")}
	}
	none := warning("no_service_found", "no service restarts %s after a crash or a reboot", e.Home).denying(crash|reboot).
		advise("", fault.OnProject("service", "install"))
	if len(e.elsewhere) > 0 {
		none.Hint = "these run other homes: " + strings.Join(e.elsewhere, ", ")
	}
	return []finding{none}
}

// judgeState judges what the manager and the Runtime are doing now.
func (e evidence) judgeState(s serviceEvidence) []finding {
	var findings []finding
	switch state := s.state.value; {
	case s.state.err != nil:
		findings = []finding{unverified("unit_state_unverified", "the manager could not be asked: %v", s.state.err).doubting(everything).
			advise(fault.AsError(s.state.err).Hint)}
	case state.Masked:
		return []finding{e.masked(s)}
	case state.Path == "":
		findings = []finding{
			warning("unit_not_loaded", "the manager has not loaded %s", s.Name).denying(crash | logout).doubting(reboot).
				advise(e.command(s, "load")),
		}
	case !s.isLoaded:
		findings = []finding{warning("unit_not_loaded", "the manager has loaded %s, and not this file", state.Path).doubting(everything)}
	default:
		findings = []finding{e.activity(s), e.enablement(s)}
		if state.Stale {
			findings = append(findings, warning("unit_changed", "its files have changed since the manager loaded them").
				doubting(everything).advise(e.command(s, "daemon-reload")))
		}
	}
	if len(s.Conditions) > 0 {
		findings = append(findings,
			unverified("start_conditional", "whether it runs depends on %s", strings.Join(s.Conditions, ", ")).doubting(everything))
	}
	return append(findings, s.nextStart(), e.listening(s), e.session(s), e.journal(s))
}

func (e evidence) activity(s serviceEvidence) finding {
	state, up := s.state.value, fault.OnProject("up")
	switch {
	case s.supervision.HeldDown:
		return warning("held_down", "the project was stopped with down, and stays down until up, after a reboot too").
			denying(everything).advise("", up)
	case s.supervision.Failure != "":
		return warning("unit_failed", "it is %s, and its last start failed: %s", stateText(state), s.supervision.Failure).
			denying(crash|logout).doubting(reboot).advise("", up)
	case state.Cause != "" && (state.Failed || state.NotRun):
		return warning("unit_failed", "it has failed: %s", state.Cause).denying(crash | logout).doubting(reboot).
			advise("once that is mended, " + e.command(s, "start"))
	case state.Failed:
		return warning("unit_failed", "it has failed, with status %d", state.LastExit).denying(crash | logout).doubting(reboot).
			advise(e.command(s, "start"))
	case !state.Active:
		return warning("unit_inactive", "it is %s, so it will not restart the Runtime", stateText(state)).denying(crash | logout).
			doubting(reboot).advise(e.command(s, "start"))
	case s.sameHome && e.Status.Class != api.ClassRunning:
		return warning("runtime_not_running", "it is %s, but the Runtime is %s", stateText(state), health.State(e.Status.Class).Word()).
			doubting(everything).advise("", fault.OnProject("doctor"))
	default:
		return passed("unit_active", "it is %s", stateText(state))
	}
}

func (e evidence) enablement(s serviceEvidence) finding {
	switch {
	case !s.state.value.Enabled:
		return warning("unit_not_enabled", "it is not enabled, so nothing starts it at boot").denying(reboot).
			advise(e.command(s, "enable"))
	case !s.AtStartup:
		return warning("unit_not_at_boot", "it is enabled, but does not ask to be started when its manager starts").doubting(reboot).
			advise("", reprint())
	default:
		return passed("unit_enabled", "it is enabled")
	}
}

func (s serviceEvidence) nextStart() finding {
	switch {
	case !s.ours:
		return finding{}
	case s.startErr.err != nil:
		return unverified("start_unverified", "its next start could not be checked: %v", s.startErr.err).doubting(everything)
	case s.startErr.value == nil && fault.IsPrivateOnMac(s.Platform, s.resolvedHome):
		return unverified("start_unverified", "macOS may keep a launchd job out of %s, although your terminal may use it", s.resolvedHome).
			doubting(crash | reboot).advise("move the home out of that folder, or give the service's program Full Disk Access")
	case s.startErr.value != nil:
		failure := fault.AsError(s.startErr.value)
		return critical("start_would_fail", "its next start would fail: %s", failure.Message).denying(crash|reboot).
			advise(failure.Hint, failure.Next...)
	default:
		return passed("start_possible", "the project passes every check that up makes before a start")
	}
}

func (e evidence) listening(s serviceEvidence) finding {
	switch port := e.port(s); {
	case port == 0:
		return unverified("port_unverified", "it pins no port, and no Runtime reports one")
	case s.listening.err != nil:
		return unverified("port_unverified", "port %d could not be tried: %v", port, s.listening.err)
	case !s.listening.value:
		return warning("port_silent", "nothing listens on port %d", port).doubting(everything).advise("", fault.OnProject("logs"))
	default:
		return passed("port_listening", "port %d takes connections", port)
	}
}

// session judges whether the service's manager runs while nobody is logged in.
func (e evidence) session(s serviceEvidence) finding {
	switch {
	case s.Scope == api.SystemService:
		return finding{}
	case s.Platform == api.Darwin:
		return warning("launch_agent_scope", "a LaunchAgent runs only while its user is logged in to the desktop").denying(logout|reboot).
			advise("use a system service, which needs no login", fault.OnProject("service", "print", "--scope", "system"))
	case e.host.Platform != api.Linux:
		return unverified("linger_unverified", "could not check whether lingering is on: %v", errOtherManager).doubting(logout | reboot)
	case e.lingers.err != nil:
		return unverified("linger_unverified", "could not check whether lingering is on: %v", e.lingers.err).doubting(logout | reboot)
	case !e.lingers.value:
		return warning("linger_disabled", "lingering is off, so the service ends at the last logout and does not start at boot").
			denying(logout | reboot).
			advise("on that machine, run: " + e.lingerCommand)
	default:
		return passed("linger_enabled", "lingering is on, so the account's manager starts at boot and outlives a logout")
	}
}

func (e evidence) journal(s serviceEvidence) finding {
	switch persists := e.journalPersists; {
	case s.Log != "":
		return finding{}
	case s.Platform == api.Darwin:
		return warning("log_discarded", "launchd discards the service's own messages").
			advise("", fault.OnProject("service", "print", "--log", "FILE"))
	case persists.err != nil:
		return unverified("journal_unverified", "whether the journal outlasts a reboot is not known: %v", persists.err)
	case !persists.value:
		return warning("journal_volatile", "the journal, and so the service's own messages, are lost at a reboot").
			advise("set Storage=persistent in journald.conf")
	default:
		return passed("journal_persistent", "the journal outlasts a reboot")
	}
}

// judgeHost judges the machine's own settings, with or without a service.
func (e evidence) judgeHost() []finding {
	var findings []finding
	if !slices.ContainsFunc(e.services, func(s serviceEvidence) bool { return s.sameHome }) {
		findings = append(findings, e.callersSocket())
	}
	if e.encryption != "" && len(e.services) > 0 {
		findings = append(findings, unverified("home_encrypted", "its files are under %s, which may keep them locked while nobody is logged in", e.encryption).
			doubting(logout|reboot).advise("run the project as an account whose home is open at boot"))
	}
	var exposed events
	if len(e.services) == 0 {
		exposed = logout
	}
	if len(e.services) == 1 && e.services[0].Detached {
		exposed = logout
		if found := e.judgeDetachedLogout(e.services[0]); found.Code != "" && e.host.Platform == api.Linux {
			return append(findings, found)
		}
	}
	if owner := e.Status.Owner; len(e.services) == 0 && owner != nil && owner.Mode != api.ModeDetached {
		findings = append(findings, warning("runtime_attached",
			"the Runtime was not started by up, and may end with the terminal or desktop that started it").
			doubting(logout).advise("", fault.OnProject("service", "install")))
	}
	if e.host.Platform != api.Linux && exposed == 0 {
		return findings
	}
	return append(findings, e.judgeLogout(exposed))
}

// judgeLogout judges whether a logout ends the login's processes. exposed is empty if the Runtime is not among them.
func (e evidence) judgeLogout(exposed events) finding {
	switch kills := e.killsSessions; {
	case e.host.Platform != api.Linux:
		return unverified("logout_unverified", "whether macOS ends the Runtime at a logout is not known").doubting(exposed)
	case kills.err != nil:
		return unverified("kill_user_processes_unverified", "logind's KillUserProcesses is not known: %v", kills.err).doubting(exposed)
	case !kills.value:
		return passed("kill_user_processes_off", "logind leaves this account's processes running at a logout")
	case exposed == 0:
		return passed("kill_user_processes_avoided",
			"logind ends a login's processes at logout (KillUserProcesses), but that does not affect a service")
	default:
		return warning("kill_user_processes_on",
			"logind ends a login's processes at logout (KillUserProcesses), including a Runtime that up started").
			denying(logout).advise("", fault.OnProject("service", "install"))
	}
}

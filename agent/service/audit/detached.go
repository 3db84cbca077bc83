package audit

import (
	"alicectl/agent/api/fault"
	"alicectl/agent/service"
)

// judgeDetached judges a service that our own parent process runs.
func (e evidence) judgeDetached(s serviceEvidence) []finding {
	findings := []finding{s.account(), e.pinnedHome(s), s.executable(), e.socket(s)}
	switch {
	case s.state.err != nil:
		return append(findings, unverified("unit_state_unverified", "its state is not known: %v", s.state.err).doubting(everything))
	case !s.inPlace:
		return append(findings, warning("unit_not_loaded", "it is not where alicectl looks for it, so nothing starts it").
			denying(everything).advise("", fault.OnProject("service", "install", "--detached")))
	}
	return append(findings, e.activity(s), s.nextStart(), e.listening(s), e.cron(s),
		passed("log_kept", "its own messages go to %s", service.LogOf(s.Definition)))
}

// cron judges what starts the parent process, after a reboot or after that was killed.
func (e evidence) cron(s serviceEvidence) finding {
	const loss = "so after a reboot, or if the service's parent process is killed, nothing starts it until the next up"
	start := e.host.Manager(s.Service).Command("start")
	atBoot := "have the system or the container run this as the same account when it starts: " + start
	switch cron := s.cron; {
	case !cron.Installed:
		return warning("cron_missing", "there is no crontab program, %s", loss).denying(reboot).
			advise("install a cron and run service install again, or " + atBoot)
	case cron.Unreadable != nil:
		return unverified("cron_unverified", "whether cron starts it is not known: %v", cron.Unreadable).doubting(reboot).advise(atBoot)
	case !cron.Listed:
		return warning("unit_not_enabled", "the account's crontab lacks its lines, %s", loss).denying(reboot).advise(e.command(s, "enable"))
	case !cron.Running && cron.Hidden:
		return unverified("cron_unverified", "it is in the crontab, but this account cannot see whether a cron daemon runs").doubting(reboot)
	case !cron.Running:
		return warning("cron_not_running", "it is in the crontab, but no cron daemon is running, %s", loss).denying(reboot).
			advise("start cron and have it started at boot, or " + atBoot)
	case !cron.AtBoot:
		return unverified("cron_unverified", "cron is running, but nothing was found that starts cron when the system or the container starts").
			doubting(reboot).advise("make sure that something does, or " + atBoot)
	default:
		return passed("cron_starts_it", "cron starts it within a minute of a boot, or of the death of its parent process")
	}
}

// judgeDetachedLogout judges a logout for a service that, unlike a unit, stays in the login that started it.
func (e evidence) judgeDetachedLogout(s serviceEvidence) finding {
	const kills = "logind ends a login's processes at logout (KillUserProcesses), including a detached service and its Runtime"
	switch {
	case e.killsSessions.err != nil && !e.runsSystemd:
		return passed("kill_user_processes_off", "there is no logind to end this account's processes at a logout")
	case !e.killsSessions.value:
		return finding{}
	case s.cron.Listed && s.cron.Running:
		return warning("kill_user_processes_on", "%s; cron starts them again, and may be subject to the same rule", kills).doubting(logout).
			advise("add this account to KillExcludeUsers in logind.conf")
	default:
		return warning("kill_user_processes_on", kills).denying(logout).advise("add this account to KillExcludeUsers in logind.conf")
	}
}

package audit

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/control"
	"alicectl/agent/service"
)

func reprint() fault.Action { return fault.OnProject("service", "print") }

func (e evidence) judgeService(s serviceEvidence) []finding {
	switch {
	case errors.Is(s.Unreadable, fs.ErrNotExist):
		return []finding{critical("service_definition_missing", "%s does not exist, or is a link to nothing", s.Path).denying(everything)}
	case s.Unreadable != nil:
		return []finding{unverified("service_definition_unreadable", "%s cannot be read: %v", s.Path, s.Unreadable).doubting(everything).
			advise("the service may be working, so do not install another; run this as an account that can read the file")}
	case s.Masked:
		return []finding{e.masked(s)}
	case s.Invalid != "":
		return []finding{
			critical("service_definition_invalid", "the manager refuses %s: %s", s.Path, s.Invalid).denying(everything).
				advise("", reprint()),
		}
	}
	var findings []finding
	if s.Detached {
		findings = e.judgeDetached(s)
	} else {
		findings = []finding{s.killMode(), s.account(), e.pinnedHome(s), s.executable(), s.restartPolicy(), e.mount(s), e.socket(s)}
		findings = append(findings, judgeSettings(s.Definition, s.surroundings)...)
		findings = append(findings, s.selinux.judge(s.Definition)...)
		findings = append(findings, e.judgeState(s)...)
	}
	return slices.DeleteFunc(findings, func(f finding) bool { return f.Code == "" })
}

func (s serviceEvidence) killMode() finding {
	const remedy = "set KillMode=process under [Service]"
	where := ""
	if len(s.DropIns) > 0 {
		where = " (after " + strings.Join(s.DropIns, ", ") + ")"
	}
	switch {
	case s.Platform == api.Darwin && s.KillMode == "":
		return warning("process_group_killed",
			"without AbandonProcessGroup, launchd kills the job's process group when the job ends").
			advise("set AbandonProcessGroup to true")
	case s.Platform == api.Darwin:
		return passed("kill_mode_safe", "AbandonProcessGroup lets detached terminals outlive a restart")
	case s.KillMode == "process":
		return passed("kill_mode_safe", "KillMode=process%s lets detached terminals outlive a restart", where)
	case s.KillMode == "none":
		return warning("kill_mode_none", "KillMode=none%s is deprecated, and a stop leaves the Runtime running", where).advise(remedy)
	case s.KillMode == "":
		return critical("kill_mode_missing", "no valid KillMode is set%s, so every stop or restart destroys detached terminals", where).
			advise(remedy + ", in lower case and with no comment on its line")
	default:
		return critical("kill_mode_destroys_terminals", "KillMode=%s%s destroys detached terminals at every stop or restart",
			s.KillMode, where).advise(remedy)
	}
}

func (s serviceEvidence) account() finding {
	switch {
	case s.asRoot && s.Detached:
		return warning("run_as_root", "it runs as root, and so does every command of the Runtime's agents").
			advise("unless this is a container made for it alone, give the project an account of its own")
	case s.asRoot:
		return critical("run_as_root", "it runs as root, and so does every command of the Runtime's agents").
			advise("", fault.OnProject("service", "print", "--scope", "system", "--user", "NAME"))
	case s.Scope == api.UserService:
		return passed("run_as_user", "it runs as the account whose service it is")
	case !service.Resolved(s.User):
		return unverified("run_as_unverified", "its account is a value that only the manager knows, such as a template's instance").
			advise("for a template, enable an instance and run this without --service-path")
	case s.User == "":
		return passed("run_as_user", "it runs as an account that systemd makes for it")
	default:
		return passed("run_as_user", "it runs as %s", s.User)
	}
}

func (e evidence) pinnedHome(s serviceEvidence) finding {
	switch dir, known := s.Home(); {
	case !known:
		return unverified("home_unverified",
			"its home is decided by an environment file, a script or a specifier, which is not read").doubting(everything)
	case !filepath.IsAbs(dir):
		return critical("home_unpinned",
			"it pins no absolute home, so it runs whichever one its account's settings name at the time").doubting(everything).
			advise("set "+service.EnvHome+" to "+e.Home, reprint())
	case !s.sameHome:
		return warning("home_mismatch", "it runs %s, and this project's home is %s", dir, e.Home).denying(everything).
			advise("", reprint())
	default:
		return passed("home_pinned", "it pins %s", dir)
	}
}

func (s serviceEvidence) executable() finding {
	program := api.Printable(s.Program)
	switch {
	case s.program.err != nil:
		return unverified("executable_unverified", "%s was not checked: %v", program, s.program.err).doubting(everything)
	case !s.program.value:
		missing := critical("executable_missing", "%s is missing, or is not executable", program).denying(everything)
		if s.Scope == api.SystemService { // service install would add a second service
			return missing.advise("printing the service again shows how to put its program in place",
				fault.OnProject("service", "print", "--scope", "system"))
		}
		return missing.advise("", fault.OnProject("service", "install"))
	case strings.HasPrefix(filepath.Base(s.Program), api.AgentFilePrefix):
		return warning("executable_pruned", "%s is an uploaded agent, which is removed some time after an upgrade", program).
			doubting(everything).advise("", reprint())
	default:
		return passed("executable_present", "%s is there", program)
	}
}

func (s serviceEvidence) restartPolicy() finding {
	retried := []string{strconv.Itoa(service.ExitRetry), "FAILURE", "SIGKILL", "KILL"}
	switch {
	case s.Detaches():
		return warning("restart_blind", "its command leaves the Runtime in the background, where the manager does not see it end").
			denying(crash).advise("", reprint())
	case s.Restart != "always" && s.Restart != "on-failure":
		return warning("restart_off", "it is not restarted after a failure (Restart=%s)", s.Restart).denying(crash).advise("", reprint())
	case slices.ContainsFunc(s.FinalStatuses, func(status string) bool { return slices.Contains(retried, status) }):
		return warning("restart_off", "RestartPreventExitStatus exempts an exit that a crash causes").denying(crash).advise("", reprint())
	case s.RunsOurRole():
		return passed("restart_on", "it is restarted after any exit that nobody asked for")
	case s.Restart == "on-failure":
		return warning("restart_partial",
			"it is restarted only after a failure, and OpenAlice's Guardian exits 0 when it loses its lock").
			doubting(crash).advise("", reprint())
	default:
		return unverified("restart_unverified",
			"it is always restarted, after down too, but its command may not clear what a killed Guardian leaves").
			doubting(crash).advise("", reprint())
	}
}

func (e evidence) mount(s serviceEvidence) finding {
	switch {
	case s.Platform != api.Linux || !s.sameHome:
		return finding{}
	case s.waitsForMount:
		return passed("mount_required", "it requires the mounts of %s", s.resolvedHome)
	default:
		return warning("mount_not_required", "at boot it may start before %s is mounted", s.resolvedHome).
			advise("add RequiresMountsFor= with that path under [Unit]")
	}
}

// socket measures the home that the definition pins, and nothing if it pins none.
func (e evidence) socket(s serviceEvidence) finding {
	dir, known := s.Home()
	if !known || !filepath.IsAbs(dir) {
		return finding{}
	}
	length := len(control.Endpoint(dir, s.Environ.Get))
	if length > control.MaxPath() {
		return critical("socket_path_too_long",
			"for the home that it pins, %s, the control socket's path has %d bytes of the %d allowed", dir, length, control.MaxPath()).
			denying(everything).advise("give its TMPDIR, or the home, a shorter path")
	}
	return passed("socket_path_fits", "for the home that it pins, %s, the control socket's path has %d bytes of the %d allowed",
		dir, length, control.MaxPath())
}

// callersSocket is only a warning, since no service is known to use that home.
func (e evidence) callersSocket() finding {
	const measured = "for the home selected here, %s, the control socket's path has %d bytes of the %d allowed"
	if len(e.Socket) > control.MaxPath() {
		return warning("socket_path_too_long_here", measured, e.Home, len(e.Socket), control.MaxPath()).
			advise("give TMPDIR, or the home, a shorter path")
	}
	return passed("socket_path_fits", measured, e.Home, len(e.Socket), control.MaxPath())
}

func (e evidence) masked(s serviceEvidence) finding {
	return warning("unit_masked", "%s is masked, so nothing can start it", s.Name).denying(everything).advise(e.command(s, "unmask"))
}

// command is a hint with the command to give the service's manager.
func (e evidence) command(s serviceEvidence, verb string) string {
	if s.Platform == api.Linux && verb == "load" {
		verb = "daemon-reload"
	}
	manager := e.host.Manager(s.Service)
	command := manager.Command(verb)
	if s.Platform == api.Darwin && (verb == "load" || verb == "start") && !s.state.value.Enabled {
		command = manager.Command("enable") + " && " + command // launchd refuses a job that is disabled
	}
	return "on that machine, run: " + command
}

func stateText(state service.State) string { return cmp.Or(state.Text, "not running") }

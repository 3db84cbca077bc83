package audit

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/service"
)

const (
	// orderlyStop is how long the Guardian's grace period and the cleanup after it may take.
	orderlyStop = 20 * time.Second
	// slowStart is how long systemd allows a start by default.
	slowStart = 90 * time.Second
	// slowRestart is the longest that a project should stay down after its supervisor has died.
	slowRestart = time.Minute
)

// addProcessRules adds the rules for how the process is started, watched and stopped.
func addProcessRules(r rules) {
	r.add(`ExecStart ExecStartPre ExecCondition RestartPreventExitStatus GuessMainPID NotifyAccess
		TimeoutAbortSec TimeoutCleanSec TimeoutStartFailureMode TimeoutStopFailureMode RestartSteps RestartMode
		WatchdogSignal FinalKillSignal PermissionsStartOnly NonBlocking IgnoreSIGPIPE FileDescriptorStoreMax SyslogIdentifier SyslogFacility
		SyslogLevel SyslogLevelPrefix LogLevelMax LogExtraFields LogRateLimitIntervalSec LogRateLimitBurst UtmpIdentifier UtmpMode
		CoredumpFilter TimerSlackNSec SetCredential ImportCredential`, alwaysHarmless)
	fine := func(choices string) rule {
		verdicts := map[string]verdict{}
		for choice := range strings.FieldsSeq(choices) {
			verdicts[choice] = verdict{}
		}
		return byValue(verdicts)
	}
	r.add("KillMode", fine("control-group mixed process none"))
	r.add("Restart", fine("no always on-success on-failure on-abnormal on-abort on-watchdog"))
	r.add("SendSIGHUP", fine("yes no"))
	r.add("Type", judgeType)
	r.add("ExitType", byValue(map[string]verdict{"main": {}, "cgroup": breaks.because("delays a restart until every detached terminal has ended")}))
	r.add("RemainAfterExit", func(u unit, key string) verdict {
		if u.Detaches() {
			return verdict{} // restart_blind reports it
		}
		return whenOn(breaks.because("keeps the unit active after down, so that the next up starts nothing"))(u, key)
	})
	stopsAll := limits.because("stops the whole project when the kernel kills any one of its processes for memory").mendedBy("set it to continue")
	r.add("OOMPolicy", byValue(map[string]verdict{"continue": {}, "stop": stopsAll, "kill": stopsAll}))
	r.add("SendSIGKILL", byValue(map[string]verdict{"yes": {}, "no": limits.because("lets a frozen supervisor outlive a stop")}))
	r.add("KillSignal RestartKillSignal", judgeKillSignal)
	r.add("WatchdogSec", bySpan(time.Nanosecond, forever-1, breaks.because("has systemd kill the service at that interval, since it sends no watchdog messages")))
	r.add("RuntimeMaxSec", bySpan(time.Nanosecond, forever-1, breaks.because("stops the project after that time, whatever orders await approval")))
	r.add("TimeoutStartSec", judgeStartTimeout)
	r.add("TimeoutStopSec", judgeStopTimeout)
	r.add("TimeoutSec", func(u unit, key string) verdict { return worst(judgeStartTimeout(u, key), judgeStopTimeout(u, key)) })
	r.add("RestartSec RestartMaxDelaySec", judgeRestartDelay)
	r.add("PIDFile", func(u unit, key string) verdict {
		if u.last("Type") != "forking" {
			return verdict{}
		}
		return whenSet(unknown.because("has systemd wait for a file that neither OpenAlice nor alicectl writes").mendedBy("remove it"))(u, key)
	})
	r.add("ExecReload", judgeReload)
	r.add("SuccessExitStatus", judgeSuccessStatuses)
	r.add("RestartForceExitStatus", func(u unit, key string) verdict {
		if slices.ContainsFunc(u.list(key), func(status string) bool { return isAmong(status, "0 SUCCESS 78 CONFIG") }) {
			return unknown.because("asks for a restart after down, or after a configuration error")
		}
		return verdict{}
	})
	r.add("ExecStartPost ExecStop ExecStopPost", judgeCommands)
	r.add("User", judgeUser)
	r.add("Group SupplementaryGroups", judgeGroups)
	r.add("UMask", judgeUMask)
	r.add("WorkingDirectory", judgeWorkingDirectory)
	r.add("Environment", judgeEnvironment)
	r.add("EnvironmentFile", judgeEnvironmentFiles)
	r.add("PassEnvironment UnsetEnvironment", whenSet(unknown.because("changes the Runtime's environment in a way that is not checked")))
	r.add("LoadCredential LoadCredentialEncrypted SetCredentialEncrypted",
		whenSet(unknown.because("can stop the start if the credential cannot be read, which is not tried")))
	r.add("StandardInput", fine("null"))
	r.add("StandardOutput StandardError", judgeOutput)
}

// bySpan gives the verdict for a span from least to most.
func bySpan(least, most time.Duration, v verdict) rule {
	return func(u unit, key string) verdict {
		switch span, valid := parseSpan(u.last(key)); {
		case u.last(key) == "":
		case !valid:
			return unreadValue()
		case span >= least && span <= most:
			return v
		}
		return verdict{}
	}
}

// judgeStartTimeout is for a service whose start lasts until a command has ended.
func judgeStartTimeout(u unit, key string) verdict {
	if !isAmong(u.last("Type"), "forking oneshot") && u.last("ExecStartPre") == "" && u.last("ExecStartPost") == "" {
		return verdict{}
	}
	return bySpan(time.Nanosecond, slowStart-1,
		unknown.because("ends the service if its commands take that long, as they may at boot").mendedBy("allow 90 seconds or more"))(u, key)
}

func judgeStopTimeout(u unit, key string) verdict {
	return bySpan(time.Nanosecond, orderlyStop-1,
		limits.because("may kill the supervisor before it has stopped the Runtime").mendedBy("allow 45 seconds"))(u, key)
}

func judgeRestartDelay(u unit, key string) verdict {
	return bySpan(slowRestart+1, forever-1,
		limits.because("leaves the project unwatched for over a minute after its service fails").mendedBy("use 5 seconds"))(u, key)
}

// refusedValue is for the few keys whose bad value systemd does not pass over.
func refusedValue() verdict {
	return unknown.because("has a value for which systemd refuses the unit, or the rest of a drop-in")
}

// judgeReload looks only at how the program is named. No start runs it.
func judgeReload(u unit, key string) verdict {
	for _, s := range u.current(key) {
		if len(s.Words) == 0 || strings.HasPrefix(s.Words[0], "-") {
			continue
		}
		if program := strings.TrimLeft(s.Words[0], "@:+!"); strings.Contains(program, "/") && !filepath.IsAbs(program) {
			return refusedValue().mendedBy("write the program's path in full")
		}
	}
	return verdict{}
}

func judgeType(u unit, key string) verdict {
	waits := stops.because("makes systemd wait for a sign of readiness that never comes, and then stop the service").mendedBy("use Type=simple")
	verdicts := map[string]verdict{"simple": {}, "exec": {}, "idle": {}, "notify": waits, "notify-reload": waits, "dbus": waits, "forking": waits}
	verdicts["oneshot"] = breaks.because("leaves the unit starting for as long as it runs, so that systemctl start never returns").mendedBy("use Type=simple")
	if u.Detaches() {
		verdicts["forking"], verdicts["oneshot"] = verdict{}, verdict{}
	}
	if u.Restart == "always" || u.Restart == "on-success" {
		verdicts["oneshot"] = stops.because("is oneshot, which systemd refuses with Restart=%s", u.Restart).mendedBy("use Type=simple")
	}
	v := byValue(verdicts)(u, key)
	if v == waits && !u.RunsOurRole() {
		return unknown.because("makes systemd wait for a sign of readiness, which its command may not give").mendedBy("use Type=simple")
	}
	return v
}

func judgeKillSignal(u unit, key string) verdict {
	if isAmong(strings.TrimPrefix(cmp.Or(u.last(key), "TERM"), "SIG"), "TERM INT HUP 15 2 1") {
		return verdict{}
	}
	return limits.because("is a signal on which the service does not stop its Runtime in order").mendedBy("use SIGTERM")
}

func judgeSuccessStatuses(u unit, key string) verdict {
	hidesCrash := slices.ContainsFunc(u.list(key), func(status string) bool { return isAmong(status, "1 FAILURE 2 KILL SIGKILL") })
	if hidesCrash && u.Restart != "always" {
		return breaks.because("counts a crash as a success, after which Restart=%s does not restart", u.Restart)
	}
	return verdict{}
}

// judgeStartLimit asks whether a service that fails at once is started often enough to reach the limit.
func judgeStartLimit(u unit, _ string) verdict {
	interval, hasInterval := parseSpan(cmp.Or(u.last("StartLimitIntervalSec"), "10s"))
	burst, hasBurst := parseAmount(cmp.Or(u.last("StartLimitBurst"), "5"))
	pause, hasPause := parseSpan(cmp.Or(u.last("RestartSec"), "100ms"))
	switch {
	case !hasInterval || !hasBurst || !hasPause:
		return unreadValue()
	case interval == 0, burst == 0, burst*float64(pause) >= float64(interval):
		return verdict{}
	default:
		return limits.because("has systemd give up for good after %.0f starts in that interval", burst).mendedBy("set StartLimitIntervalSec=0 under [Unit]")
	}
}

func judgeStartBurst(u unit, key string) verdict {
	if u.last("StartLimitIntervalSec") != "" {
		return verdict{} // the interval's verdict covers both
	}
	return judgeStartLimit(u, key)
}

func judgeAction(u unit, key string) verdict {
	if cmp.Or(u.last(key), "none") == "none" {
		return verdict{}
	}
	return limits.because("can reboot or halt the machine, or end its manager, when this service ends")
}

func judgeCommands(u unit, key string) verdict {
	if key == "ExecStartPost" && !slices.ContainsFunc(u.values(key), func(command string) bool { return !strings.HasPrefix(command, "-") }) {
		return verdict{} // with that prefix, systemd ignores a failure
	}
	return whenSet(unknown.because("runs a command that is not interpreted, and that may stop the project or keep it down"))(u, key)
}

func judgeUser(u unit, key string) verdict {
	switch name := u.last(key); {
	case name == "", !service.Resolved(name):
		return verdict{} // run_as_root and run_as_unverified report these
	case u.isUsers() && slices.Contains(u.account, name) && (u.version == 0 || u.version >= sandboxingUserManager):
		return unknown.because("stops a user unit with status 216 in most versions of systemd, even if it names the account itself").mendedBy("remove it")
	case u.isUsers():
		return stops.because("stops a user unit with status 216 or 217, since only the system's manager can set an account")
	case u.lacksUser(name) && !u.isOn("DynamicUser") && strings.Trim(name, "0123456789") != "":
		return stops.because("names %s, which is no account of this machine", name).mendedBy("name the project's account")
	default:
		return verdict{}
	}
}

func judgeGroups(u unit, key string) verdict {
	for _, name := range u.list(key) {
		switch {
		case u.isUsers():
			return unknown.because("stops a user unit with status 216, unless the account's manager has exactly those groups").mendedBy("remove it")
		case u.lacksGroup(name) && !u.isOn("DynamicUser") && strings.Trim(name, "0123456789") != "":
			return stops.because("names %s, which is no group of this machine", name)
		}
	}
	return verdict{}
}

func judgeUMask(u unit, key string) verdict {
	switch mask, err := strconv.ParseUint(cmp.Or(u.last(key), "0"), 8, 12); {
	case err != nil:
		return unreadValue()
	case mask&0o700 != 0:
		return breaks.because("takes from the account its rights to the files and directories that the project makes").mendedBy("use 0077")
	default:
		return verdict{}
	}
}

func judgeWorkingDirectory(u unit, key string) verdict {
	dir := u.last(key)
	if dir == "~" && u.Platform != api.Darwin {
		dir = u.userHome
	}
	switch {
	case dir == "", strings.HasPrefix(dir, "-"):
		return verdict{}
	case !filepath.IsAbs(dir):
		return stops.because("is not an absolute path").mendedBy("write the path in full, without quotes")
	case u.isMissing(dir):
		return stops.because("names %s, which does not exist", dir).mendedBy("make that directory, or remove the setting")
	case u.forbids(dir+"/.", unix.X_OK):
		return stops.because("names %s, which is no directory that the service's account may enter", dir)
	default:
		return verdict{}
	}
}

// judgeEnvironment names the variables that change whether or how the project runs, and never their values.
func judgeEnvironment(u unit, _ string) (found verdict) {
	const changeStart = `LD_PRELOAD LD_LIBRARY_PATH LD_AUDIT DYLD_INSERT_LIBRARIES DYLD_LIBRARY_PATH NODE_OPTIONS BUN_OPTIONS
		HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy SSL_CERT_FILE SSL_CERT_DIR`
	for _, variable := range u.Environ {
		name, _, _ := strings.Cut(variable, "=")
		switch value := u.Environ.Get(name); {
		case value == "":
		case name == api.ModeVariable, slices.Contains(api.LiteVariables(), name):
			found = worst(found, limits.because("sets %s, which outranks the project's own trading mode", name).
				mendedBy("remove that variable, and use alicectl mode"))
		case isAmong(name, changeStart):
			found = worst(found, unknown.because("sets %s, which may keep the project from starting or from its brokers", name))
		case name == "HOME" && filepath.IsAbs(value) && service.Resolved(value) && u.isMissing(value):
			found = worst(found, unknown.because("sets HOME to a directory that does not exist").mendedBy("name the account's home"))
		}
	}
	return found
}

func judgeEnvironmentFiles(u unit, key string) verdict {
	for _, path := range u.values(key) {
		if filepath.IsAbs(path) && u.lacksPath(path) {
			return stops.because("names %s, which does not exist", path).mendedBy("make that file, or put a - before its path")
		}
	}
	return whenSet(unknown.because("is never opened by this audit, and may change the home, the port or the trading mode").
		mendedBy("keep variables as settings, with alicectl config set env.NAME"))(u, key)
}

func judgeOutput(u unit, key string) verdict {
	kind, path, _ := strings.Cut(u.last(key), ":")
	first := map[string]int{"file": 236, "append": service.AppendingSystemd, "truncate": 248}[kind]
	switch {
	case kind == "", isAmong(kind, "inherit journal journal+console kmsg kmsg+console syslog syslog+console"):
		return verdict{}
	case kind == "null":
		return limits.because("discards the service's own messages")
	case first == 0:
		return unknown.because("is a destination that is not checked")
	case u.version == 0:
		return unknown.because("is ignored before systemd %d, and the version here is not known", first)
	case u.version < first:
		return ignored.because("is ignored by systemd %d, since %s: came with version %d; the messages go to the journal", u.version, kind, first)
	case kind != "append":
		return worst(judgeLogFile(u, path), limits.because("overwrites the last run's messages at each start").mendedBy("use append:"))
	default:
		return judgeLogFile(u, path)
	}
}

func judgeLogFile(u unit, path string) verdict {
	switch dir := filepath.Dir(path); {
	case path == "", path == u.Log && u.RunsOurRole():
		return verdict{} // start_would_fail reports that one
	case !filepath.IsAbs(path):
		return unknown.because("is not an absolute path")
	case u.lacksPath(dir):
		return stops.because("names a file in %s, which does not exist", dir).mendedBy("make that directory")
	case !u.isUsers() && u.Platform != api.Darwin:
		return verdict{} // systemd opens the file as root
	case u.forbids(path, unix.W_OK), u.lacksPath(path) && u.forbids(dir, unix.W_OK):
		return stops.because("names %s, which the service's account may not write", path).mendedBy("name a file in that account's home")
	default:
		return verdict{}
	}
}

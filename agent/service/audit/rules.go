package audit

import (
	"maps"
	"slices"
	"strings"
)

// inertKeys have no bearing on a start, whatever their value, or are judged by a finding of their own.
const inertKeys = `Description Documentation SourcePath After Before Wants OnFailure OnSuccess RequiresMountsFor BindsTo PartOf Requisite
	WantedBy RequiredBy Alias Also DefaultInstance ExecStart ExecStartPre ExecCondition ExecReload Environment User PIDFile
	SyslogIdentifier LogExtraFields UtmpIdentifier`

// unitRules has the rules of each section of a unit. They follow systemd.unit(5), systemd.service(5), systemd.exec(5),
// systemd.kill(5) and systemd.resource-control(5).
func unitRules() map[string]rules {
	ofUnit, ofService, ofInstall := rules{}, rules{}, rules{}
	ofInstall.add("WantedBy RequiredBy Alias Also DefaultInstance", alwaysHarmless)
	ofUnit.add(`Description Documentation SourcePath After Wants OnFailure OnSuccess OnFailureJobMode RequiresMountsFor
		BindsTo PartOf Requisite IgnoreOnIsolate AllowIsolate CollectMode PropagatesReloadTo ReloadPropagatedFrom`, alwaysHarmless)
	ofUnit.add("Before", judgeOrder)
	ofUnit.add("Requires Conflicts StopPropagatedFrom JoinsNamespaceOf", whenSet(unknown.because("ties the service to another unit, which is not read")))
	ofUnit.add("StopWhenUnneeded", whenOn(unknown.because("stops the service whenever no active unit wants it")))
	ofUnit.add("RefuseManualStart", whenOn(breaks.because("keeps up and restart from starting the service")))
	ofUnit.add("RefuseManualStop", whenOn(limits.because("keeps service uninstall from stopping the service")))
	ofUnit.add("DefaultDependencies", byValue(map[string]verdict{"yes": {}, "no": unknown.because("lets the service start before the system is set up")}))
	for _, section := range []rules{ofUnit, ofService} {
		section.add("StartLimitIntervalSec", judgeStartLimit)
		section.add("StartLimitBurst", judgeStartBurst)
		section.add("StartLimitAction FailureAction", judgeAction)
	}
	ofUnit.add("SuccessAction", judgeAction)
	addProcessRules(ofService)
	addResourceRules(ofService)
	addSandboxRules(ofService)
	return map[string]rules{"Unit": ofUnit, "Service": ofService, "Install": ofInstall}
}

// plistRules follow launchd.plist(5).
func plistRules() rules {
	r := rules{}
	r.add(`Label Program ProgramArguments RunAtLoad KeepAlive AbandonProcessGroup
		ServiceDescription Comment AssociatedBundleIdentifiers SessionCreate InitGroups Debug`, alwaysHarmless)
	r.add("StandardOutPath StandardErrorPath", func(u unit, key string) verdict { return judgeLogFile(u, u.last(key)) })
	r.add("UserName", func(u unit, key string) verdict {
		if u.isUsers() {
			return whenSet(ignored.because("has no effect on a LaunchAgent"))(u, key)
		}
		return judgeUser(u, key)
	})
	r.add("EnvironmentVariables", judgeEnvironment)
	r.add("ExitTimeOut", judgeStopTimeout)
	r.add("ThrottleInterval", judgeRestartDelay)
	r.add("WorkingDirectory", judgeWorkingDirectory)
	r.add("Disabled", whenOn(unknown.because("keeps launchd from loading the job, unless launchctl enable has overridden it")))
	r.add("LaunchOnlyOnce", whenOn(breaks.because("keeps launchd from restarting the job")))
	r.add("LowPriorityIO", whenOn(limits.because("makes the Runtime wait for the disk behind other programs")))
	r.add("ProcessType", byValue(map[string]verdict{
		"Interactive": {}, "Standard": {},
		"Adaptive":   limits.because("has macOS throttle the Runtime"),
		"Background": limits.because("has macOS throttle the Runtime"),
	}))
	return r
}

// firstVersion is the version of systemd that brought a key, for those that an old one still in use lacks and that can do harm.
func firstVersion(key string) int {
	return map[string]int{
		"MemoryDenyWriteExecute": 231, "MemoryMax": 231, "DynamicUser": 232, "PrivateUsers": 232, "RestrictNamespaces": 233,
		"IPAddressDeny": 235, "TemporaryFileSystem": 238, "ProcSubset": 247, "NoExecPaths": 248, "SocketBindDeny": 249,
		"ExitType": 250, "RestrictNetworkInterfaces": 250, "PrivatePIDs": 257,
	}[key]
}

// judgeOrder looks for a target that every ordinary service starts after. An empty value does not clear a dependency.
func judgeOrder(u unit, key string) verdict {
	const early = "sysinit.target basic.target local-fs.target sockets.target network-pre.target network.target network-online.target"
	for _, s := range u.byKey[key] {
		if i := slices.IndexFunc(s.Words, func(name string) bool { return isAmong(name, early) }); i >= 0 {
			return unknown.because("names %s, which can make an ordering cycle that systemd ends by leaving a unit out of the boot", s.Words[i]).
				mendedBy("remove it")
		}
	}
	return verdict{}
}

func alwaysHarmless(unit, string) verdict { return verdict{} }

func whenSet(v verdict) rule {
	return func(u unit, key string) verdict {
		if u.last(key) == "" {
			return verdict{}
		}
		return v
	}
}

func whenOn(v verdict) rule { return byValue(map[string]verdict{"yes": v, "no": {}}) }

// byValue is the rule of a key that takes one of a few values.
func byValue(verdicts map[string]verdict) rule {
	return func(u unit, key string) verdict {
		choices := strings.Join(slices.Sorted(maps.Keys(verdicts)), " ")
		value, valid := u.choice(key, choices)
		if valid {
			return verdicts[value]
		}
		return worst(verdicts[value], invalidValue(u.last(key), choices))
	}
}

// invalidValue judges a value that is none of the choices. A single word may be one that a newer manager knows.
func invalidValue(value, choices string) verdict {
	remedy := "use one of " + strings.Join(strings.Fields(choices), ", ") + ", with no comment on its line"
	if strings.Trim(value, "abcdefghijklmnopqrstuvwxyz-") == "" {
		return unknown.because("has a value that this audit does not know").mendedBy("%s", remedy)
	}
	return ignored.because("has a value that is not valid, so it is ignored").mendedBy("%s", remedy)
}

func unreadValue() verdict {
	return unknown.because("has a value that this audit cannot read").mendedBy("write a plain number with its unit, and no comment on its line")
}

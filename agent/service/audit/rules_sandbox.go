package audit

import (
	"slices"
	"strings"
)

// sandboxingUserManager is the first version in which a user unit's sandbox implies the user namespace that it needs.
const sandboxingUserManager = 254

// addSandboxRules adds the rules for what a service may see and do.
func addSandboxRules(r rules) {
	r.add("NoNewPrivileges LockPersonality RestrictRealtime RestrictSUIDSGID RemoveIPC", whenOn(verdict{}))
	r.add(`KeyringMode SystemCallLog SystemCallErrorNumber IPAddressAllow SocketBindAllow RuntimeDirectoryPreserve RuntimeDirectoryMode
		StateDirectoryMode CacheDirectoryMode LogsDirectoryMode ConfigurationDirectoryMode
		StateDirectory CacheDirectory LogsDirectory ConfigurationDirectory`, alwaysHarmless)
	r.add("RuntimeDirectory", judgeRuntimeDirectory)
	r.add("ProtectProc", byValue(map[string]verdict{"default": {}, "noaccess": {}, "invisible": {}, "ptraceable": {}}))

	r.add("ProtectKernelTunables ProtectHostname PrivateMounts PrivateIPC MountAPIVFS", inNamespace(whenOn(verdict{})))
	r.add("ProtectControlGroups", inNamespace(byValue(map[string]verdict{"yes": {}, "no": {}, "private": {}, "strict": {}})))
	r.add("PrivateDevices ProtectKernelModules ProtectKernelLogs ProtectClock", dropsCapabilities)
	r.add("CapabilityBoundingSet AmbientCapabilities SecureBits", judgeCapabilities)
	r.add("PrivateUsers", judgePrivateUsers)
	r.add("PrivateTmp", inNamespace(judgePrivateTmp))
	r.add("PrivatePIDs", inNamespace(whenOn(breaks.because("gives the Runtime pids that mean nothing outside, so its locks cannot be checked"))))
	r.add("ProcSubset", inNamespace(byValue(map[string]verdict{
		"all": {}, "pid": limits.because("hides the boot's id, the memory and the sockets in /proc, which the supervisor and OpenAlice read"),
	})))
	r.add("ProtectSystem ProtectHome ReadWritePaths ReadOnlyPaths InaccessiblePaths TemporaryFileSystem BindPaths BindReadOnlyPaths NoExecPaths ExecPaths",
		inNamespace(judgeMounts))
	r.add("DynamicUser", func(u unit, key string) verdict {
		if _, valid := u.choice(key, "yes no"); !valid || u.failsToReset(key) {
			return refusedValue().mendedBy("use yes or no, with no comment on its line")
		}
		if u.isUsers() {
			return whenOn(stops.because("works only in a system unit"))(u, key)
		}
		return worst(judgeMounts(u, key), whenOn(unknown.because("may run the service as a new account, which does not own the project's files"))(u, key))
	})
	r.add("RootDirectory RootImage AppArmorProfile SELinuxContext SmackProcessLabel PAMName RestrictFileSystems NetworkNamespacePath DeviceAllow",
		whenSet(unknown.because("confines the service by something that this audit does not read")))
	r.add("DevicePolicy", byValue(map[string]verdict{"auto": {}, "closed": {}, "strict": unknown.because("may deny /dev/null and the terminals of Workspaces")}))

	r.add("MemoryDenyWriteExecute", whenOn(limits.because("turns Bun's JIT off, and crashes Node, on which a checkout and some agent CLIs run")))
	r.add("RestrictNamespaces", func(u unit, key string) verdict {
		if value, _ := u.choice(key, "yes no"); value == "no" {
			return verdict{}
		}
		return whenSet(limits.because("keeps agent CLIs and browsers from making their own sandboxes"))(u, key)
	})
	r.add("SystemCallArchitectures", func(u unit, key string) verdict {
		if len(u.list(key)) == 0 || slices.Contains(u.list(key), "native") {
			return verdict{}
		}
		return unknown.because("does not name native").mendedBy("set it to native")
	})
	r.add("SystemCallFilter", judgeSystemCalls)

	r.add("PrivateNetwork", inNamespace(whenOn(breaks.because("cuts the Runtime off from its brokers, from alerts and from alicectl"))))
	r.add("RestrictAddressFamilies", judgeAddressFamilies)
	r.add("IPAddressDeny", ofSystemOnly(judgeAddressDenial))
	r.add("SocketBindDeny RestrictNetworkInterfaces", ofSystemOnly(whenSet(unknown.because("may deny the project's four ports, or the way to its brokers"))))
}

// isInUse reports whether a key has a value other than one that turns it off.
func (u unit) isInUse(key string) bool {
	value, _ := u.choice(key, "yes no all")
	return u.last(key) != "" && value != "no" && value != "all"
}

func (u unit) hasUserNamespace() bool { return u.isInUse("PrivateUsers") }

// inNamespace is for a setting that needs a namespace, which an account's manager can make only inside a user namespace.
func inNamespace(judge rule) rule {
	return func(u unit, key string) verdict {
		v := judge(u, key)
		switch {
		case !u.isUsers(), !u.isInUse(key), u.hasUserNamespace(), v.effect == ignored:
			return v
		case u.version >= sandboxingUserManager:
			return worst(v, needsUserNamespace())
		case u.version == 0:
			return unknown.because("applies to a user unit only from systemd %d on, and the version here is not known", sandboxingUserManager)
		case isAmong(key, "TemporaryFileSystem BindPaths BindReadOnlyPaths"):
			return unknown.because("needs a namespace that systemd %d cannot make for a user unit, which may stop the start", u.version)
		case v.effect >= breaks:
			return ignored.because("has no effect on a user unit of systemd %d; from version %d on, it %s", u.version, sandboxingUserManager, v.why).
				mendedBy("%s", v.remedy)
		default:
			return ignored.because("has no effect on a user unit of systemd %d", u.version).mendedBy("remove it, or use a system unit")
		}
	}
}

func needsUserNamespace() verdict {
	return unknown.because("puts a user unit in a user namespace, which the kernel may refuse, and from which the supervisor cannot inspect an earlier run").
		mendedBy("remove it, or use a system unit")
}

func judgeRuntimeDirectory(u unit, key string) verdict {
	for _, name := range u.list(key) {
		name, _, _ = strings.Cut(name, ":")
		if !u.isUsers() && isWithin(u.home, "/run/"+name) {
			return breaks.because("holds the project's home, which systemd then deletes at a stop or a reboot").
				mendedBy("move the home to a disk")
		}
	}
	return verdict{}
}

func judgePrivateUsers(u unit, _ string) verdict {
	switch {
	case !u.hasUserNamespace():
		return verdict{}
	case u.isUsers():
		return needsUserNamespace()
	default:
		return limits.because("keeps the supervisor from inspecting what an earlier run has left, or a Runtime that it did not start")
	}
}

func cannotChangeCapabilities() verdict {
	return stops.because("changes capabilities, which an account's manager cannot do, so the start fails with status 218").
		mendedBy("remove it, or use a system unit")
}

func dropsCapabilities(u unit, key string) verdict {
	if u.isUsers() && u.isOn(key) && !u.hasUserNamespace() && u.version != 0 && u.version < sandboxingUserManager {
		return cannotChangeCapabilities()
	}
	return inNamespace(whenOn(verdict{}))(u, key)
}

// judgeCapabilities takes an empty CapabilityBoundingSet for what it is, the strictest. The service itself needs no capability.
func judgeCapabilities(u unit, key string) verdict {
	bounds := key == "CapabilityBoundingSet"
	switch {
	case !u.isUsers(), u.hasUserNamespace(), bounds && u.last(key) == "~", !bounds && u.last(key) == "":
		return verdict{}
	case bounds && u.version != 0 && u.version < sandboxingUserManager:
		return cannotChangeCapabilities()
	default:
		return unknown.because("stops a user unit, unless another setting gives that a user namespace").mendedBy("remove it, or use a system unit")
	}
}

func judgePrivateTmp(u unit, key string) verdict {
	v := limits.because("hides the sockets of detached terminals, such as tmux's, and deletes them at each stop")
	if !isWithin(u.socket, u.home) && (isWithin(u.socket, "/tmp") || isWithin(u.socket, "/var/tmp")) {
		v = breaks.because("hides the control socket, which for a home with so long a path is %s", u.socket)
	}
	return byValue(map[string]verdict{"no": {}, "yes": v, "disconnected": v})(u, key)
}

// ofSystemOnly is for a setting that needs a BPF program, which only the system's manager can load.
func ofSystemOnly(judge rule) rule {
	return func(u unit, key string) verdict {
		if u.isUsers() {
			return whenSet(ignored.because("has no effect on a user unit"))(u, key)
		}
		return judge(u, key)
	}
}

func judgeAddressDenial(u unit, key string) verdict {
	denied, allowed := u.list(key), u.list("IPAddressAllow")
	has := func(list []string, words string) bool {
		return slices.ContainsFunc(list, func(word string) bool { return isAmong(word, words) })
	}
	only := func(list []string, words string) bool {
		return !slices.ContainsFunc(list, func(word string) bool { return !isAmong(word, words) })
	}
	const everywhere, loopback = "any 0.0.0.0/0", "localhost 127.0.0.1 127.0.0.1/32 127.0.0.0/8"
	switch {
	case has(allowed, everywhere), only(denied, "multicast link-local"):
		return verdict{}
	case has(denied, everywhere+" "+loopback) && len(allowed) == 0:
		return stops.because("denies loopback, over which OpenAlice's processes reach each other")
	case has(denied, everywhere) && only(allowed, loopback+" ::1 ::1/128"):
		return breaks.because("cuts the Runtime off from its brokers, and the supervisor from its alerts")
	default:
		return unknown.because("may deny a broker, a name server or the destination of alerts")
	}
}

// filter is a list that allows or denies, as systemd merges its assignments: the first decides about all that none names.
type filter struct {
	allowsRest bool
	steps      []filterStep
}

type filterStep struct {
	name   string
	allows bool
	// softly says that a denial has an error number of its own, and so does not kill.
	softly bool
}

func (u unit) filter(key string) filter {
	f := filter{allowsRest: true}
	for i, value := range u.values(key) {
		names, denies := strings.CutPrefix(value, "~")
		if i == 0 {
			f.allowsRest = denies
		}
		for word := range strings.FieldsSeq(names) {
			name, action, _ := strings.Cut(strings.Trim(word, `"'`), ":")
			f.steps = append(f.steps, filterStep{name: name, allows: !denies, softly: action != "" && action != "kill"})
		}
	}
	return f
}

// decide is the last step that has one of the names, which are those of one thing and of the groups that hold it.
func (f filter) decide(names string) filterStep {
	for _, step := range slices.Backward(f.steps) {
		if isAmong(step.name, names) {
			return step
		}
	}
	return filterStep{allows: f.allowsRest}
}

func judgeAddressFamilies(u unit, key string) verdict {
	const remedy = "allow AF_UNIX AF_INET AF_INET6 AF_NETLINK"
	switch families := u.filter(key); {
	case !families.decide("AF_UNIX AF_LOCAL").allows:
		return stops.because("denies AF_UNIX, which the Guardian's control socket needs").mendedBy(remedy)
	case !families.decide("AF_INET").allows:
		return stops.because("denies AF_INET, which the project's ports need").mendedBy(remedy)
	case !families.decide("AF_INET6").allows:
		return limits.because("denies AF_INET6, so no broker or alert service is reached over IPv6").mendedBy(remedy)
	case !families.decide("AF_NETLINK AF_ROUTE").allows:
		return limits.because("denies AF_NETLINK, so a program that lists the network's interfaces fails").mendedBy(remedy)
	default:
		return verdict{}
	}
}

package audit

import (
	"regexp"
	"strings"
)

// systemCalls are calls that a project makes, by the group that holds them. All are in @system-service too.
type systemCalls struct {
	groups, calls string
	// killed and refused are the effects of a denial that kills, and of one that returns an error.
	killed, refused effect
	purpose         string
}

// usedSystemCalls has what OpenAlice 0.94 was traced making at a start, and what the supervisor, git and restic add.
func usedSystemCalls() []systemCalls {
	const start = "which a start needs"
	return []systemCalls{
		{"@basic-io", "read write close pread64 lseek dup2", stops, stops, start},
		{"@file-system", "openat mkdir unlinkat rename getdents64 fcntl chdir", stops, stops, start},
		{"@io-event", "epoll_create1 epoll_ctl eventfd2", stops, stops, start},
		{"@network-io", "socket bind listen accept4 connect", stops, stops, start},
		{"@process", "clone wait4 kill", stops, stops, start},
		{"@process", "clone3 vfork prctl pidfd_open", stops, unknown, start},
		{"@signal", "rt_sigaction rt_sigprocmask sigaltstack", stops, stops, start},
		{"@ipc", "pipe2", stops, stops, start},
		{"@sync", "fsync", stops, stops, start},
		{"", "flock setsid ioctl", stops, stops, start},
		{"", "madvise uname sysinfo copy_file_range", stops, unknown, start},
		{"@resources", "sched_setscheduler", stops, harmless, "which Bun calls as it starts"},
		{"@chown @privileged", "fchown fchownat", limits, harmless, "which tar, cp and restic call"},
		{"@setuid @privileged", "setresuid", limits, harmless, "which make and ssh call"},
		{"@timer", "setitimer alarm", limits, limits, "which git calls"},
		{"@aio", "io_uring_setup", limits, harmless, "which some versions of Node call"},
	}
}

// unusedSystemCalls are groups of which a project needs nothing.
const unusedSystemCalls = "@clock @cpu-emulation @debug @keyring @memlock @module @mount @obsolete @pkey @raw-io @reboot @sandbox @swap"

func judgeSystemCalls(u unit, key string) verdict {
	calls := u.filter(key)
	// Any other value is kill, or is ignored.
	refuses := regexp.MustCompile(`^(E[A-Z0-9]+|[0-9]+)$`).MatchString(u.last("SystemCallErrorNumber"))
	understood := unusedSystemCalls + " @system-service @known"
	var found verdict
	for _, used := range usedSystemCalls() {
		understood += " " + used.groups + " " + used.calls
		for call := range strings.FieldsSeq(used.calls) {
			step := calls.decide(call + " " + used.groups + " @system-service @known")
			if step.allows {
				continue
			}
			result := used.killed
			if refuses || step.softly {
				result = used.refused
			}
			found = worst(found, result.because("denies %s, %s", call, used.purpose).
				mendedBy("use SystemCallFilter=@system-service alone, with SystemCallErrorNumber=EPERM"))
		}
	}
	for _, step := range calls.steps {
		if !step.allows && !isAmong(step.name, understood) {
			found = worst(found, unknown.because("denies %s, and whether anything calls that is not known", step.name))
		}
	}
	if !calls.decide("@system-service @known").allows {
		found = worst(found, unknown.because("allows less than @system-service, and not every call that a project makes is known"))
	}
	return found
}

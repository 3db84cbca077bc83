package audit

import (
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// addResourceRules adds the rules for limits and scheduling. An idle OpenAlice 0.94 has four processes and over 30 threads.
// They use some 350 MiB, and each reserves 6 GiB of addresses if it may. AI agents, terminals and restic come on top.
func addResourceRules(r rules) {
	r.add(`CPUAccounting MemoryAccounting IOAccounting BlockIOAccounting TasksAccounting IPAccounting CPUWeight StartupCPUWeight CPUShares
		IOWeight StartupIOWeight BlockIOWeight IOSchedulingPriority CPUSchedulingResetOnFork CPUQuotaPeriodSec MemoryMin MemoryLow
		MemorySwapMax MemoryZSwapMax Delegate ManagedOOMPreference LimitCORE LimitRSS LimitMEMLOCK LimitLOCKS LimitMSGQUEUE LimitNICE
		LimitRTPRIO LimitRTTIME`, alwaysHarmless)
	r.add("MemoryMax MemoryLimit", byAmount(128*mebibyte, 2*gibibyte, "memory", "2G"))
	r.add("MemoryHigh", byAmount(0, 2*gibibyte, "memory", "2G"))
	r.add("LimitAS", byAmount(512*mebibyte+1, math.Inf(1), "address space", "infinity, and use MemoryMax"))
	r.add("LimitDATA", byAmount(16*mebibyte, math.Inf(1), "address space", "infinity, and use MemoryMax"))
	r.add("TasksMax LimitNPROC", byAmount(32, 512, "room for threads", "512"))
	r.add("LimitNOFILE", byAmount(16, 1024, "room for open files", "1024"))
	r.add("LimitFSIZE", byAmount(1, math.Inf(1), "room in each file", "infinity"))
	r.add("LimitSTACK", byAmount(0, 8*mebibyte, "stack", "8M"))
	r.add("LimitSIGPENDING", byAmount(0, 1024, "room for pending signals", "1024"))
	r.add("LimitCPU", bySpan(0, forever-time.Nanosecond, breaks.because("kills each process once it has used that much processor time")))
	r.add("CPUQuota", func(u unit, key string) verdict {
		if percent, err := strconv.ParseFloat(strings.TrimSuffix(u.last(key), "%"), 64); err == nil && percent >= 100 {
			return verdict{}
		}
		return whenSet(limits.because("can slow the Runtime until the supervisor takes it for hung").mendedBy("allow 100%% or more"))(u, key)
	})
	starves := limits.because("lets a busy machine starve the Runtime")
	needsRights := unknown.because("stops the start if the manager or the kernel does not allow that priority")
	r.add("CPUSchedulingPolicy", byValue(map[string]verdict{"other": {}, "batch": {}, "idle": starves, "fifo": needsRights, "rr": needsRights}))
	r.add("IOSchedulingClass", byValue(map[string]verdict{"none": {}, "best-effort": {}, "2": {}, "idle": starves, "3": starves, "realtime": needsRights}))
	r.add("Nice", func(u unit, key string) verdict {
		if u.isUsers() && strings.HasPrefix(u.last(key), "-") {
			return needsRights
		}
		return verdict{}
	})
	r.add("OOMScoreAdjust", func(u unit, key string) verdict {
		if score, _ := strconv.Atoi(u.last(key)); score >= 500 {
			return limits.because("makes the Runtime the first that the kernel kills for memory")
		}
		return verdict{}
	})
	r.add("ManagedOOMSwap ManagedOOMMemoryPressure", byValue(map[string]verdict{
		"auto": {}, "kill": limits.because("lets systemd-oomd kill the project with its terminals"),
	}))
	r.add("Slice", whenSet(unknown.because("puts the service under the limits of a slice, which is not read")))
	r.add("CPUAffinity AllowedCPUs", whenSet(unknown.because("can stop the start if it names no processor of this machine")))
}

// byAmount is the rule of a limit under which nothing runs below fatal, and something may fail below ample.
func byAmount(fatal, ample float64, what, advised string) rule {
	return func(u unit, key string) verdict {
		value := u.last(key)
		switch amount, valid := parseAmount(value); {
		case value == "":
			return verdict{}
		case strings.HasSuffix(value, "%"):
			return unknown.because("is a share of this machine's total, which is not worked out").mendedBy("write it as a number, such as %s", advised)
		case !valid:
			return unreadValue()
		case amount < fatal:
			return stops.because("allows less %s than OpenAlice needs to start", what).
				mendedBy("raise it to %s", advised)
		case amount < ample:
			return limits.because("may leave too little %s for OpenAlice, its agents and a backup", what).mendedBy("raise it to %s", advised)
		default:
			return verdict{}
		}
	}
}

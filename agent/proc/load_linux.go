package proc

import "golang.org/x/sys/unix"

// LoadAverage is the machine's over the last minute, or 0 if it cannot be read.
func LoadAverage() float64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return float64(info.Loads[0]) / (1 << unix.SI_LOAD_SHIFT)
}

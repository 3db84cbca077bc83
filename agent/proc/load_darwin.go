package proc

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// LoadAverage is the machine's over the last minute, or 0 if it cannot be read.
func LoadAverage() float64 {
	// A struct loadavg is three 32-bit averages, padding, and the 64-bit scale of those.
	const scaleOffset, size = 16, 24
	raw, err := unix.SysctlRaw("vm.loadavg")
	if err != nil || len(raw) < size {
		return 0
	}
	return float64(binary.NativeEndian.Uint32(raw)) / float64(max(1, binary.NativeEndian.Uint64(raw[scaleOffset:])))
}

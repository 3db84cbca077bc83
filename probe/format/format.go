// Package format spells counts, sizes and times for people, and reads the times that a user types.
package format

import (
	"fmt"
	"time"
)

// Count is a number and its noun, whose plural ends in s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Size is a number of bytes, in the unit that suits it.
func Size(bytes int64) string {
	if bytes < 1<<10 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, units := float64(bytes)/(1<<10), "KMGT"
	for ; size >= 1<<10 && len(units) > 1; units = units[1:] {
		size /= 1 << 10
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}

// Files is a number of files, and their size.
func Files(files int, bytes int64) string { return Count(files, "file") + ", " + Size(bytes) }

// Time is an instant to the minute, in the zone that it has.
func Time(t time.Time) string { return t.Format("2006-01-02 15:04 MST") }

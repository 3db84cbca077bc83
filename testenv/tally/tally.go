// Package tally words the counts in a soak's summary.
package tally

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Text lists counts, the largest first.
func Text(counts map[string]int) string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprint(name, " ", counts[name])
	}
	return strings.Join(names, "; ")
}

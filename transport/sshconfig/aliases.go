package sshconfig

import (
	"slices"
	"strings"
)

// Aliases lists, sorted, the hosts that the user's configuration names without a wildcard.
// It runs no program, and skips the files that it cannot read.
func Aliases(environ []string, configFile string) []string {
	var aliases []string
	for _, line := range parseAll(environ, configFile) {
		if line.keyword == "host" {
			aliases = append(aliases, slices.DeleteFunc(line.args, isNotAlias)...)
		}
	}
	slices.Sort(aliases)
	return slices.Compact(aliases)
}

func isNotAlias(pattern string) bool {
	_, err := ParseDestination(pattern)
	return err != nil || strings.ContainsAny(pattern, "*?!")
}

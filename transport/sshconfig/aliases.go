package sshconfig

import (
	"slices"
	"strings"
)

// Aliases lists, sorted, the hosts that the user's configuration names
// outright. It only reads files, and passes over those that it cannot read.
func Aliases(environ []string, configFile string) []string {
	var aliases []string
	seen := map[string]bool{}
	for queue := []string{userConfigFile(environ, configFile)}; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		directives, _ := scanFile(queue[0])
		for _, line := range directives {
			switch line.keyword {
			case "include":
				queue = append(queue, includedFiles(line.args, Environ(environ).Get("HOME"))...)
			case "host":
				aliases = append(aliases, slices.DeleteFunc(line.args, isNotAlias)...)
			}
		}
	}
	slices.Sort(aliases)
	return slices.Compact(aliases)
}

func isNotAlias(pattern string) bool {
	_, err := ParseDestination(pattern)
	return err != nil || strings.ContainsAny(pattern, "*?!")
}

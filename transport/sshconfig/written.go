package sshconfig

import "strings"

// Written is the user's configuration with all that it might include, less comments and layout. It only reads files.
func (r Resolver) Written() string {
	var text strings.Builder
	for _, line := range scanAll(r.Environ, r.ConfigFile) {
		text.WriteString(line.keyword + " " + line.raw + "\n")
	}
	return text.String()
}

package api

import (
	"slices"
	"strings"
)

// Getenv is the last value of a variable in an environment of NAME=value, or "".
func Getenv(environ []string, name string) string {
	for _, entry := range slices.Backward(environ) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

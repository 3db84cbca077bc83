// Package statefile reads and writes the JSON files of a home. An error names
// the file but never quotes it, since some hold secrets.
package statefile

import (
	"fmt"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Problem is a file, or a line of one, that was passed over so that the rest could be shown.
type Problem struct {
	File string `json:"file"`
	// Message names the file too.
	Message string `json:"message"`
}

// ProblemOf reports the failure to read a file.
func ProblemOf(path string, err error) Problem { return Problem{File: path, Message: err.Error()} }

// Invalid is the error of a file that does not hold what it should.
func Invalid(path, format string, args ...any) *fault.Error {
	return fault.Errorf(api.CodeHomeFile, "%s: %s", path, fmt.Sprintf(format, args...))
}

package fault

import (
	"regexp"
	"slices"
)

// Gap stands for the lines that Shorten has left out.
const Gap = "..."

// maxCauses is how many lines Shorten brings forward from before the end.
const maxCauses = 3

// causePattern matches the line in which a failing program says why, and not a line of its stack.
const causePattern = `(?i)^(\S+ ){0,3}(\w*(error|exception)( \[\w+\])?|fatal( error)?|panic|runtime(/cgo)?|SIG[A-Z]+):(\s|$)|"level":"(error|fatal)"`

// Shorten picks at most n lines of what a failed program has written. They are its last lines and, since a crash begins
// with its cause and ends in a long stack, the earlier lines that state an error.
func Shorten(lines []string, n int) []string {
	if len(lines) <= n {
		return lines
	}
	room := min(maxCauses, (n-1)/2)
	statesCause := regexp.MustCompile(causePattern).MatchString
	var causes []string
	for _, line := range lines[:len(lines)-n+room+1] {
		if statesCause(line) && !slices.Contains(causes, line) {
			causes = append(causes, line)
		}
	}
	if len(causes) == 0 || room == 0 {
		return lines[len(lines)-n:]
	}
	if len(causes) > room { // the first may have caused the others, and the last ended the program
		causes = append(causes[:1], causes[len(causes)-room+1:]...)
	}
	return slices.Concat(causes, []string{Gap}, lines[len(lines)-n+room+1:])
}

// FirstCause is the first of the lines that states an error, or "".
func FirstCause(lines []string) string {
	if index := slices.IndexFunc(lines, regexp.MustCompile(causePattern).MatchString); index >= 0 {
		return lines[index]
	}
	return ""
}

// Package logs writes, rotates, reads and follows a Runtime's log.
//
// The file holds what the Runtime printed, secrets included, and is private to
// its owner. Whatever this package hands out has been through a Redactor, so it
// may cross a link or reach a terminal. Filters see only the redacted text
// too, and reveal no more than it does.
//
// Reading costs the same however large the log is. It starts some way before
// the first line that it shows, because what makes a line secret, such as the
// header of a key, may stand on an earlier one.
package logs

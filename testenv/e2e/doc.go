// Package e2e holds the tests that run the real programs as a user would, and
// those that hold the manual and the import rules to the code.
package e2e

// Package transfer copies a home to another machine, or into a backup and out again.
//
// A Source is scanned into a Pack: a manifest of entries with their checksums.
// The Pack is sent to a Receiver, or written as an archive that a Receiver restores later.
// The Receiver trusts neither. It builds the home in a private directory beside
// its final place, checks every file, syncs, and publishes by one rename.
//
// No record of progress is kept, so none can be wrong after a crash: an attempt
// resumes by hashing what the last one left.
package transfer

// Package transfer copies a home to another machine, or into a backup and out again.
//
// Package snapshot reads the home; the rules here choose what of it is taken. For a transfer, a Source is
// scanned into a Pack, a manifest of entries with their checksums, which is sent to a Receiver. For a backup,
// a Source is planned into a Backup, which streams an archive in one pass, whether or not the project runs.
//
// The Receiver trusts neither. It builds the home in a private directory beside
// its final place, checks every file, syncs, and publishes by one rename.
//
// No record of progress is kept, so none can be wrong after a crash: a transfer
// resumes by hashing what the last attempt left.
package transfer

// Package transfer copies a home to another machine, or into a backup and out again.
//
// Package snapshot reads the home; the rules here choose what of it is taken. For a backup, a Source is planned
// into a Backup, which streams an archive in one pass. For a transfer, it is scanned into a Pack, whose Sender
// makes passes while the project runs, and a last one, of what has changed, once it is stopped.
//
// The Receiver trusts neither. It builds the home in a private directory beside its final place,
// checks every file, switches off what a transfer would have it run, syncs, and publishes by one rename.
//
// No record of progress is kept, so none can be wrong after a crash: a transfer
// resumes by hashing what the last attempt left.
package transfer

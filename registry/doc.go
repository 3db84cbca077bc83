// Package registry owns the Supervisor root: the projects and the Default in
// config.json, the machines in machines.json, and the launch context that they
// make together with the environment and the flags. OpenAlice's own CLI shares
// both files.
//
// Reading never writes, locks or migrates. A change is a read, an edit and an
// atomic replacement under the write lock. It edits the parsed JSON tree, not a
// struct, so whatever it does not touch is written back as it was.
//
// A change never leaves config.json in a form that the OpenAlice which read it
// before would refuse: the file keeps its schema, and what that schema cannot
// hold goes under our own key or, for schema 1, into a file beside it.
//
// Where the files leave doubt about which home is meant, the answer is an
// error, never a guess.
package registry

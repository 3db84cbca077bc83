// Package registry owns the Supervisor root: the projects and the Default in
// config.json, the machines in machines.json, and the launch context that they
// make together with the environment and the flags. OpenAlice's own CLI shares
// both files.
//
// Reading never writes, locks or migrates. A change is a read, an edit and an
// atomic replacement under the write lock. It edits the parsed JSON tree, not a
// struct, so whatever it does not touch is written back as it was.
//
// Where the files leave doubt about which home is meant, the answer is an
// error, never a guess.
package registry

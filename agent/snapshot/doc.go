// Package snapshot makes a sound copy of a home that may be running. It takes no lock, and only a Restore writes in the home.
//
// # What a copy promises
//
// Each file is whole. The files are not of one instant: only a stop gives that.
//
//   - A file is read until it holds still, and OpenAlice's JSON until it also parses.
//   - JSON Lines end at their last whole line.
//   - What refers is read before what is referred to, so a git repository is valid and a sealed file has its key.
//   - A ledger, accounts.json or sealing.key that cannot be read whole fails the pass.
//   - Any other file that never holds still is taken as it was, and anything that cannot be read is left out.
//     The Result names both.
//   - Links stay links, but for those without which the home would be hollow. Locks and special files are left out.
//
// # Using it
//
// A Source is a home, and the caller's choice of what to take from it. There are three ways to read one:
//
//   - Source.List only looks at names and sizes.
//   - A Copy hands entries to a Target, such as an archive or a link to another machine. Each further Pass
//     hands over only what has changed, and removes what has gone.
//   - A Mirror is a Copy into a directory, and remembers its last pass from one process to the next.
//
// For a copy of one instant with a short stop, make a pass while the project runs, stop it, and make another.
// A pass that finds no change costs one stat for each entry.
//
// Compare finds how a home differs from a saved Mirror, and its Restore takes the home back to that.
package snapshot

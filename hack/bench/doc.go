// Package bench measures the built programs against their targets and their
// peers, and prints one table. Run it with make bench, on a quiet Linux machine.
package bench

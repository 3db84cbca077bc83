// Package bench measures the real programs against their targets, each beside
// its peer in the same run. It is run by make bench, after make build.
package bench

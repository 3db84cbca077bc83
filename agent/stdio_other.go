//go:build !linux

package agent

// widen does nothing, since only Linux lets a pipe's size be set.
func widen(int) {}

package proc

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"alicectl/probe"
)

// Grace is how long a process has to end after SIGTERM. It is what OpenAlice's Guardian gives its children.
const Grace = 5 * time.Second

// killWait bounds the wait after SIGKILL, which only a process stuck in the kernel outlasts.
const killWait = 5 * time.Second

// End ends every process that find returns: SIGTERM first, SIGKILL for
// whatever is left after grace. It asks find again as it waits, so children
// forked meanwhile are ended too, and it returns as soon as none is left.
func End(ctx context.Context, grace time.Duration, find func() []Process) error {
	var known []Process
	sweep := func(limit time.Duration, signals ...syscall.Signal) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		var signalled []Process
		var refused error
		err := probe.Until(ctx, func() bool {
			known = slices.DeleteFunc(Union(known, find()), func(p Process) bool { return !p.Alive() })
			for _, p := range known {
				if slices.ContainsFunc(signalled, p.Is) {
					continue
				}
				signalled = append(signalled, p)
				for _, signal := range signals {
					if refused = p.Signal(signal); refused != nil {
						return true
					}
				}
			}
			return len(known) == 0
		})
		if refused != nil {
			return refused
		}
		return err
	}
	// A suspended process acts on SIGTERM only once it runs again.
	if sweep(grace, syscall.SIGTERM, syscall.SIGCONT) == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := sweep(killWait, syscall.SIGKILL); err != nil {
		return fmt.Errorf("could not end %s: %w", Names(known), err)
	}
	return nil
}

// Union appends those of more that list does not hold yet.
func Union(list, more []Process) []Process {
	for _, p := range more {
		if !slices.ContainsFunc(list, p.Is) {
			list = append(list, p)
		}
	}
	return list
}

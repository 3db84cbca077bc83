package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"alicectl/probe"
)

type faultKind string

const (
	cutLink          faultKind = "cut the link"
	stallLink        faultKind = "freeze the link, then cut it"
	loseReplies      faultKind = "lose the replies, then cut the link"
	killCommand      faultKind = "kill alicectl"
	interruptCommand faultKind = "interrupt alicectl"
	killAgent        faultKind = "kill the agent"
	killUTA          faultKind = "kill UTA"
	tearLedger       faultKind = "kill UTA as it writes its ledger"
	killAlice        faultKind = "kill Alice"
	killGuardian     faultKind = "kill the Guardian"
	killSupervisor   faultKind = "kill the supervisor"
	cutPower         faultKind = "kill every process, then boot"
	stallProcess     faultKind = "freeze a process for a while"
	freezeProcess    faultKind = "freeze a process for good"
	fillDisk         faultKind = "fill the disk"
	fillInodes       faultKind = "fill the disk and its inodes"
)

func faultKinds() []faultKind {
	return []faultKind{
		cutLink, stallLink, loseReplies, killCommand, interruptCommand, killAgent, killUTA, tearLedger, killAlice, killGuardian,
		killSupervisor, cutPower, stallProcess, freezeProcess, fillDisk, fillInodes,
	}
}

func (k faultKind) needsLink() bool {
	return k == cutLink || k == stallLink || k == loseReplies || k == killAgent
}

func (k faultKind) needsCommand() bool {
	return k.needsLink() || k == killCommand || k == interruptCommand
}

// mayTear reports whether the fault can end UTA, or fail it, in the middle of a write.
func (k faultKind) mayTear() bool { return !k.needsCommand() && k != killSupervisor }

// victimRoles are the processes that a fault may be aimed at.
func (k faultKind) victimRoles() []string {
	return map[faultKind][]string{
		killAgent: {roleAgent}, killUTA: {roleUTA}, tearLedger: {roleUTA}, killAlice: {roleAlice}, killGuardian: {roleGuardian},
		killSupervisor: {roleSupervisor}, freezeProcess: {roleUTA, roleAlice, roleGuardian},
		stallProcess: {roleUTA, roleAlice, roleGuardian, roleSupervisor},
	}[k]
}

// longestFull is how long a disk stays full after its hold, for a command that waits for room.
const longestFull = 8 * time.Second

// injection is what goes wrong during a step. The zero value is nothing.
type injection struct {
	kind faultKind
	// target has the processes, and its machine the link or the disk.
	target *replica
	role   string
	// delay is from the start of the command. hold is how long a link, a disk or a process stays broken, at least.
	delay, hold time.Duration
	// share is the length of a torn ledger, as a share of its whole length. Above 1, it ends in zeros.
	share float64
	// landed says that there was something to hit while the command ran.
	landed bool
}

// inject causes the fault while running lasts, which is as long as the command. It returns once the fault is mended.
func (s *soak) inject(ctx, running context.Context, f *injection, command *atomic.Pointer[os.Process]) error {
	if probe.Pause(running, f.delay) != nil {
		return nil //nolint:nilerr // the command was quicker
	}
	m := f.target.machine
	switch f.kind {
	case cutLink, stallLink, loseReplies:
		f.landed = true
		breakLink(running, m, *f)
	case killCommand, interruptCommand:
		signal := map[faultKind]syscall.Signal{killCommand: syscall.SIGKILL, interruptCommand: syscall.SIGINT}[f.kind]
		f.landed = probe.Until(running, func() bool { return command.Load() != nil }) == nil && command.Load().Signal(signal) == nil
	case fillDisk, fillInodes:
		f.landed = true
		err := m.disk.Fill(f.kind == fillInodes)
		_ = probe.Pause(ctx, f.hold)          // an interrupted soak only makes room sooner
		_ = probe.Pause(running, longestFull) // a command that has ended makes it shorter
		s.noteTears()
		return errors.Join(err, m.disk.MakeRoom())
	case cutPower:
		f.landed = true
		return s.cyclePower(ctx, m)
	default:
		return s.strike(ctx, running, f)
	}
	return nil
}

func breakLink(running context.Context, m *machine, f injection) {
	switch f.kind {
	case stallLink:
		m.link.Freeze()
		defer m.link.Thaw()
	case loseReplies:
		m.link.DropReplies()
	}
	if f.kind != cutLink {
		_ = probe.Pause(running, f.hold) // a command that has given up ends it early
	}
	m.link.Cut()
}

func (s *soak) cyclePower(ctx context.Context, m *machine) error {
	if m.link != nil {
		m.link.Unplug()
		defer m.link.Plug()
	}
	if err := s.killAll(ctx, m); err != nil {
		return err
	}
	s.noteTears()
	return s.boot(m)
}

// strike waits for its victim, which may have yet to start.
func (s *soak) strike(ctx, running context.Context, f *injection) error {
	var victims processList
	for len(victims) == 0 {
		victims = s.table.read().on(f.target.machine).as(f.role)
		if f.role != roleAgent {
			victims = victims.of(f.target)
		}
		if len(victims) == 0 && probe.Pause(running, tick/4) != nil {
			return nil // there was none
		}
	}
	f.landed = true
	switch f.kind {
	case stallProcess:
		victims.signal(syscall.SIGSTOP)
		defer victims.signal(syscall.SIGCONT)
		return probe.Pause(ctx, f.hold)
	case freezeProcess:
		victims.signal(syscall.SIGSTOP)
		return nil
	case tearLedger:
		return s.tear(ctx, victims[0], f)
	}
	victims.signal(syscall.SIGKILL)
	return probe.Until(ctx, func() bool { return !slices.ContainsFunc(victims, process.Alive) })
}

// tear leaves what a kill leaves when it falls within a write, which chance would seldom arrange.
// On Node, OpenAlice empties the file and then fills it. The native release first makes it longer.
func (s *soak) tear(ctx context.Context, uta process, f *injection) error {
	processList{uta}.signal(syscall.SIGSTOP)
	defer processList{uta}.signal(syscall.SIGKILL)
	err := probe.Until(ctx, func() bool {
		return len(s.table.read().where(func(p process) bool { return p.Is(uta.Process) && !p.Suspended })) == 0
	})
	info, statErr := os.Stat(f.target.ledgerFile())
	if err != nil || statErr != nil || !uta.Alive() {
		f.landed = false
		return err
	}
	defer s.noteTears()
	return os.Truncate(f.target.ledgerFile(), int64(f.share*float64(info.Size())))
}

func (s *soak) noteTears() {
	s.edit(func() {
		for _, r := range s.replicas {
			r.noteTear()
		}
	})
}

package main

import (
	"context"
	"errors"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/probe"
	"alicectl/testenv/isolation"
	"alicectl/testenv/shape"
)

type injectionKind string

const (
	cutLink        injectionKind = "cut the link"
	freezeLink     injectionKind = "freeze the link"
	freezeThenCut  injectionKind = "freeze the link, then cut it"
	loseReplies    injectionKind = "lose the replies, then cut the link"
	killOrigin     injectionKind = "kill the origin"
	interruptUser  injectionKind = "interrupt the origin"
	killLinkMaster injectionKind = "kill the link master"
	killAgent      injectionKind = "kill the agent"
	killGuardian   injectionKind = "kill the Guardian"
	killChild      injectionKind = "kill the child"
	killRuntime    injectionKind = "kill the Guardian and the child"
	suspendChild   injectionKind = "suspend the child"
	fillDisk       injectionKind = "fill the disk"
	fillDiskInodes injectionKind = "fill the disk and its inodes"
	protectDisk    injectionKind = "make the disk read-only"
)

func (k injectionKind) hitsRuntime() bool {
	return k == killGuardian || k == killChild || k == killRuntime || k == suspendChild
}

func (k injectionKind) hitsDisk() bool {
	return k == fillDisk || k == fillDiskInodes || k == protectDisk
}

// injection is what goes wrong during a step. It is aimed at the step's first operation. The zero value is none.
type injection struct {
	kind injectionKind
	// site has the link, the agent or the disk.
	site string
	// ahead injects the fault before the operations begin. Otherwise it is after delay, and then once ready, if set, allows it.
	ahead bool
	delay time.Duration
	ready func() bool
	// hold is how long a link stays broken.
	hold time.Duration
	// crash kills the child too, once the disk has failed.
	crash bool
	// landed says that there was something to hit while the operations ran.
	landed bool
}

// inject causes the fault, and returns what must be undone once the operations have ended, as running then does.
func (w *world) inject(running context.Context, f *injection, victim *result) (mend func() error, err error) {
	mend = func() error { return nil }
	if !f.awaitMoment(running) {
		return mend, nil
	}
	at := endpoint{f.site, victim.door}
	switch f.kind {
	case cutLink, freezeLink, freezeThenCut, loseReplies:
		f.landed = true
		breakLink(running, w.routes[at].link, *f)
	case fillDisk, fillDiskInodes, protectDisk:
		f.landed = true
		if mend, err = breakDisk(w.disk(f.site), f.kind); err == nil && f.crash {
			err = w.processes().writers(victim.target).kill(running)
		}
	case killOrigin, interruptUser:
		signal := map[injectionKind]syscall.Signal{killOrigin: syscall.SIGKILL, interruptUser: syscall.SIGINT}[f.kind]
		f.landed = probe.Until(running, func() bool { return victim.process.Load() != nil }) == nil &&
			victim.process.Load().Signal(signal) == nil
	case suspendChild:
		children := w.processes().writers(victim.target)
		f.landed = len(children) > 0
		return func() error { return children.signal(syscall.SIGCONT) }, children.suspend(running)
	default:
		var victims processList
		// What is to be killed may have yet to start.
		_ = probe.Until(running, func() bool {
			victims = w.processes().targets(f.kind, at, victim.operation)
			return len(victims) > 0 || f.ahead
		})
		f.landed = len(victims) > 0
		err = victims.kill(context.WithoutCancel(running))
	}
	return mend, err
}

// awaitMoment reports whether the time for the fault came while the operations ran.
func (f *injection) awaitMoment(running context.Context) bool {
	return probe.Pause(running, f.delay) == nil && (f.ready == nil || probe.Until(running, f.ready) == nil)
}

func breakDisk(d isolation.Disk, kind injectionKind) (mend func() error, err error) {
	if kind == protectDisk {
		return d.Unmount, d.Protect()
	}
	return d.MakeRoom, d.Fill(kind == fillDiskInodes)
}

func breakLink(running context.Context, link *shape.Proxy, f injection) {
	switch f.kind {
	case freezeLink, freezeThenCut:
		link.Freeze()
		defer link.Thaw()
	case loseReplies:
		link.DropReplies()
	}
	if f.kind != cutLink {
		_ = probe.Pause(running, f.hold) // a command that has given up ends it early
	}
	if f.kind != freezeLink {
		link.Cut()
	}
}

func (c processList) targets(kind injectionKind, at endpoint, op operation) processList {
	switch kind {
	case killAgent:
		return c.loginProcesses(at).where(func(r process) bool { return r.role == api.RoleAgent })
	case killLinkMaster:
		return c.linkMasters(op.origin)
	case killGuardian:
		return c.guardians(op.target)
	case killChild:
		return c.writers(op.target)
	default:
		return append(c.guardians(op.target), c.writers(op.target)...)
	}
}

func (c processList) signal(signal syscall.Signal) (err error) {
	for _, r := range c {
		err = errors.Join(err, r.Signal(signal))
	}
	return err
}

// kill and suspend return once the signal has had its effect.
func (c processList) kill(ctx context.Context) error {
	return errors.Join(c.signal(syscall.SIGKILL), probe.Until(ctx, func() bool { return len(c.where(process.Alive)) == 0 }))
}

func (c processList) suspend(ctx context.Context) error {
	return errors.Join(c.signal(syscall.SIGSTOP), probe.Until(ctx, func() bool { return len(c.where(process.runs)) == 0 }))
}

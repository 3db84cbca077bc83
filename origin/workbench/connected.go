package workbench

import (
	"cmp"
	"context"
	"slices"

	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/inbox"
	"alicectl/origin/tunnel"
	"alicectl/origin/workbench/canvas"
)

// connectedProject holds the pages of the connected project, and what they share.
// Each connection gets a new one, so that one project's data is never shown under another's name.
type connectedProject struct {
	backend
	host host
	conn *connection
	// target is pinned, and does not let SSH ask questions.
	target origin.Target
	// ctx ends when the project is disconnected.
	ctx    context.Context
	cancel context.CancelFunc

	home    *homePage
	inbox   *inboxPage
	runtime *runtimePage
	logs    *logsPage
	doctor  *doctorPage
	history *historyPage
}

func (u *ui) newConnectedProject(target origin.Target) *connectedProject {
	target.Machine = target.Machine.InBackground()
	p := &connectedProject{backend: u.backend(), host: u, conn: &u.conn, target: target}
	p.ctx, p.cancel = context.WithCancel(u.workers.ctx)
	p.home = &homePage{project: p, actions: u, drawFleet: u.fleet.drawDigest}
	p.inbox = &inboxPage{project: p, source: inbox.Inbox{Controller: u.Relay.Controller, Target: target}}
	p.runtime = &runtimePage{project: p, relayURL: u.Relay.URL}
	p.logs = &logsPage{project: p}
	p.doctor = &doctorPage{project: p}
	p.history = &historyPage{project: p}
	p.inbox.poll()
	return p
}

func (p *connectedProject) is(target origin.Target) bool {
	return target.Selection == p.target.Selection && target.Machine.SameHost(p.target.Machine)
}

// reload reads again what an outage may have cut short.
func (p *connectedProject) reload() {
	p.inbox.load()
	if p.logs.failure != nil {
		p.logs.enter()
	}
}

// drawEmpty says why a page has no rows: its failure, or else the given text.
func (p *connectedProject) drawEmpty(area canvas.Area, failure error, why string) {
	text := textBlock{width: area.W}
	if failure != nil {
		text.failure(fault.AsError(failure), p.target, p.formatCommands)
	} else {
		text.add(canvas.Muted.Text(why))
	}
	area.Lines(text.lines)
}

// syncTunnel takes the tunnel's state now, so that a result is not acted on before the state shows it.
func (u *ui) syncTunnel() { u.setTunnelState(u.Relay.Controller.State().Get()) }

// setTunnelState follows the tunnel, which the dashboard drives too. It reports whether there is a new event.
func (u *ui) setTunnelState(state tunnel.State) (hasNews bool) {
	before := u.conn.State
	u.conn.State = state
	u.matchProject(before)
	for _, event := range state.Events {
		if len(before.Events) > 0 && event.Number <= before.Events[len(before.Events)-1].Number {
			continue
		}
		hasNews = true
		text := event.Target.Name() + ": " + event.Text
		switch event.Kind { // the pages show the other kinds
		case tunnel.EventEnded, tunnel.EventNotice:
			u.notify(canvas.Warn, text)
		case tunnel.EventDisconnected, tunnel.EventRecovered:
			u.notify(canvas.Good, text)
		}
	}
	return hasNews
}

// matchProject makes the pages of a newly connected project, and drops those of a disconnected one.
func (u *ui) matchProject(before tunnel.State) {
	now := u.conn.Attachment
	switch {
	case now == nil && u.project == nil:
		return
	case now != nil && u.project != nil && u.project.is(now.Target):
		if u.conn.Generation != before.Generation {
			u.project.reload()
		}
		return
	}
	onFleet := u.onFleet()
	if u.project != nil {
		u.project.cancel()
		u.fleet.invalidate(u.project.target.Machine)
		if !onFleet { // never move the highlight while the user is looking at it
			u.fleet.highlight(cmp.Or(now, before.Attachment).Target)
		}
		u.project = nil
		// An open menu lists commands for the old project.
		u.dialogs = slices.DeleteFunc(u.dialogs, func(v view) bool {
			_, isMenu := v.(*commandMenu)
			return isMenu
		})
	}
	if now != nil {
		u.project = u.newConnectedProject(now.Target)
	}
	if !onFleet {
		u.page = u.pages()[0]
	}
}

func (u *ui) goHome() {
	u.syncTunnel()
	if u.project != nil {
		u.showPage(u.project.home)
	}
}

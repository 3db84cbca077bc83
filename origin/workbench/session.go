package workbench

import (
	"cmp"
	"context"
	"slices"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/tunnel"
	"alicectl/origin/workbench/canvas"
)

// session is the pages of one active target. Another target gets new ones, so nothing of one is ever shown under the name of the other.
type session struct {
	// target is pinned, and asks no questions.
	target origin.Target
	life   context.Context
	end    context.CancelFunc

	home    *homePage
	inbox   *inboxPage
	runtime *runtimePage
	lens    *lensPage
	doctor  *doctorPage
	history *historyPage
}

func (b *ui) newSession(target origin.Target) *session {
	s := &session{target: target}
	s.target.Machine = target.Machine.Unattended()
	s.life, s.end = context.WithCancel(b.life)
	s.home, s.runtime, s.lens = &homePage{ui: b}, &runtimePage{ui: b}, &lensPage{ui: b}
	s.inbox, s.doctor, s.history = newInboxPage(b, s), &doctorPage{ui: b}, &historyPage{ui: b}
	return s
}

// recovered reads again what an outage may have cut short.
func (s *session) recovered() {
	if s.inbox.load(); s.lens.failure != nil {
		s.lens.enter()
	}
}

// adopt follows the controller, which the dashboard drives too. Without an event there is no news, only a later reading.
func (b *ui) adopt(state tunnel.State) (news bool) {
	before := b.state
	b.state = state
	b.matchSession(before)
	return b.announce(before.Events, state.Events)
}

// matchSession gives a newly selected target its pages, and takes away those of one that has gone.
func (b *ui) matchSession(before tunnel.State) {
	now := b.state.Attachment
	switch {
	case now == nil && b.session == nil:
		return
	case now != nil && b.session != nil && now.Target.Selection == b.session.target.Selection && now.Target.Machine.SameHost(b.session.target.Machine):
		if b.state.Generation != before.Generation {
			b.session.recovered()
		}
		return
	}
	stays := b.onFleet()
	if b.session != nil {
		b.session.end()
		b.fleet.invalidate(b.session.target.Machine)
		if !stays { // the highlight never moves under the user's hand
			b.fleet.highlight(cmp.Or(now, before.Attachment).Target)
		}
		b.session = nil
		// The dock's commands were about the target that has gone.
		b.overlays = slices.DeleteFunc(b.overlays, func(v view) bool { _, is := v.(*dock); return is })
	}
	if now != nil {
		b.session = b.newSession(now.Target)
		b.session.inbox.load()
	}
	if !stays {
		b.page = b.pages()[0]
	}
}

// announce tells of the new events that no page makes plain, and reports whether any is new.
func (b *ui) announce(before, after []tunnel.Event) (news bool) {
	for _, event := range after {
		if len(before) > 0 && event.Number <= before[len(before)-1].Number {
			continue
		}
		news = true
		switch text := nameOf(event.Target) + ": " + event.Text; event.Kind {
		case tunnel.EventEnded, tunnel.EventNotice:
			b.tell(canvas.Warn, text)
		case tunnel.EventDisconnected, tunnel.EventRecovered:
			b.tell(canvas.Good, text)
		}
	}
	return news
}

// catchUp adopts what the controller has just done, before its result is acted on.
func (b *ui) catchUp() { b.adopt(b.Relay.Controller.State().Get()) }

// activeState is the active target in a word. It is "running" only while the latest check has passed.
func (b *ui) activeState() string {
	now := b.state.Attachment
	if f := b.flying(); f != nil && f.disturbs != "" && sameHome(f.target, now.Target) {
		return f.disturbs
	}
	if now.Issue != nil {
		return string(now.Health)
	}
	if age(now.ReadAt) > staleAfter {
		return "checking"
	}
	return string(api.ClassRunning)
}

func (b *ui) signal() canvas.Span {
	signal := badge(b.activeState())
	signal.Bold = true
	return signal
}

func sameHome(a, b origin.Target) bool {
	return a.Machine.SameHost(b.Machine) && a.Selection.Home != "" && a.Selection.Home == b.Selection.Home
}

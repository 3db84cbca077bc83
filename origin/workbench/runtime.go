package workbench

import (
	"fmt"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/tunnel"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

const shownEvents, shownLogLines = 12, 5

// runtimePage is the Runtime in full: its status, the route to it, its services and what has happened to the connection.
type runtimePage struct {
	baseView
	*ui
	scroll widget.Scroll
}

func (*runtimePage) title() string { return "Runtime" }

func (p *runtimePage) enter() { p.session.lens.enter() }

func (p *runtimePage) bindings() []binding {
	return []binding{
		bind("d", "doctor", "Run Doctor", p.session.doctor.run),
		bind("l", "logs", "Show the log", func() { p.show(p.session.lens) }),
		moves(p.scroll.Move),
	}
}

func (p *runtimePage) draw(area canvas.Area) {
	now := p.state.Attachment
	var events canvas.Area
	if area.W >= wide {
		var recorder, log canvas.Area
		area, log = area.Top(max(18, area.H/2))
		log = log.Box("Log", false)
		log.Lines(p.session.lens.tail(log.H))
		area, events = area.Left(area.W / 2)
		events, recorder = events.Top(min(shownEvents+2, events.H/2))
		if inside, f := recorder.Box("Flight Recorder", false), p.lastFlight; f != nil {
			inside.Lines(append([]canvas.Line{{canvas.Plain.Stress(f.title), canvas.Bad.Say(when(f.failure != nil, " failed"))}}, f.stageLines(inside.W)...))
		} else {
			inside.Put(0, 0, canvas.Muted.Say("The stages of the next start or connection will stay here."))
		}
		p.drawEvents(events)
	}
	inside := area.Box("Runtime", true, canvas.Muted.Say("read "+ago(now.ReadAt)))
	text, status := sheet{width: inside.W}, now.Runtime.Status
	text.pair("State", p.signal())
	if now.Issue != nil {
		p.explain(&text, now.Issue, now.Target)
	}
	text.fact("Provider", providerText(status))
	text.fact("From", status.Provider.Root)
	text.pair("Pending", canvas.Warn.Say(pendingText(status)))
	if owner := status.Owner; owner != nil {
		text.fact("Owner", fmt.Sprintf("%s, pid %d", owner.Surface, owner.PID)+when(owner.Mode != "", ", "+owner.Mode)+when(p.activeState() == string(api.ClassRunning), ", up "+uptime(status)))
	}
	text.fact("Home", status.Home)
	text.fact("Detail", status.Detail)
	text.lines = append(text.lines, p.componentLines(true)...)
	text.gap()
	text.fact("Route", now.Address.URL()+"\n→ "+now.Transport+" → "+now.Target.Machine.Name()+" → "+status.Endpoints.Web)
	text.fact("Forward", when(now.Open, "open")+when(!now.Open, "closed")+"; next check in "+span(time.Until(now.NextCheck)+time.Second/2))
	text.fact("Relay", p.Relay.URL)
	if events.W == 0 {
		text.gap()
		text.say(canvas.Muted.Stress("Connection events"))
		text.lines = append(text.lines, p.eventLines()...)
		text.say(canvas.Muted.Stress("Log"))
		text.lines = append(text.lines, p.session.lens.tail(shownLogLines)...)
	}
	p.scroll.Draw(inside, text.lines)
}

func (b *ui) drawEvents(area canvas.Area) {
	area.Box("Connection events", false).Lines(b.eventLines())
}

// eventLines is newest first.
func (b *ui) eventLines() (lines []canvas.Line) {
	for _, event := range slices.Backward(b.state.Events[max(0, len(b.state.Events)-shownEvents):]) {
		ink := canvas.Plain
		if event.Kind == tunnel.EventLost || event.Kind == tunnel.EventEnded {
			ink = canvas.Warn
		}
		lines = append(lines, canvas.Line{canvas.Muted.Say(event.At.Format(time.TimeOnly) + "  " + nameOf(event.Target) + "  "), ink.Say(event.Text)})
	}
	if len(lines) == 0 {
		return []canvas.Line{{canvas.Muted.Say("Nothing has been connected yet.")}}
	}
	return lines
}

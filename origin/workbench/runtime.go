package workbench

import (
	"strconv"
	"time"

	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

const shownLogLines = 5

// runtimePage is the Runtime in full: its status, the route to it, its components and the connection's events.
type runtimePage struct {
	baseView
	project  *connectedProject
	relayURL string
	scroll   widget.Scroll
}

func (*runtimePage) title() string { return "Runtime" }

func (p *runtimePage) enter() { p.project.logs.enter() }

func (p *runtimePage) bindings() []binding {
	return []binding{
		bind("d", "doctor", "Run Doctor", p.project.doctor.run),
		bind("l", "logs", "Show the log", func() { p.project.host.showPage(p.project.logs) }),
		moveBinding(p.scroll.Move),
	}
}

// drawSidePanes draws what a wide screen has room for, and returns the rest of the area.
func (p *runtimePage) drawSidePanes(area canvas.Area) canvas.Area {
	top, log := area.Top(max(18, area.H/2))
	log = log.Box("Log", false)
	log.Lines(p.project.logs.tail(log.H))
	rest, side := top.Left(top.W / 2)
	events, stages := side.Top(min(shownEvents+2, side.H/2))
	p.project.conn.drawEvents(events)
	stages = stages.Box("Flight Recorder", false)
	if d := p.project.conn.lastTask; d != nil {
		stages.Lines(append([]canvas.Line{{d.headline()}}, d.stageLines(stages.W)...))
	} else {
		stages.Put(0, 0, canvas.Muted.Text("The stages of the next start or connection will appear here."))
	}
	return rest
}

func (p *runtimePage) draw(area canvas.Area) {
	conn := p.project.conn
	now, narrow := conn.Attachment, area.W < wide
	if !narrow {
		area = p.drawSidePanes(area)
	}
	inside := area.Box("Runtime", true, canvas.Muted.Text(readAgo(now.ReadAt)))
	text, status := textBlock{width: inside.W}, now.Runtime.Status
	text.styledField("State", conn.badge())
	text.styledField("Trading", tradingBadge(conn.subject().standing.Trading))
	text.failure(now.Issue, now.Target, p.project.formatCommands)
	text.field("Provider", providerText(status))
	text.field("From", status.Provider.Root)
	text.styledField("Pending", canvas.Warn.Text(pendingText(status)))
	if owner := status.Owner; owner != nil {
		text.field("Owner", join(", ", owner.Surface, "pid "+strconv.Itoa(owner.PID), owner.Mode, conn.subject().uptime("up ")))
	}
	text.field("Home", status.Home)
	text.field("Detail", status.Detail)
	text.lines = append(text.lines, conn.componentLines(true)...)
	text.blank()
	text.field("Route", now.Address.URL()+"\n→ "+now.Transport+" → "+now.Target.Machine.Name()+" → "+status.Endpoints.Web)
	forward := "closed"
	if now.Open {
		forward = "open"
	}
	text.field("Forward", forward+"; next check in "+shortDuration(time.Until(now.NextCheck)+time.Second/2))
	text.field("Relay", p.relayURL)
	if narrow {
		text.blank()
		text.add(canvas.Muted.Bold("Connection events"))
		text.lines = append(text.lines, conn.eventLines()...)
		text.add(canvas.Muted.Bold("Log"))
		text.lines = append(text.lines, p.project.logs.tail(shownLogLines)...)
	}
	p.scroll.Draw(inside, text.lines)
}

package workbench

import (
	"slices"
	"strconv"
	"time"

	"alicectl/origin/format"
	"alicectl/origin/tunnel"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// homeActions are what the Home page can ask for.
type homeActions interface {
	reconnect()
	openWebUI()
	copySignInLink()
}

// homePage sums up the connected project, and offers the most useful action.
type homePage struct {
	baseView
	project   *connectedProject
	actions   homeActions
	drawFleet func(canvas.Area)
}

func (*homePage) title() string { return "Home" }

func (p *homePage) mainAction() binding {
	inbox := p.project.inbox
	switch unread := inbox.newest.Unread(); {
	case p.project.conn.Attachment.Issue != nil:
		return bind("Enter", "retry", "Check the connection again now", p.actions.reconnect)
	case unread > 0:
		return bind("Enter", "review", "Review "+strconv.Itoa(unread)+" unread in the Inbox", func() { p.project.host.showPage(inbox) })
	default:
		return bind("Enter", "open", "Open the Web UI in the browser", p.actions.openWebUI)
	}
}

func (p *homePage) bindings() []binding {
	copyAddress := func() { p.project.host.copyText("the address", p.project.conn.Attachment.Address.URL()) }
	return []binding{
		p.mainAction(),
		bind("y", "copy the address", "Copy the Web UI's address", copyAddress).placed(inMenu),
		bind("Y", "copy the sign-in link", "Copy the link that signs a browser in", p.actions.copySignInLink).placed(inMenu),
	}
}

func (p *homePage) draw(area canvas.Area) {
	conn := p.project.conn
	now := conn.Attachment
	if area.W >= wide {
		var side canvas.Area
		area, side = area.Left(area.W * 11 / 20)
		above, below := side.Top(side.H / 2)
		p.project.inbox.drawDigest(above)
		p.drawFleet(below)
	}
	text := textBlock{width: area.W - 4}
	s, state := conn.subject(), conn.badge()
	status := s.status
	state.Text += s.uptime(" for ")
	text.styledField("State", state)
	text.field("If stuck", forcefulKeys(s))
	text.failure(now.Issue, now.Target, p.project.formatCommands)
	text.styledField("Web UI", canvas.Accent.Text(now.Address.URL()))
	text.styledField("Pending", canvas.Warn.Text(pendingText(status)))
	text.field("Provider", providerText(status))
	text.field("Machine", machineText(now.Target.Machine))
	text.field("Home", status.Home)
	text.field("Inbox", p.project.inbox.summary())

	top, rest := area.Top(min(len(text.lines)+4, area.H-5))
	inside := top.Box(nameOf(now.Target), true, canvas.Muted.Text(readAgo(now.ReadAt)))
	facts, button := inside.Top(inside.H - 1)
	facts.Lines(text.lines)
	action := p.mainAction()
	action.label = action.help
	drawButtons(button, action)

	if rest.H >= 13 {
		var events canvas.Area
		rest, events = rest.Top(min(rest.H/2+1, 8))
		conn.drawEvents(events)
	}
	components, latency := rest.Left(30)
	components.Box("Components", false).Lines(conn.componentLines(false))
	drawLatency(latency, now.Latency)
}

func drawLatency(area canvas.Area, samples []tunnel.Sample) {
	var times, passed []time.Duration
	for _, sample := range samples {
		times = append(times, sample.RoundTrip)
		if sample.RoundTrip != 0 {
			passed = append(passed, sample.RoundTrip)
		}
	}
	slices.Sort(passed)
	note := ""
	if len(passed) > 0 {
		note = "median " + preciseDuration(passed[len(passed)/2]) + ", worst " + preciseDuration(passed[len(passed)-1])
	}
	inside := area.Box("Latency", false, canvas.Muted.Text(note))
	chart, caption := inside.Top(inside.H - 1)
	widget.Sparkline(chart.Part(0, chart.H-5, chart.W, 5), times)
	caption.Put(0, 0, canvas.Muted.Text(format.Count(len(times), "check")+", "+strconv.Itoa(len(times)-len(passed))+" failed"))
}

package workbench

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/format"
	"alicectl/origin/tunnel"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// homePage is the active target at a glance, with the one thing most worth doing.
type homePage struct {
	baseView
	*ui
}

func (*homePage) title() string { return "Home" }

func (p *homePage) mainAction() binding {
	switch unread := p.session.inbox.newest.Unread(); {
	case p.state.Attachment.Issue != nil:
		return bind("Enter", "retry", "Check the connection again now", p.reconnect)
	case unread > 0:
		return bind("Enter", "review", "Review "+strconv.Itoa(unread)+" unread in the Inbox", func() { p.show(p.session.inbox) })
	default:
		return bind("Enter", "open", "Open the Web UI in the browser", p.openWeb)
	}
}

func (p *homePage) bindings() []binding {
	return []binding{
		p.mainAction(),
		bind("y", "copy the address", "Copy the Web UI's address", func() { p.copyText("the address", p.state.Attachment.Address.URL()) }).ranked(inDock),
		bind("Y", "copy the sign-in link", "Copy the link that signs a browser in", p.copySignInLink).ranked(inDock),
	}
}

func (p *homePage) draw(area canvas.Area) {
	now := p.state.Attachment
	if area.W >= wide {
		var side canvas.Area
		area, side = area.Left(area.W * 11 / 20)
		inbox, fleet := side.Top(side.H / 2)
		p.session.inbox.drawDigest(inbox)
		p.drawFleet(fleet)
	}
	text := sheet{width: area.W - 4}
	status, state := now.Runtime.Status, p.signal()
	state.Text += when(p.activeState() == string(api.ClassRunning) && uptime(status) != "", " for "+uptime(status))
	text.pair("State", state)
	if now.Issue != nil {
		p.explain(&text, now.Issue, now.Target)
	}
	text.pair("Web UI", canvas.Accent.Say(now.Address.URL()))
	text.pair("Pending", canvas.Warn.Say(pendingText(status)))
	text.fact("Provider", providerText(status))
	text.fact("Machine", machineText(now.Target.Machine))
	text.fact("Home", status.Home)
	text.fact("Inbox", p.session.inbox.summary())

	top, rest := area.Top(min(len(text.lines)+4, area.H-5))
	inside := top.Box(nameOf(now.Target), true, canvas.Muted.Say("read "+ago(now.ReadAt)))
	facts, button := inside.Top(inside.H - 1)
	facts.Lines(text.lines)
	action := p.mainAction()
	action.label = action.help
	p.drawButtons(button, []binding{action})

	if rest.H >= 13 {
		var events canvas.Area
		rest, events = rest.Top(min(rest.H/2+1, 8))
		p.drawEvents(events)
	}
	components, latency := rest.Left(30)
	components.Box("Components", false).Lines(p.componentLines(false))
	drawLatency(latency, now.Latency)
}

// componentLines says "unknown" of every component while the Runtime is not known to be well.
func (b *ui) componentLines(detailed bool) (lines []canvas.Line) {
	now, doubtful := b.state.Attachment, b.activeState() != string(api.ClassRunning)
	states, details := now.Runtime.Status.Components, now.Runtime.Status.ComponentDetail
	for _, c := range []struct {
		name, state string
		api.ComponentDetail
	}{{"Alice", states.Alice, details.Alice}, {"UTA", states.UTA, details.UTA}, {"Connector", states.Connector, details.Connector}} {
		state := badge(cmp.Or(when(doubtful, api.Unknown), c.state))
		if c.state == "" {
			state = canvas.Muted.Say("○ none")
		}
		lines = append(lines, canvas.Line{
			canvas.Muted.Say(c.name).Fit(labelWidth), state.Fit(14),
			canvas.Muted.Say(when(detailed && c.PID != 0, "pid "+strconv.Itoa(c.PID)+" ") + when(detailed, c.Detail)),
		})
	}
	return lines
}

func drawLatency(area canvas.Area, samples []tunnel.Sample) {
	var times []time.Duration
	for _, sample := range samples {
		times = append(times, sample.RoundTrip)
	}
	passed := slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(times), func(d time.Duration) bool { return d == 0 })))
	note := ""
	if len(passed) > 0 {
		note = "median " + brief(passed[len(passed)/2]) + ", worst " + brief(passed[len(passed)-1])
	}
	inside := area.Box("Latency", false, canvas.Muted.Say(note))
	chart, caption := inside.Top(inside.H - 1)
	widget.Sparkline(chart.Part(0, chart.H-5, chart.W, 5), times)
	caption.Put(0, 0, canvas.Muted.Say(format.Count(len(times), "check")+", "+strconv.Itoa(len(times)-len(passed))+" failed"))
}

func (p *homePage) drawFleet(area canvas.Area) {
	inside := area.Box("Connections", false, canvas.Muted.Say(p.fleet.summary()))
	var lines []canvas.Line
	for i := 0; i < len(p.fleet.snapshot.Machines) && len(lines) <= inside.H; i++ {
		for _, r := range p.fleet.rowsOf(&p.fleet.snapshot.Machines[i]) {
			lines = append(lines, p.fleet.projectLine(p.fleet.describe(r), inside.W))
		}
	}
	inside.Lines(lines)
	inside.OnClick(func() { p.show(p.fleet) })
}

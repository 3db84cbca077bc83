package workbench

import (
	"cmp"
	"strconv"

	"alicectl/origin/fleet"
	"alicectl/origin/workbench/canvas"
)

// homeActions are what the Home page can ask for.
type homeActions interface {
	reconnect()
	startUTA(s subject)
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
	inbox, s := p.project.inbox, p.project.conn.subject()
	switch unread := inbox.newest.Unread(); {
	case p.project.conn.Attachment.Issue != nil:
		return bind("Enter", "retry", "Check the connection again now", p.actions.reconnect)
	case s.standing.Allows(fleet.ActionStartUTA):
		return bind("Enter", "start UTA", "Start UTA, the trading service", func() { p.actions.startUTA(s) })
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
	text.styledField("Trading", tradingBadge(s.standing.Trading))
	text.field("If stuck", forcefulKeys(s))
	text.failure(cmp.Or(now.Issue, s.standing.Fault), now.Target, p.project.formatCommands)
	text.incidents(s, p.project.formatCommands)
	text.tradingProblem(s, p.project.formatCommands)
	text.styledField("Web UI", canvas.Accent.Text(now.Address.URL()))
	text.guard(s, p.project.formatCommands)
	text.backup(s, p.project.formatCommands)
	text.styledField("Pending", canvas.Warn.Text(pendingText(status)))
	text.field("Provider", providerText(status))
	text.field("Machine", machineText(now.Target.Machine))
	text.field("Home", status.Home)
	text.field("Inbox", p.project.inbox.summary())

	top, rest := area.Top(min(len(text.lines)+4, area.H-5))
	inside := top.Box(now.Target.Name(), true, canvas.Muted.Text(readAgo(now.ReadAt)))
	facts, button := inside.Top(inside.H - 1)
	text.drawUrgent(facts)
	action := p.mainAction()
	action.label = action.help
	drawButtons(button, action)

	if rest.H >= 13 {
		var events canvas.Area
		rest, events = rest.Top(min(max(8, len(s.standing.Trading.Accounts)+8), rest.H-4))
		conn.drawEvents(events)
	}
	components, trading := rest.Left(30)
	components.Box("Components", false).Lines(conn.componentLines(false))
	drawTrading(trading, s.standing.Trading)
}

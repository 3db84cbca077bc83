package workbench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin/fleet"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
	"alicectl/probe/health"
)

const stateWidth, tradingWidth, guardWidth = 15, 23, 13

func (p *fleetPage) draw(area canvas.Area) {
	area = drawInputBar(area, "Filter", &p.filter, p.filtering)
	l := p.list()
	panes, below := area.Top(area.H - min(max(8, area.H/4, area.H-len(l.rows)-2), 14, area.H*11/20))
	left, right := panes.Left(p.machinesWidth(area.W))
	p.machines.Index, p.projects.Index = l.machine, l.row

	left = left.Box("Machines", p.onMachines, position(l.machine, len(l.firstRows)))
	p.machines.Draw(left, widget.Rows{
		Count: len(l.firstRows), Blurred: !p.onMachines,
		Line:   func(i int) canvas.Line { return p.machineLine(l.rows[l.firstRows[i]].machine, left.W-2) },
		Select: func(i int) { p.onMachines, p.cursor = true, l.rows[l.firstRows[i]].key() },
	})
	right = right.Box("Projects", !p.onMachines, position(l.row, len(l.rows)))
	p.projects.Draw(right, widget.Rows{
		Count: len(l.rows), Blurred: p.onMachines,
		Line:   func(i int) canvas.Line { return p.projectLine(l.rows[i], right.W-2) },
		Select: func(i int) { p.onMachines, p.cursor = false, l.rows[i].key() },
	})
	if below.W >= 150 {
		var events canvas.Area
		below, events = below.Left(below.W / 2)
		p.conn.drawEvents(events)
	}
	if len(l.rows) == 0 {
		why := "Reading the machines…"
		if p.filter.Text() != "" {
			why = "Nothing matches the filter. Esc clears it."
		}
		below.Box("Nothing to show", false).Put(0, 0, canvas.Muted.Text(why))
		return
	}
	if len(p.snapshot.Machines) == 1 {
		left.Part(2, 2, left.W, left.H).Lines(canvas.Muted.Text("Press a to add a server that SSH reaches.").Wrap(left.W - 2))
	}
	p.drawDetail(below, l.rows[l.row])
}

// machinesWidth shows only the focused pane on a screen where two would cut every name short.
func (p *fleetPage) machinesWidth(all int) int {
	switch {
	case all >= 78:
		return min(max(32, all/3), 56)
	case p.onMachines:
		return all
	default:
		return 0
	}
}

func (p *fleetPage) machineLine(machine *fleet.Machine, width int) canvas.Line {
	name, state := canvas.Plain.Text(machine.Machine.Selector()), stateBadge(p.machineState(machine))
	if p.machineState(machine) == health.Local {
		state.Text = "● here"
	}
	if machine.SameAs != nil {
		state = badge(health.ToneDim, "alias")
	}
	if width < 44 {
		return canvas.Line{name.Fit(width - stateWidth + 1), state}
	}
	line := canvas.Line{name.Fit(width - stateWidth - 14), state.Fit(stateWidth)}
	if running, all := p.countProjects(machine); all > 0 && machine.Issue == nil {
		line = append(line, canvas.Muted.Text(fmt.Sprintf("%d/%d running", running, all)))
	}
	return line
}

// projectLine has as many columns as fit.
func (p *fleetPage) projectLine(r row, width int) canvas.Line {
	const ageWidth = 4
	s := p.subjectOf(r)
	name := canvas.Plain.Text(s.target.Name())
	if r.project == nil {
		name = canvas.Muted.Text(name.Text + "/" + cmp.Or(r.missing.project, "…"))
	}
	if s.connected {
		name = canvas.Accent.Bold(name.Text + " ◂")
	}
	line := canvas.Line{name.Fit(min(width-stateWidth-ageWidth, 30)), p.rowBadge(r).Fit(stateWidth)}
	room := func() int { return width - ageWidth - line.Width() }
	var trading, guard canvas.Span
	if s.isRunning() || s.standing.Trading.Standby || s.standing.Trading.AtRisk {
		trading = tradingBadge(s.standing.Trading)
	}
	if s.standing.Guard.Known {
		guard = badge(s.standing.Guard.Tone(), s.standing.Guard.Word())
	}
	switch {
	case room() >= tradingWidth+guardWidth:
		line = append(line, trading.Fit(tradingWidth), guard.Fit(guardWidth))
	case room() >= tradingWidth:
		line[1] = runningBadge(s, false, p.rowBadge(r)).Fit(stateWidth)
		line = append(line, trading.Fit(tradingWidth))
	case s.isRunning() && !s.standing.Trading.IsFine():
		const problemWidth = len("x trading degraded ") // the name gives way to it
		line[0] = name.Fit(min(width-problemWidth-ageWidth, 30))
		line[1] = badge(s.standing.Trading.Tone(), "trading "+s.standing.Trading.Word()).Fit(problemWidth)
	default:
		line[1] = runningBadge(s, true, p.rowBadge(r)).Fit(stateWidth)
	}
	if room() >= 24 {
		runs := ""
		if s.status.Release != nil {
			runs, _, _ = strings.Cut(s.standing.Version, " ")
		} else if s.isRunning() {
			runs = s.standing.Provider
		}
		line = append(line, canvas.Muted.Text(runs).Fit(9), canvas.Muted.Text(s.uptime("up ")).Fit(11))
	}
	if room() >= 24 {
		line = append(line, canvas.Muted.Text(p.roles(s)).Fit(20))
	}
	if room() >= 32 {
		line = append(line, canvas.Muted.Text(s.target.Selection.Home).Fit(room()))
	}
	if answered := r.machine.AnsweredAt; !answered.IsZero() {
		line = append(line, canvas.Muted.Text(fmt.Sprintf("%*s", room()+ageWidth, shortDuration(age(answered)))))
	}
	return line
}

// runningBadge takes the place of "running" in a row that has no column for the guard, nor perhaps for trading, if that has more to say.
func runningBadge(s subject, withTrading bool, state canvas.Span) canvas.Span {
	switch trading, guard := s.standing.Trading, s.standing.Guard; {
	case !s.isRunning():
		return state
	case len(guard.Incidents) > 0, guard.IsLacking():
		return badge(guard.Tone(), guard.Word())
	case withTrading && trading.Standby:
		return badge(trading.Tone(), trading.Word())
	case withTrading && trading.Mode == api.TradingPro:
		state.Text += ", pro"
		return state
	default:
		return state
	}
}

// roles says whether a project is the connected one, the Default, or both.
func (p *fleetPage) roles(s subject) string {
	var roles []string
	if s.connected {
		roles = append(roles, "connected")
	}
	if s.registered && s.target.Pair() == p.snapshot.Default {
		roles = append(roles, "Default")
	}
	return strings.Join(roles, ", ")
}

func (p *fleetPage) drawDetail(area canvas.Area, r row) {
	machine, s := r.machine, p.subjectOf(r)
	note := canvas.Line{canvas.Muted.Text(readAgo(machine.ReadAt))}
	if roles := p.roles(s); roles != "" {
		note = slices.Insert(note, 0, canvas.Accent.Text(roles+"  "))
	}
	inside := area.Box(s.target.Name(), false, note...)
	text := textBlock{width: inside.W}
	state := p.rowBadge(r)
	state.Text += s.uptime(" for ")
	if s.isRunning() && !s.standing.Allows(fleet.ActionOpen) {
		state.Text += "; " + s.standing.Refusal(fleet.ActionOpen)
	}
	text.styledField("State", state)
	if r.project != nil && !s.standing.Stale {
		text.styledField("Trading", tradingBadge(s.standing.Trading))
	}
	text.incidents(s, p.formatCommands)
	text.tradingProblem(s, p.formatCommands)
	text.waitingOrders(s)
	text.field("If stuck", forcefulKeys(s))
	if failure := cmp.Or(machine.Issue, s.standing.Fault); failure != nil {
		text.failure(failure, s.target, p.formatCommands)
	} else if r.project != nil && !s.isRunning() && s.standing.State != health.Stopped {
		text.field("Detail", s.standing.Detail)
		text.advice(r.project.Advice, s.target, p.formatCommands)
	}
	if s.standing.HasRuntime || s.standing.Guard.IsLacking() {
		text.guard(s, p.formatCommands)
	}
	if s.standing.Backup.LastGood != nil || s.standing.Backup.Schedule != nil {
		text.backup(s, p.formatCommands)
	}
	text.field("Machine", machineText(machine.Machine))
	if machine.SameAs != nil {
		text.field("Same as", machine.SameAs.Selector())
	}
	text.field("Home", s.target.Selection.Home)
	if !s.standing.Stale {
		text.field("Provider", providerText(s.status))
		text.field("Release", fleet.ReleaseText(s.status.Release))
		text.styledField("Pending", canvas.Warn.Text(pendingText(s.status)))
	}
	above, action := inside.Top(min(len(text.lines)+1, inside.H-1))
	text.drawUrgent(above)
	if !p.filtering {
		enter := p.bindings()[0]
		enter.label = enter.help
		drawButtons(action.Row(0), enter)
	}
}

// drawDigest draws the fleet in a small box of another page.
func (p *fleetPage) drawDigest(area canvas.Area) {
	inside := area.Box("Connections", false, canvas.Muted.Text(p.summary()))
	var lines []canvas.Line
	for i := 0; i < len(p.snapshot.Machines) && len(lines) <= inside.H; i++ {
		for _, r := range p.rowsOf(&p.snapshot.Machines[i]) {
			lines = append(lines, p.projectLine(r, inside.W))
		}
	}
	inside.Lines(lines)
	inside.OnClickPress("3")
}

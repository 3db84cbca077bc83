package workbench

import (
	"cmp"
	"fmt"

	"alicectl/agent/api"
	"alicectl/origin/fleet"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

const stateWidth = 15

func (r reading) badge() canvas.Span { return badge(r.state) }

func (p *fleetPage) draw(area canvas.Area) {
	if p.filtering || p.filter.Text() != "" {
		var bar canvas.Area
		bar, area = area.Top(1)
		p.filter.Draw(bar.Part(bar.Put(1, 0, canvas.Accent.Stress("Filter ")), 0, bar.W, 1), p.filtering)
	}
	l := p.list()
	panes, below := area.Top(area.H - min(max(8, area.H/4), 14, area.H/2))
	left, right := panes.Left(p.machinesWidth(area.W))
	p.machines.Index, p.projects.Index = l.machine, l.row
	clicked := func(onMachines, again bool, r row) {
		if again && p.onMachines == onMachines {
			p.press("Enter")
		} else {
			p.onMachines, p.at = onMachines, r.place()
		}
	}

	left = left.Box("Machines", p.onMachines, position(l.machine, len(l.firsts)))
	p.machines.Draw(left, widget.Rows{
		Count: len(l.firsts), Blurred: !p.onMachines,
		Line:  func(i int) canvas.Line { return p.machineLine(l.rows[l.firsts[i]].machine, left.W-2) },
		Click: func(i int) { clicked(true, i == l.machine, l.rows[l.firsts[i]]) },
	})
	right = right.Box("Projects", !p.onMachines, position(l.row, len(l.rows)))
	p.projects.Draw(right, widget.Rows{
		Count: len(l.rows), Blurred: p.onMachines,
		Line:  func(i int) canvas.Line { return p.projectLine(p.describe(l.rows[i]), right.W-2) },
		Click: func(i int) { clicked(false, i == l.row, l.rows[i]) },
	})
	if below.W >= 150 {
		var events canvas.Area
		below, events = below.Left(below.W / 2)
		p.drawEvents(events)
	}
	switch {
	case len(l.rows) == 0:
		below.Box("Nothing to show", false).Put(0, 0, canvas.Muted.Say(cmp.Or(when(p.filter.Text() != "", "Nothing matches the filter. Esc clears it."), "Reading the machines…")))
		return
	case len(p.snapshot.Machines) == 1:
		left.Part(2, 2, left.W, left.H).Lines(canvas.Muted.Say("Press a to add a server that SSH reaches.").Wrap(left.W - 2))
	}
	p.drawDetail(below, p.describe(l.rows[l.row]))
}

// machinesWidth leaves room for only the focused pane where two would cut every name short.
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

func position(index, count int) canvas.Span {
	return canvas.Muted.Say(when(count > 0, fmt.Sprintf("%d of %d", index+1, count)))
}

func (p *fleetPage) machineLine(machine *fleet.Machine, width int) canvas.Line {
	name, state := canvas.Plain.Say(machine.Machine.Selector()), badge(p.machineState(machine))
	if machine.State() == "local" {
		state.Text = "● here"
	}
	if machine.SameAs != nil {
		state = badge("alias")
	}
	if width < 44 {
		return canvas.Line{name.Fit(width - stateWidth + 1), state}
	}
	running, all := p.tally(machine)
	return canvas.Line{name.Fit(width - stateWidth - 14), state.Fit(stateWidth), canvas.Muted.Say(when(all > 0 && machine.Issue == nil, fmt.Sprintf("%d/%d running", running, all)))}
}

func (p *fleetPage) projectLine(r reading, width int) canvas.Line {
	const ageWidth = 4
	nameWidth := min(width-stateWidth-ageWidth, 30)
	name := canvas.Plain.Say(nameOf(r.target))
	if r.project == nil {
		name = canvas.Muted.Say(name.Text + "/" + cmp.Or(r.missing.project, "…"))
	}
	if r.attached {
		name = canvas.Accent.Stress(name.Text + " ◂")
	}
	line := canvas.Line{name.Fit(nameWidth), r.badge().Fit(stateWidth)}
	rest := width - nameWidth - stateWidth - ageWidth
	if rest >= 24 {
		serving := r.state == string(api.ClassRunning)
		line = append(line, canvas.Muted.Say(when(serving, string(r.status.Provider.Kind))).Fit(9), canvas.Muted.Say(when(serving, "up "+uptime(r.status))).Fit(8))
		rest -= 17
	}
	if rest >= 24 {
		line = append(line, canvas.Muted.Say(p.roles(r)).Fit(20))
		rest -= 20
	}
	if rest > 0 {
		line = append(line, canvas.Muted.Say(when(rest >= 32, r.target.Selection.Home)).Fit(rest))
	}
	answered := r.machine.AnsweredAt
	return append(line, canvas.Muted.Say(fmt.Sprintf("%4s", when(!answered.IsZero(), span(age(answered))))))
}

// roles says what a project is to the user.
func (p *fleetPage) roles(r reading) string {
	isDefault := r.registered && r.target.Pair() == p.snapshot.Default
	return when(r.attached, "connected") + when(r.attached && isDefault, ", ") + when(isDefault, "Default")
}

func (p *fleetPage) drawDetail(area canvas.Area, r reading) {
	machine := r.machine
	inside := area.Box(nameOf(r.target), false, canvas.Accent.Say(p.roles(r)+when(p.roles(r) != "", "  ")), canvas.Muted.Say(when(!machine.ReadAt.IsZero(), "read "+ago(machine.ReadAt))))
	text := sheet{width: inside.W}
	state := r.badge()
	if r.state == string(api.ClassRunning) {
		state.Text += when(uptime(r.status) != "", " for "+uptime(r.status)) + when(r.status.Endpoints.WebPort() == 0, ", with no Web endpoint")
	}
	text.pair("State", state)
	switch {
	case machine.Issue != nil:
		p.explain(&text, machine.Issue, r.target)
	case r.project == nil:
	case r.project.Error != nil:
		p.explain(&text, r.project.Error, r.target)
	case r.state != string(api.ClassRunning) && r.state != string(api.ClassAbsent):
		text.fact("Detail", r.status.Detail)
		p.advise(&text, r.project.Advice, r.target)
	}
	text.fact("Machine", machineText(machine.Machine))
	if machine.SameAs != nil {
		text.fact("Same as", machine.SameAs.Selector())
	}
	text.fact("Home", r.target.Selection.Home)
	if r.machineIssue == "" {
		text.fact("Provider", providerText(r.status))
		text.pair("Pending", canvas.Warn.Say(pendingText(r.status)))
	}
	above, action := inside.Top(min(len(text.lines)+1, inside.H-1))
	above.Lines(text.lines)
	if !p.filtering {
		open := p.bindings()[0]
		open.label = open.help
		p.drawButtons(action.Row(0), []binding{open})
	}
}

package workbench

import (
	"cmp"
	"slices"
	"strings"

	"alicectl/origin/workbench/canvas"
	"alicectl/probe/format"
)

// urgency orders the lines of a textBlock that has too little room. The lowest stay longest.
type urgency int

const (
	// headline is the first line of a warning or a failure.
	headline urgency = iota
	restOfWarning
	// toType is a command or an address.
	toType
	ordinary
)

// pinnedLines are the state and the trading, with which a project's block begins.
const pinnedLines = 2

func continuesField(line canvas.Line) bool {
	return len(line) > 1 && strings.TrimSpace(line[0].Text) == ""
}

func urgencyOf(line canvas.Line) urgency {
	if len(line) == 0 {
		return ordinary
	}
	switch style := line[len(line)-1].Style; {
	case style == canvas.Accent:
		return toType
	case style != canvas.Bad && style != canvas.Warn:
		return ordinary
	case continuesField(line):
		return restOfWarning
	default:
		return headline
	}
}

// drawUrgent draws a project's block in a box that does not scroll. If it does not fit, the least urgent lines are left out,
// so that one warning's advice never hides the next warning.
func (t *textBlock) drawUrgent(area canvas.Area) {
	if len(t.lines) <= area.H || area.H <= pinnedLines {
		area.Lines(t.lines)
		return
	}
	var order []int
	for i := range t.lines {
		order = append(order, i)
	}
	slices.SortStableFunc(order[pinnedLines:], func(a, b int) int { return cmp.Compare(urgencyOf(t.lines[a]), urgencyOf(t.lines[b])) })
	kept := order[:area.H]
	slices.Sort(kept)
	for y, i := range kept {
		end := area.Put(0, y, t.lines[i]...)
		if i+1 < len(t.lines) && continuesField(t.lines[i+1]) && !slices.Contains(kept, i+1) {
			area.Put(min(end, area.W-1), y, canvas.Muted.Text("…"))
		}
	}
}

// stakes adds what a change to a project would interrupt.
func (t *textBlock) stakes(s subject) {
	if s.standing.HasRuntime {
		t.styledField("Trading", tradingBadge(s.standing.Trading))
	}
	t.waitingOrders(s)
	t.field("Role", s.standing.Trading.Role)
}

func (t *textBlock) waitingOrders(s subject) {
	if trading := s.standing.Trading; trading.HasOrders {
		t.styledField("Orders", canvas.Warn.Text(trading.Orders))
	}
}

// alarmLine names every project of the fleet that has an alarm, so that no page, filter or long list hides one.
func (p *fleetPage) alarmLine() canvas.Line {
	var certain, doubtful []string
	for i := range p.snapshot.Machines {
		for _, r := range p.rowsOf(&p.snapshot.Machines[i]) {
			s := p.subjectOf(r)
			switch alarm := s.standing.Alarm(); {
			case alarm == "":
			case s.standing.Stale:
				doubtful = append(doubtful, s.name()+": "+alarm)
			default:
				certain = append(certain, s.name()+": "+alarm)
			}
		}
	}
	style, alarms := canvas.Bad, slices.Concat(certain, doubtful)
	if len(certain) == 0 {
		style = canvas.Warn
	}
	if len(alarms) == 0 {
		return nil
	}
	return canvas.Line{style.Bold(format.Count(len(alarms), "project") + " to check: "), style.Text(strings.Join(alarms, "; "))}
}

package workbench

import (
	"slices"
	"strconv"
	"time"

	"alicectl/origin/fleet"
	"alicectl/origin/tunnel"
	"alicectl/origin/workbench/canvas"
)

const shownEvents = 12

// connection is what the pages read about the tunnel and the latest task. Only the ui changes it.
type connection struct {
	tunnel.State
	// snapshot is the fleet, which alone can show that another project has the same account.
	snapshot fleet.Snapshot
	// lastTask is nil until a task has been run.
	lastTask *taskDialog
}

// runningTask is the task under way, or nil.
func (c *connection) runningTask() *taskDialog {
	if d := c.lastTask; d != nil && d.ended.IsZero() {
		return d
	}
	return nil
}

// subject is the connected project. There must be one.
func (c *connection) subject() subject {
	facts := c.Attachment.Facts()
	return c.withStanding(subject{target: c.Attachment.Target, machineState: facts.MachineState, connected: true}, facts)
}

// withStanding completes a subject from its facts, and from any operation that is under way on it.
func (c *connection) withStanding(s subject, facts fleet.Facts) subject {
	if c.Work != nil && sameHome(c.Work.Target, s.target) {
		facts.UnderWay = c.Work.State
	}
	if s.connected {
		facts.Clash = c.snapshot.ClashOf(s.target)
	}
	s.status, s.advice = facts.Project.Status, facts.Project.Advice
	s.standing = fleet.StandingOf(facts, time.Now())
	return s
}

func (c *connection) badge() canvas.Span {
	state := c.subject().badge()
	state.Bold = true
	return state
}

func (c *connection) componentLines(detailed bool) (lines []canvas.Line) {
	for _, component := range c.subject().standing.Components {
		line := canvas.Line{canvas.Muted.Text(component.Name).Fit(labelWidth), badge(component.Tone, component.Word).Fit(14)}
		if detailed && component.PID != 0 {
			line = append(line, canvas.Muted.Text("pid "+strconv.Itoa(component.PID)+" "))
		}
		if detailed {
			line = append(line, canvas.Muted.Text(component.Detail))
		}
		lines = append(lines, line)
	}
	return lines
}

func (c *connection) drawEvents(area canvas.Area) {
	area.Box("Connection events", false).Lines(c.eventLines())
}

// eventLines is newest first.
func (c *connection) eventLines() (lines []canvas.Line) {
	for _, event := range slices.Backward(last(c.Events, shownEvents)) {
		style := canvas.Plain
		if event.Kind == tunnel.EventLost || event.Kind == tunnel.EventEnded {
			style = canvas.Warn
		}
		prefix := event.At.Format(time.TimeOnly) + "  " + event.Target.Name() + "  "
		lines = append(lines, canvas.Line{canvas.Muted.Text(prefix), style.Text(event.Text)})
	}
	if len(lines) == 0 {
		return []canvas.Line{{canvas.Muted.Text("Nothing has been connected yet.")}}
	}
	return lines
}

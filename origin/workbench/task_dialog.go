package workbench

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/fleet"
	"alicectl/origin/transfer"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// taskDialog, which is labelled the Flight Recorder, shows a task stage by stage, and then its failure if it fails.
type taskDialog struct {
	baseView
	task
	animated       bool
	formatCommands fleet.CommandFormatter
	cancel         func()

	began, ended time.Time
	cancelled    bool
	stages       []stage
	progress     *api.Progress
	output       string
	notices      []string
	important    []string
	failure      *fault.Error
	scroll       widget.Scroll
}

// stage is one step of a task. It lasts until the next begins, or the task ends.
type stage struct {
	text  string
	began time.Time
}

func (d *taskDialog) outlivesWorkbench() bool { return len(d.changes) > 0 && d.onEsc == cannotCancel }

func (d *taskDialog) record(event api.Event, at time.Time) {
	switch {
	case !d.ended.IsZero():
	case event.Transfer != nil && event.Transfer.Progress != nil:
		d.progress = event.Transfer.Progress
	case event.Kind == api.EventStage:
		d.stages = last(append(d.stages, stage{event.Text, at}), keptStages)
	case event.Kind == api.EventNotice:
		d.recordNotice(event)
	case event.Kind == api.EventOutput:
		d.output = event.Text
	}
}

// recordNotice keeps the latest notices. Important ones are kept apart, so that no others can push them out.
func (d *taskDialog) recordNotice(event api.Event) {
	if event.Important {
		d.important = last(append(d.important, join("; ", event.Text, event.Hint)), keptNotices)
	} else {
		d.notices = last(append(d.notices, event.Text), keptNotices)
	}
}

func (d *taskDialog) allNotices() []string { return slices.Concat(d.important, d.notices) }

func (d *taskDialog) buttons() []binding {
	switch {
	case d.failure != nil:
		return d.onFailure
	case d.onEsc == abandon:
		return []binding{closeThen("Esc", "give up", d.cancel)}
	case d.onEsc == interrupt:
		return []binding{bind("Esc", "interrupt", "", d.cancel)}
	default:
		return nil
	}
}

func (d *taskDialog) bindings() []binding {
	return slices.Concat(d.buttons(), []binding{moveBinding(d.scroll.Move)})
}

func (d *taskDialog) wasInterrupted() bool {
	return d.cancelled && d.failure != nil && d.failure.Code == fault.CodeCancelled
}

func (d *taskDialog) headline() canvas.Span {
	switch {
	case d.wasInterrupted():
		return canvas.Warn.Bold(d.title + " was interrupted")
	case d.failure != nil:
		return canvas.Bad.Bold(d.title + " failed")
	case d.cancelled && d.ended.IsZero():
		return canvas.Plain.Bold("Interrupting")
	default:
		return canvas.Plain.Bold(d.title)
	}
}

func (d *taskDialog) draw(area canvas.Area) {
	text, below := dialogText(area, wideDialogWidth), dialogText(area, wideDialogWidth)
	if d.failure != nil {
		text.add(d.headline())
	} else {
		text.lines = []canvas.Line{{d.headline().Fit(text.width - 8), canvas.Muted.Text(preciseDuration(time.Since(d.began)))}}
	}
	below.styledField("Warning", canvas.Warn.Bold(strings.Join(d.important, "\n"))) // before a failure, whose log may be long
	switch {
	case d.wasInterrupted():
		below.field("Hint", d.failure.Hint)
	case d.failure != nil:
		below.failure(d.failure, d.target, d.formatCommands)
	case d.progress != nil:
		below.lines = append(below.lines, progressBar(d.progress.Bytes, d.progress.TotalBytes, below.width))
		below.add(canvas.Plain.Text(transfer.Progress(*d.progress)))
	}
	below.styledField("Output", canvas.Muted.Text(d.output))
	below.styledField("Note", canvas.Warn.Text(strings.Join(d.notices, "\n")))
	if d.failure == nil {
		below.add(canvas.Muted.Text(d.note))
	}
	text.blank()
	if len(d.stages) > 0 { // the oldest give way to what stands below them
		room := area.H - 5 - len(text.lines) - len(below.lines)
		text.lines = append(text.lines, last(d.stageLines(text.width), max(2, room))...)
		text.blank()
	}
	text.lines = append(text.lines, below.lines...)
	for len(text.lines) < 8 { // so that the box does not jump with each of the first stages
		text.blank()
	}
	drawTextDialog(area, cmp.Or(d.heading, "Flight Recorder"), text, &d.scroll, d.buttons())
}

func (d *taskDialog) stageLines(width int) (lines []canvas.Line) {
	for i, stage := range d.stages {
		mark, ended := canvas.Good.Text("✓ "), cmp.Or(d.ended, time.Now())
		switch {
		case i+1 < len(d.stages):
			ended = d.stages[i+1].began
		case d.failure != nil:
			mark = canvas.Bad.Text("× ")
		case d.ended.IsZero() && d.animated:
			spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
			mark = canvas.Accent.Text(string(spinner[int(time.Since(d.began)/redrawDelay)%len(spinner)]) + " ")
		case d.ended.IsZero():
			mark = canvas.Accent.Text("› ")
		}
		took := canvas.Muted.Text(preciseDuration(ended.Sub(stage.began)))
		lines = append(lines, canvas.Line{mark, canvas.Plain.Text(stage.text).Fit(width - 10), took})
	}
	return lines
}

// progressBar clamps its numbers, since they come from an agent.
func progressBar(done, total int64, width int) canvas.Line {
	filled := 0
	if total > 0 {
		filled = int(float64(width) * float64(max(0, min(done, total))) / float64(total))
	}
	return canvas.Line{canvas.Accent.Text(strings.Repeat("█", filled)), canvas.Faint.Text(strings.Repeat("░", width-filled))}
}

package workbench

import (
	"slices"

	"alicectl/agent/api"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// noticesDialog is the result of a task that had an important notice. It stays until the user closes it.
type noticesDialog struct {
	baseView
	title, outcome string
	notices        []string
	scroll         widget.Scroll
}

func (d *noticesDialog) bindings() []binding {
	return []binding{closeOn("Esc Enter", "close"), moveBinding(d.scroll.Move)}
}

func (d *noticesDialog) draw(area canvas.Area) {
	text := dialogText(area, wideDialogWidth)
	text.add(canvas.Plain.Bold(d.outcome))
	for _, notice := range d.notices {
		text.blank()
		text.add(canvas.Warn.Text(notice))
	}
	drawTextDialog(area, d.title, text, &d.scroll, d.bindings()[:1])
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

package workbench

import (
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// option is one answer of a choiceDialog.
type option struct {
	line   canvas.Line
	chosen func()
}

// choiceDialog asks for one of its options, of which it has at least one.
type choiceDialog struct {
	inert
	*bench
	title, question string
	options         []option
	list            widget.List
}

func (d *choiceDialog) bindings() []binding {
	return []binding{
		bind("Enter", "choose", "", func() { d.close(d); d.options[d.list.Index].chosen() }),
		moves(func(key string) { d.list.Move(key, len(d.options)) }).ranked(inFooter),
		bind("Esc", "cancel", "", func() { d.close(d) }),
		bind("q", "detach", "", d.dismiss).ranked(inDock),
	}
}

func (d *choiceDialog) draw(area canvas.Area) {
	text := sheet{width: min(area.W-4, dialogWidth)}
	text.say(canvas.Muted.Say(d.question))
	text.gap()
	above, below := area.Dialog(d.title, text.width, len(text.lines)+len(d.options)).Top(len(text.lines))
	above.Lines(text.lines)
	d.list.Draw(below, widget.Rows{Count: len(d.options), Line: func(i int) canvas.Line { return d.options[i].line }, Click: d.clicker(&d.list)})
}

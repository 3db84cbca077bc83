package workbench

import (
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

const dialogWidth = 68

func (b *ui) drawButtons(row canvas.Area, choices []binding) {
	x := 0
	for _, k := range choices {
		label := canvas.Line{canvas.Accent.Stress(" " + k.keyText()), canvas.Plain.Say("  " + k.label + " ")}
		button := row.Part(x, 0, label.Width(), 1).Fill(canvas.Selected)
		button.Put(0, 0, label...)
		button.OnClick(func() { b.press(k.keys[0]) })
		x += button.W + 2
	}
}

// confirmDialog takes only y for yes, so that an Enter too many changes nothing.
type confirmDialog struct {
	baseView
	*ui
	title, verb string
	describe    func(*sheet)
	agreed      func()
}

func (d *confirmDialog) bindings() []binding {
	return []binding{
		bind("y", d.verb, "", func() { d.close(d); d.agreed() }),
		bind("n Esc Enter", "cancel", "", func() { d.close(d) }),
		d.detach(),
	}
}

func (d *confirmDialog) draw(area canvas.Area) {
	text := sheet{width: min(area.W-4, dialogWidth)}
	d.describe(&text)
	inside := area.Dialog(d.title, text.width, len(text.lines)+2)
	inside.Lines(text.lines)
	d.drawButtons(inside.Row(inside.H-1), d.bindings()[:2])
}

// option is one answer of a choiceDialog.
type option struct {
	line   canvas.Line
	chosen func()
}

// choiceDialog asks for one of its options, of which it has at least one.
type choiceDialog struct {
	baseView
	*ui
	title, question string
	options         []option
	list            widget.List
}

func (d *choiceDialog) bindings() []binding {
	return []binding{
		bind("Enter", "choose", "", func() { d.close(d); d.options[d.list.Index].chosen() }),
		moves(func(key string) { d.list.Move(key, len(d.options)) }).ranked(inFooter),
		bind("Esc", "cancel", "", func() { d.close(d) }),
		d.detach(),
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

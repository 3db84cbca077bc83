package workbench

import (
	"slices"
	"strings"

	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

const dialogWidth, wideDialogWidth = 68, 96

func drawButtons(row canvas.Area, buttons ...binding) {
	x := 0
	for _, b := range buttons {
		label := canvas.Line{canvas.Accent.Bold(" " + b.keyText()), canvas.Plain.Text("  " + b.label + " ")}
		button := row.Part(x, 0, label.Width(), 1).Fill(canvas.Selected)
		button.Put(0, 0, label...)
		button.OnClickPress(b.keys[0])
		x += button.W + 2
	}
}

// dialogText is an empty block for a dialog in area, of at most that width.
func dialogText(area canvas.Area, width int) *textBlock {
	return &textBlock{width: min(area.W-4, width)}
}

// drawTextDialog draws text that scrolls, above buttons that do not.
func drawTextDialog(area canvas.Area, title string, text *textBlock, scroll *widget.Scroll, buttons []binding) {
	inside := area.Dialog(title, text.width, len(text.lines)+2)
	scroll.Draw(inside.Part(0, 0, inside.W, inside.H-2), text.lines)
	drawButtons(inside.Row(inside.H-1), buttons...)
}

// confirmDialog takes only y for yes, so that one Enter too many changes nothing.
type confirmDialog struct {
	baseView
	title, verb string
	describe    func(*textBlock)
	confirmed   func()
	scroll      widget.Scroll
}

func (d *confirmDialog) bindings() []binding {
	return []binding{closeThen("y", d.verb, d.confirmed), closeOn("n Esc Enter", "cancel"), moveBinding(d.scroll.Move)}
}

func (d *confirmDialog) draw(area canvas.Area) {
	text := dialogText(area, dialogWidth)
	d.describe(text)
	drawTextDialog(area, d.title, text, &d.scroll, d.bindings()[:2])
}

// option is one answer of a choiceDialog.
type option struct {
	line   canvas.Line
	chosen func()
}

// choiceDialog asks for one of its options, of which it has at least one.
type choiceDialog struct {
	baseView
	title, question string
	options         []option
	list            widget.List
}

func (d *choiceDialog) bindings() []binding {
	return []binding{
		closeThen("Enter", "choose", d.options[d.list.Index].chosen),
		moveBinding(func(key string) { d.list.Move(key, len(d.options)) }).placed(inFooter),
		closeOn("Esc", "cancel"),
	}
}

func (d *choiceDialog) draw(area canvas.Area) {
	text := dialogText(area, dialogWidth)
	text.add(canvas.Muted.Text(d.question))
	text.blank()
	above, below := area.Dialog(d.title, text.width, len(text.lines)+len(d.options)).Top(len(text.lines))
	above.Lines(text.lines)
	d.list.Draw(below, widget.Rows{Count: len(d.options), Line: func(i int) canvas.Line { return d.options[i].line }})
}

// typedDialog is a confirmDialog for which y is not enough: its answer must be typed.
type typedDialog struct {
	title, verb, answer string
	describe            func(*textBlock)
	confirmed           func()
	field               widget.Input
	scroll              widget.Scroll
}

func (d *typedDialog) input() *widget.Input { return &d.field }

func (d *typedDialog) typed() string { return strings.TrimSpace(d.field.Text()) }

func (d *typedDialog) bindings() []binding {
	return []binding{
		closeThen("Enter", d.verb, d.confirmed).disabledIf(d.typed() != d.answer, "type "+d.answer+" first"),
		closeOn("Esc", "cancel"),
		moveBinding(d.scroll.Move),
	}
}

func (d *typedDialog) draw(area canvas.Area) {
	text := dialogText(area, wideDialogWidth)
	d.describe(text)
	inside := area.Dialog(d.title, text.width, len(text.lines)+3)
	d.scroll.Draw(inside.Part(0, 0, inside.W, inside.H-3), text.lines)
	inside.Put(0, inside.H-2, canvas.Plain.Text("To "+d.verb+" it, type: "), canvas.Accent.Bold(d.answer))
	d.field.Draw(inside.Row(inside.H-1).Fill(canvas.Selected), true)
}

// reportDialog shows a result until it is closed.
type reportDialog struct {
	baseView
	title    string
	describe func(*textBlock)
	// buttons come after the one that closes it.
	buttons []binding
	scroll  widget.Scroll
}

func (d *reportDialog) bindings() []binding {
	return slices.Concat([]binding{closeOn("Esc Enter", "close")}, d.buttons, []binding{moveBinding(d.scroll.Move)})
}

func (d *reportDialog) draw(area canvas.Area) {
	text := dialogText(area, wideDialogWidth)
	d.describe(text)
	drawTextDialog(area, d.title, text, &d.scroll, d.bindings()[:1+len(d.buttons)])
}

// showOutcome shows a task's result with its notices, until the user closes it.
func (u *ui) showOutcome(title, outcome string, notices []string) {
	u.openDialog(&reportDialog{title: title, describe: func(text *textBlock) {
		text.add(canvas.Plain.Bold(outcome))
		for _, notice := range notices {
			text.blank()
			text.add(canvas.Warn.Text(notice))
		}
	}})
}

package workbench

import (
	"slices"
	"strings"

	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// shownSuggestions is how many suggestions a form shows at once.
const shownSuggestions = 4

// formField is one labelled input of a form.
type formField struct {
	widget.Input
	label       string
	required    bool
	suggestions []string
	// typed is the text before a suggestion replaced it, and picked is that suggestion.
	typed, picked string
}

func newField(label, placeholder string) *formField {
	return &formField{label: label, Input: widget.Input{Placeholder: placeholder}}
}

func (f *formField) trimmed() string { return strings.TrimSpace(f.Text()) }

// matches are the suggestions that contain what was typed.
func (f *formField) matches() []string {
	if f.Text() != f.picked || f.picked == "" {
		f.typed, f.picked = f.Text(), ""
	}
	return slices.DeleteFunc(slices.Clone(f.suggestions), func(s string) bool { return !containsFold(s, f.typed) })
}

func (f *formField) pick(suggestion string) {
	f.picked = suggestion
	f.Set(suggestion)
}

// form asks for a few values. Enter goes to the next field, and submits from the last.
type form struct {
	title, intro, verb string
	fields             []*formField
	focused            int
	submit             func()
}

func (f *form) input() *widget.Input { return &f.fields[f.focused].Input }

// reopen shows the form again with what was typed, so that a mistake can be corrected.
func (f *form) reopen(h host) {
	f.focused = 0
	h.openDialog(f)
}

func (f *form) step(by int) { f.focused = (f.focused + by + len(f.fields)) % len(f.fields) }

// arrow moves among the field's suggestions, or among the fields if it has none.
func (f *form) arrow(by int) {
	field := f.fields[f.focused]
	if matches := field.matches(); len(matches) > 0 {
		field.pick(matches[max(0, min(slices.Index(matches, field.picked)+by, len(matches)-1))])
	} else {
		f.step(by)
	}
}

func (f *form) bindings() []binding {
	enter := bind("Enter", "go on", "", func() { f.step(1) })
	if f.focused == len(f.fields)-1 {
		enter = closeThen("Enter", f.verb, f.submit)
	}
	for _, field := range f.fields[:f.focused+1] {
		enter = enter.disabledIf(field.required && field.Text() == "", field.label+" is empty")
	}
	down := bind("Down", "suggestion", "", func() { f.arrow(1) })
	down.keysLabel = "↓"
	if len(f.fields[f.focused].matches()) == 0 {
		down.placement = inHelpOnly
	}
	return []binding{
		enter,
		down,
		bind("Up", "", "", func() { f.arrow(-1) }).placed(inHelpOnly),
		bind("Tab", "next field", "", func() { f.step(1) }).disabledIf(len(f.fields) == 1, "there is only one"),
		bind("Shift+Tab", "", "", func() { f.step(-1) }).placed(inHelpOnly),
		closeOn("Esc", "cancel"),
	}
}

func (f *form) draw(area canvas.Area) {
	text := dialogText(area, dialogWidth)
	text.add(canvas.Muted.Text(f.intro))
	room := min(shownSuggestions, len(f.fields[0].suggestions))
	step := 2
	if len(text.lines)+step*len(f.fields)+room+2 > area.H {
		step = 1 // there is no room for a blank line between the fields
	}
	inside := area.Dialog(f.title, text.width, len(text.lines)+step*len(f.fields)+room+1)
	inside.Lines(text.lines)
	y := len(text.lines) + 1
	for i, field := range f.fields {
		left, box := inside.Row(y).Left(labelWidth)
		label := canvas.Muted.Text(field.label)
		if i == f.focused {
			label = canvas.Accent.Bold(field.label)
			box = box.Fill(canvas.Selected)
		}
		left.Put(0, 0, label)
		field.Draw(box, i == f.focused)
		box.OnClick(func() { f.focused = i })
		matches := field.matches()
		matches = matches[max(0, slices.Index(matches, field.picked)+1-room):]
		for _, match := range matches[:min(room, len(matches))] {
			y++
			row := inside.Part(labelWidth, y, inside.W, 1)
			if match == field.picked {
				row.Put(0, 0, canvas.Accent.Text("›"))
			}
			row.Put(2, 0, canvas.Muted.Text(match))
			row.OnClick(func() {
				f.focused = i
				field.pick(match)
			})
		}
		y += step
	}
}

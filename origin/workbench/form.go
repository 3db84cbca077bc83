package workbench

import (
	"slices"

	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// shownSuggestions is how many a form offers at once.
const shownSuggestions = 4

// entry is one field of a form.
type entry struct {
	widget.Input
	label    string
	required bool
	// suggestions are offered as far as they hold what was typed.
	suggestions []string
	typed       string
	picked      string
}

func newEntry(label, placeholder string) *entry {
	return &entry{label: label, Input: widget.Input{Placeholder: placeholder}}
}

func (e *entry) offers() []string {
	if e.Text() != e.picked || e.picked == "" {
		e.typed, e.picked = e.Text(), ""
	}
	return slices.DeleteFunc(slices.Clone(e.suggestions), func(s string) bool { return !contains(s, e.typed) })
}

func (e *entry) pick(suggestion string) {
	e.picked = suggestion
	e.Set(suggestion)
}

// form asks for a few values. Enter goes to the next, and from the last submits.
type form struct {
	*ui
	title, intro, verb string
	entries            []*entry
	at                 int
	submit             func()
}

func (f *form) field() *widget.Input { return &f.entries[f.at].Input }

func (f *form) bindings() []binding {
	last, label := len(f.entries)-1, "go on"
	if f.at == last {
		label = f.verb
	}
	step := func(by int) { f.at = (f.at + by + len(f.entries)) % len(f.entries) }
	arrow := func(by int) {
		e := f.entries[f.at]
		if offers := e.offers(); len(offers) > 0 {
			e.pick(offers[max(0, min(slices.Index(offers, e.picked)+by, len(offers)-1))])
		} else {
			step(by)
		}
	}
	missing := ""
	for _, e := range f.entries[:f.at+1] {
		if e.required && e.Text() == "" {
			missing = e.label + " is empty"
		}
	}
	down := bind("Down", "suggestion", "", func() { arrow(1) })
	if down.shown = "↓"; len(f.entries[f.at].offers()) == 0 {
		down.rank = inHelpOnly
	}
	return []binding{
		bind("Enter", label, "", func() {
			if f.at < last {
				f.at++
				return
			}
			f.close(f)
			f.submit()
		}).unless(missing),
		down,
		bind("Up", "", "", func() { arrow(-1) }).ranked(inHelpOnly),
		bind("Tab", "next field", "", func() { step(1) }).unless(when(last == 0, "there is only one")),
		bind("Shift+Tab", "", "", func() { step(-1) }).ranked(inHelpOnly),
		bind("Esc", "cancel", "", func() { f.close(f) }),
	}
}

func (f *form) draw(area canvas.Area) {
	text := sheet{width: min(area.W-4, dialogWidth)}
	text.say(canvas.Muted.Say(f.intro))
	room := min(shownSuggestions, len(f.entries[0].suggestions))
	inside := area.Dialog(f.title, text.width, len(text.lines)+2*len(f.entries)+room+1)
	inside.Lines(text.lines)
	y := len(text.lines) + 1
	for i, e := range f.entries {
		label, box := inside.Row(y).Left(labelWidth)
		if label.Put(0, 0, canvas.Muted.Say(e.label)); i == f.at {
			label.Put(0, 0, canvas.Accent.Stress(e.label))
			box = box.Fill(canvas.Selected)
		}
		e.Draw(box, i == f.at)
		box.OnClick(func() { f.at = i })
		offers := e.offers()
		offers = offers[max(0, slices.Index(offers, e.picked)+1-room):]
		for _, offer := range offers[:min(room, len(offers))] {
			y++
			row := inside.Part(labelWidth, y, inside.W, 1)
			row.Put(0, 0, canvas.Accent.Say(when(offer == e.picked, "›")).Fit(2), canvas.Muted.Say(offer))
			row.OnClick(func() { f.at = i; e.pick(offer) })
		}
		y += 2
	}
}

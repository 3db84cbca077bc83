package workbench

import (
	"slices"
	"strings"

	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// dock finds a command by its words.
type dock struct {
	*ui
	query widget.Input
	// asked is the query that the highlight belongs to.
	asked string
	list  widget.List
}

func (b *ui) openDock() {
	b.push(&dock{ui: b, query: widget.Input{Placeholder: "type to find a command"}})
}

func (d *dock) field() *widget.Input { return &d.query }

// matches puts first what begins with the query, so that "start" does not find "Restart" before "Start".
func (d *dock) matches() []binding {
	query := strings.ToLower(strings.TrimSpace(d.query.Text()))
	if query != d.asked {
		d.asked, d.list.Index = query, 0
	}
	found := slices.DeleteFunc(d.bindingsOn(d.page), func(k binding) bool {
		return k.rank == inHelpOnly || slices.ContainsFunc(strings.Fields(query), func(word string) bool { return !contains(k.help+" "+k.label, word) })
	})
	order := func(k binding) (order int) {
		if !strings.HasPrefix(strings.ToLower(k.help), query) {
			order += 2
		}
		if k.barred != "" {
			order++
		}
		return order
	}
	slices.SortStableFunc(found, func(a, b binding) int { return order(a) - order(b) })
	return found
}

func (d *dock) bindings() []binding {
	found := d.matches()
	return []binding{
		bind("Enter", "run", "", func() {
			chosen := found[min(d.list.Index, len(found)-1)]
			d.close(d)
			d.invoke(chosen, chosen.keys[0])
		}).unless(when(len(found) == 0, "no command matches")),
		moves(func(key string) { d.list.Move(key, len(found)) }).ranked(inFooter),
		bind("Ctrl+U", "clear", "", func() { d.query.Set("") }),
		bind("Esc", "close", "", func() { d.close(d) }),
	}
}

func (d *dock) draw(area canvas.Area) {
	found, rows := d.matches(), max(4, area.H/5)
	_, area = area.Top(area.H - rows - 3)
	prompt, below := area.Fill(canvas.Raised).Box("Commands", true, position(d.list.Index, len(found))).Top(1)
	d.query.Draw(prompt.Part(prompt.Put(0, 0, canvas.Accent.Stress("/ ")), 0, prompt.W, 1), true)
	d.list.Draw(below, widget.Rows{Count: len(found), Click: d.clicker(&d.list), Line: func(i int) canvas.Line {
		return slices.Concat(keyLines(found[i:i+1], 1<<16)...)
	}})
	if len(found) == 0 {
		below.Put(2, 0, canvas.Muted.Say("No command matches."))
	}
}

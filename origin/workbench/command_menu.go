package workbench

import (
	"slices"
	"strings"

	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// commandMenu finds one of the page's commands by its words.
type commandMenu struct {
	commands func() []binding
	invoke   func(command binding, key string)
	query    widget.Input
	// lastQuery is the query that the highlight belongs to.
	lastQuery string
	list      widget.List
}

func (u *ui) openCommandMenu() {
	u.openDialog(&commandMenu{
		commands: func() []binding { return u.bindingsOn(u.page) },
		invoke:   u.invoke,
		query:    widget.Input{Placeholder: "type to find a command"},
	})
}

func (m *commandMenu) input() *widget.Input { return &m.query }

// matches puts first what begins with the query, so that "start" does not find "Restart" before "Start".
func (m *commandMenu) matches() []binding {
	query := strings.ToLower(strings.TrimSpace(m.query.Text()))
	if query != m.lastQuery {
		m.lastQuery, m.list.Index = query, 0
	}
	found := slices.DeleteFunc(m.commands(), func(b binding) bool {
		lacks := func(word string) bool { return !containsFold(b.help+" "+b.label+" "+b.keyText(), word) }
		return b.placement == inHelpOnly || slices.ContainsFunc(strings.Fields(query), lacks)
	})
	order := func(b binding) (order int) {
		if !strings.HasPrefix(strings.ToLower(b.help), query) {
			order += 2
		}
		if b.disabled != "" {
			order++
		}
		return order
	}
	slices.SortStableFunc(found, func(a, b binding) int { return order(a) - order(b) })
	return found
}

func (m *commandMenu) bindings() []binding {
	found := m.matches()
	return []binding{
		closeThen("Enter", "run", func() {
			chosen := found[min(m.list.Index, len(found)-1)]
			m.invoke(chosen, chosen.keys[0])
		}).disabledIf(len(found) == 0, "no command matches"),
		moveBinding(func(key string) { m.list.Move(key, len(found)) }).placed(inFooter),
		bind("Ctrl+U", "clear", "", func() { m.query.Set("") }),
		closeOn("Esc", "close"),
	}
}

func (m *commandMenu) draw(area canvas.Area) {
	found := m.matches()
	_, area = area.Top(area.H - max(4, area.H*2/5) - 3)
	prompt, below := area.Fill(canvas.Raised).Box("Commands", true, position(m.list.Index, len(found))).Top(1)
	_, field := prompt.Left(prompt.Put(0, 0, canvas.Accent.Bold("/ ")))
	m.query.Draw(field, true)
	m.list.Draw(below, widget.Rows{Count: len(found), Line: func(i int) canvas.Line {
		return slices.Concat(keyLines(found[i:i+1], 1<<16)...)
	}})
	if len(found) == 0 {
		below.Put(2, 0, canvas.Muted.Text("No command matches."))
	}
}

package workbench

import (
	"slices"

	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// view is a page or a dialog.
type view interface {
	draw(area canvas.Area)
	bindings() []binding
	// input is where typing goes, or nil.
	input() *widget.Input
}

// page is a view with a tab.
type page interface {
	view
	title() string
	// enter is called each time that the page is shown.
	enter()
}

// baseView is for a view with nothing to type in, and nothing to do on being shown.
type baseView struct{}

func (baseView) input() *widget.Input { return nil }
func (baseView) enter()               {}

// host is what a view may ask of the workbench.
type host interface {
	showPage(p page)
	openDialog(dialog view)
	notify(style canvas.Style, text string)
	showError(err error)
	copyText(what string, lines ...string)
}

// backend is how a view reaches the origin without blocking the screen.
type backend struct {
	// origin is for reading, and runner for changes.
	origin         *origin.Origin
	runner         op.Runner
	workers        *workers
	formatCommands fleet.CommandFormatter
}

func (u *ui) backend() backend { return backend{u.Origin, u.Runner, u.workers, u.FormatCommands} }

// pages are the tabs, in order.
func (u *ui) pages() []page {
	switch p := u.project; {
	case u.recovery != nil:
		return []page{u.recovery, u.help}
	case p == nil:
		return []page{u.fleet, u.help}
	default:
		return []page{p.home, p.inbox, u.fleet, p.runtime, p.logs, p.doctor, p.history, u.help}
	}
}

func (u *ui) showPage(p page) {
	if p == u.help && u.page != p {
		u.help.from = u.page
	}
	u.page = p
	p.enter()
}

func (u *ui) turnPage(by int) {
	pages := u.pages()
	u.showPage(pages[(slices.Index(pages, u.page)+by+len(pages))%len(pages)])
}

func (u *ui) toggleHelp() {
	if u.page == u.help {
		u.showPage(u.help.from)
	} else {
		u.showPage(u.help)
	}
}

// focus is the view that receives the keys.
func (u *ui) focus() view {
	if len(u.dialogs) > 0 {
		return u.dialogs[len(u.dialogs)-1]
	}
	return u.page
}

func (u *ui) openDialog(dialog view) { u.dialogs = append(u.dialogs, dialog) }

func (u *ui) closeDialog(dialog view) {
	u.dialogs = slices.DeleteFunc(u.dialogs, func(v view) bool { return v == dialog })
}

// wide is the width from which panes stand side by side.
const wide = 120

// withInspector splits an area into a list and a pane that explains its highlighted row.
func withInspector(area canvas.Area, rows int) (list, inspector canvas.Area) {
	if area.W >= wide {
		return area.Left(area.W * 11 / 20)
	}
	return area.Top(area.H - max(rows, area.H*2/5))
}

// drawInputBar draws a labelled input in the first row, if it is in use, and returns the rest of the area.
func drawInputBar(area canvas.Area, label string, input *widget.Input, focused bool) canvas.Area {
	if !focused && input.Text() == "" {
		return area
	}
	bar, rest := area.Top(1)
	_, field := bar.Left(bar.Put(1, 0, canvas.Accent.Bold(label+" ")))
	input.Draw(field, focused)
	return rest
}

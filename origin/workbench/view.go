package workbench

import (
	"slices"

	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// view is a page or an overlay.
type view interface {
	draw(area canvas.Area)
	bindings() []binding
	// field is where typing goes, or nil.
	field() *widget.Input
}

// page is a view with a tab.
type page interface {
	view
	title() string
	// enter is called each time that the page is turned to.
	enter()
}

// baseView is for a view with nothing to type in, and nothing to do on being shown.
type baseView struct{}

func (baseView) field() *widget.Input { return nil }
func (baseView) enter()               {}

// pages are the tabs, in order.
func (b *ui) pages() []page {
	switch s := b.session; {
	case b.recovery != nil:
		return []page{b.recovery, b.help}
	case s == nil:
		return []page{b.fleet, b.help}
	default:
		return []page{s.home, s.inbox, b.fleet, s.runtime, s.lens, s.doctor, s.history, b.help}
	}
}

func (b *ui) show(p page) {
	if p == b.help && b.page != p {
		b.help.from = b.page
	}
	b.page = p
	p.enter()
}

func (b *ui) turn(by int) {
	pages := b.pages()
	b.show(pages[(slices.Index(pages, b.page)+by+len(pages))%len(pages)])
}

// focus is the view that has the keys.
func (b *ui) focus() view {
	if len(b.overlays) > 0 {
		return b.overlays[len(b.overlays)-1]
	}
	return b.page
}

func (b *ui) push(overlay view) { b.overlays = append(b.overlays, overlay) }

func (b *ui) close(overlay view) {
	b.overlays = slices.DeleteFunc(b.overlays, func(v view) bool { return v == overlay })
}

// clicker has a first click highlight a row, and a second press Enter.
func (b *ui) clicker(list *widget.List) func(int) {
	return func(index int) {
		if index == list.Index {
			b.press("Enter")
		}
		list.Index = index
	}
}

// wide is the width from which panes stand side by side.
const wide = 120

// withInspector splits an area into a list and what explains its highlighted row.
func withInspector(area canvas.Area, rows int) (list, inspector canvas.Area) {
	if area.W >= wide {
		return area.Left(area.W * 11 / 20)
	}
	return area.Top(area.H - max(rows, area.H*2/5))
}

// Package canvas is the only way by which text reaches the workbench's screen.
// It escapes all that it draws, keeps it inside its area, and owns the colours.
package canvas

import (
	"image"
	"slices"

	"github.com/gdamore/tcell/v2"
)

// cell has no text if the wide character to its left covers it.
type cell struct {
	text       string
	style      Style
	background Background
	bold       bool
}

// hotspot takes clicks. It has a function to call, or else a key to press.
type hotspot struct {
	image.Rectangle
	click func()
	key   string
}

// Frame holds what is drawn on the screen. It sends only what differs from the last, so an idle screen costs next to nothing.
type Frame struct {
	Palette Palette

	size                image.Point
	cells, shown        []cell
	cursor, shownCursor image.Point
	hotspots            []hotspot
}

// Begin starts a blank frame, and returns the whole of it.
func (f *Frame) Begin(width, height int) Area {
	if size := image.Pt(width, height); size != f.size {
		f.size, f.cells, f.shown = size, make([]cell, width*height), make([]cell, width*height)
	}
	f.hotspots, f.cursor = f.hotspots[:0], image.Pt(-1, -1)
	for i := range f.cells {
		f.cells[i] = cell{text: " "}
	}
	return Area{frame: f, W: width, H: height}
}

// Show puts the frame on the screen.
func (f *Frame) Show(screen tcell.Screen) {
	changed := f.cursor != f.shownCursor
	for i, c := range f.cells {
		if c == f.shown[i] {
			continue
		}
		changed = true
		f.shown[i] = c
		if c.text != "" {
			screen.Put(i%f.size.X, i/f.size.X, c.text, f.Palette.style(c.style, c.background, c.bold))
		}
	}
	if changed {
		f.shownCursor = f.cursor
		screen.ShowCursor(f.cursor.X, f.cursor.Y)
		screen.Show()
	}
}

// Invalidate makes the next Show send everything, as it must after the screen was resized.
func (f *Frame) Invalidate() { clear(f.shown) }

// Click handles a click on a cell. It returns the key that the click stands for, or "".
func (f *Frame) Click(x, y int) (key string) {
	for _, spot := range slices.Backward(f.hotspots) {
		if !image.Pt(x, y).In(spot.Rectangle) {
			continue
		}
		if spot.click != nil {
			spot.click()
		}
		return spot.key
	}
	return ""
}

// set blanks the other half of a wide character that it draws over.
func (f *Frame) set(x, y int, c cell) {
	row := f.cells[y*f.size.X : (y+1)*f.size.X]
	if row[x].text == "" && c.text != "" && x > 0 {
		row[x-1].text = " "
	}
	if x+1 < len(row) && row[x+1].text == "" {
		row[x+1].text = " "
	}
	row[x] = c
}

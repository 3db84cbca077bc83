package canvas

import "github.com/gdamore/tcell/v2"

// Ink is what a piece of text means. Only the palette knows its colour.
type Ink uint8

// The inks.
const (
	Plain Ink = iota
	Muted
	Accent
	Good
	Warn
	Bad
	// Rail is for borders, and for what lies behind a dialog. Nothing in it has to be read.
	Rail
	inks
)

// Surface is what text stands on.
type Surface uint8

// The surfaces.
const (
	Ground Surface = iota
	Bar
	Raised
	Selected
	surfaces
)

// Palette turns meanings into styles. The zero value uses no colour.
type Palette struct {
	Color bool
	// Painted gives Ground our own colour, and not the terminal's.
	Painted bool
}

func (i Ink) color() tcell.Color {
	return tcell.NewHexColor([inks]int32{
		Plain: 0xe3e8f0, Muted: 0xa3aec2, Accent: 0x7cc4ff, Good: 0x7fdca0, Warn: 0xf2cc6b, Bad: 0xff9a93, Rail: 0x3d485c,
	}[i])
}

func (s Surface) color() tcell.Color {
	return tcell.NewHexColor([surfaces]int32{Ground: 0x10141c, Bar: 0x1c2330, Raised: 0x1a212e, Selected: 0x2f3948}[s])
}

func (p Palette) style(ink Ink, surface Surface, bold bool) tcell.Style {
	style := tcell.StyleDefault.Bold(bold)
	switch {
	case !p.Color:
		return style.Reverse(surface == Selected).Dim(ink == Rail)
	case p.Painted || surface != Ground:
		return style.Foreground(ink.color()).Background(surface.color())
	default:
		// The terminal's background may be light, and only its own colours are known to suit it.
		return style.Dim(ink == Rail).Foreground([inks]tcell.Color{
			Accent: tcell.ColorTeal, Good: tcell.ColorGreen, Warn: tcell.ColorOlive, Bad: tcell.ColorMaroon,
		}[ink])
	}
}

package widget

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"alicectl/origin/workbench/canvas"
)

// maxInput bounds what a stray paste can put in a field, in characters.
const maxInput = 4096

// Input is one line that the user types.
type Input struct {
	Placeholder string
	// Secret shows nothing of the text, not even its length.
	Secret bool

	text   []rune
	cursor int
}

// Text is what has been typed.
func (in *Input) Text() string { return string(in.text) }

// Set replaces the text, and puts the cursor after it.
func (in *Input) Set(text string) {
	in.text = []rune(text)
	in.cursor = len(in.text)
}

// Edit applies the named key, and reports whether it is an editing key.
func (in *Input) Edit(key string) bool {
	switch key {
	case "Left":
		in.cursor = max(0, in.cursor-1)
	case "Right":
		in.cursor = min(len(in.text), in.cursor+1)
	case "Home", "Ctrl+A":
		in.cursor = 0
	case "End", "Ctrl+E":
		in.cursor = len(in.text)
	case "Backspace":
		in.remove(max(0, in.cursor-1), in.cursor)
	case "Delete":
		in.remove(in.cursor, min(len(in.text), in.cursor+1))
	case "Ctrl+U":
		in.Set("")
	case "Space":
		in.Insert(' ')
	default:
		r, size := utf8.DecodeRuneInString(key)
		if size != len(key) || key == "" {
			return false
		}
		in.Insert(r)
	}
	return true
}

// Insert types one character. A control character is dropped.
func (in *Input) Insert(r rune) {
	if !unicode.IsControl(r) && len(in.text) < maxInput {
		in.text = slices.Insert(in.text, in.cursor, r)
		in.cursor++
	}
}

func (in *Input) remove(from, to int) { in.text, in.cursor = slices.Delete(in.text, from, to), from }

// Draw shows the part of the text that is around the cursor.
func (in *Input) Draw(row canvas.Area, focused bool) {
	start, column := in.cursor, 0
	switch {
	case len(in.text) == 0:
		row.Put(0, 0, canvas.Muted.Text(in.Placeholder))
	case in.Secret:
		column = row.Put(0, 0, canvas.Plain.Text(strings.Repeat("•", 8)))
	default:
		for start > 0 && canvas.Width(string(in.text[start-1:in.cursor])) < row.W {
			start--
		}
		row.Put(0, 0, canvas.Plain.Text(string(in.text[start:])))
		column = canvas.Width(string(in.text[start:in.cursor]))
	}
	if focused {
		row.Cursor(column, 0)
	}
}

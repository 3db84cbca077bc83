package api

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// Timestamp is a time as OpenAlice writes it.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// Printable makes text safe to show as one line of a terminal. Control
// characters other than tab become \xNN, the characters that reorder or break
// a line become \uNNNN, and bytes that are not UTF-8 become U+FFFD.
func Printable(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		switch {
		case r == '\t' || (r >= ' ' && r <= '~'):
			out.WriteByte(byte(r))
		case unicode.IsControl(r):
			fmt.Fprintf(&out, `\x%02x`, r)
		case unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// ShellWord quotes a word if a shell would otherwise change it.
func ShellWord(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

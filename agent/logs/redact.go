package logs

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"alicectl/agent/api"
)

const (
	redacted = "[REDACTED]"
	cutMark  = "… [line cut]"

	// shownBytes is how much of a line is shown.
	shownBytes = 8 << 10
	// headBytes is how much is searched, so that a secret across the cut is still recognised.
	headBytes = shownBytes + 4<<10
	// tailBytes is how much of a long line's end is searched for what makes the next line secret.
	tailBytes = 4 << 10
)

// Redactor makes the lines of one log safe to show. It must see them in order.
// The zero value is ready to use.
type Redactor struct {
	// Secrets are masked as well as whatever looks like one.
	Secrets Secrets

	banner bannerState
	pem    pemState
}

// Line masks the secrets in the next line, cuts it if it is long, and escapes
// its control characters. A line ending is dropped.
func (r *Redactor) Line(line string) string {
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	if len(line) > headBytes+tailBytes {
		line = line[:headBytes] + line[len(line)-tailBytes:]
	}
	found := r.Secrets.find(line)
	found.scanLoneKey()
	r.banner.scan(&found)
	r.pem.scan(&found)
	return api.Printable(found.masked(shownBytes))
}

// find applies the rules that need no other line.
func (s Secrets) find(text string) findings {
	found := findings{text: text}
	found.scanWords()
	for _, one := range s.prints {
		one.scan(&found)
	}
	return found
}

// Mask hides the secrets in text that is to be stored, and so neither cuts nor escapes it.
func (s Secrets) Mask(text string) string {
	found := s.find(text)
	return found.masked(len(text))
}

// Redact is Secrets.Redact for text that belongs to no project.
func Redact(text string) string { return Secrets{}.Redact(text) }

// Redact makes one line, as Redactor.Line would, of text that stands alone.
func (s Secrets) Redact(text string) string {
	r := Redactor{Secrets: s}
	first, rest, _ := strings.Cut(text, "\n")
	if rest == "" {
		return r.Line(first)
	}
	var out strings.Builder
	out.WriteString(r.Line(first))
	for line := range strings.Lines(rest) {
		if out.Len() > shownBytes {
			return strings.TrimSuffix(out.String(), cutMark) + cutMark
		}
		out.WriteString(`\x0a`)
		out.WriteString(r.Line(line))
	}
	return out.String()
}

// findings are the parts of one line that must be masked. Every rule sees
// the original text, so that no rule can hide a secret from another.
type findings struct {
	text  string
	spans []span
	// valueEnd is where the last unquoted value ended.
	valueEnd int
}

type span struct{ start, end int }

func (s *findings) add(start, end int) {
	if start < end {
		s.spans = append(s.spans, span{start, end})
	}
}

// scanWords tries each run of letters and digits as a secret, or as what announces one.
func (s *findings) scanWords() {
	for start, end := nextWord(s.text, 0, isAlnum); start < end; start, end = nextWord(s.text, end, isAlnum) {
		s.scanAssignment(end)
		s.scanFlag(start)
		s.scanScheme(start, end)
		s.scanURL(end)
		s.scanShape(start, end)
		s.scanBybit(start, end)
	}
}

// masked is the line without its secrets, up to about that many of its bytes.
func (s *findings) masked(most int) string {
	limit, suffix := len(s.text), ""
	if limit > most {
		limit, suffix = most, cutMark
		for limit > most-utf8.UTFMax && !utf8.RuneStart(s.text[limit]) {
			limit--
		}
	}
	if len(s.spans) == 0 {
		return s.text[:limit] + suffix
	}
	slices.SortFunc(s.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for i, secret := range s.spans {
		if secret.start >= limit {
			break
		}
		if i == 0 || secret.start > done {
			out.WriteString(s.text[done:secret.start])
			out.WriteString(redacted)
		}
		done = max(done, secret.end)
	}
	out.WriteString(s.text[min(done, limit):limit])
	out.WriteString(suffix)
	return out.String()
}

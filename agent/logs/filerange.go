package logs

import (
	"iter"
	"strings"

	"alicectl/agent/api"
)

const (
	// fileBytes is how much of a file's end is shown.
	fileBytes = 256 << 10
	// reachBytes is how far back the start of a line is looked for.
	reachBytes = 256 << 10
	// contextBytes is how much is read before that, only to learn whether a
	// secret is under way. It is several times the largest key.
	contextBytes = 64 << 10

	// headlessLine stands for a line whose start is out of reach. Its end cannot
	// be shown instead, since only the start would tell whether that is secret.
	headlessLine = "[a line of over 256 KiB is not shown]"
)

// fileRange is a stretch of one file, with what is needed to understand it.
type fileRange struct {
	context string
	text    string
	start   int64 // the offset of text
	// headless says that text starts in the middle of a line.
	headless bool
}

// readRange reads from the start of the line that holds offset from, up to offset to.
func (f *logFile) readRange(from, to int64) (fileRange, error) {
	before, err := f.read(from-reachBytes, from)
	if err != nil {
		return fileRange{}, err
	}
	p := fileRange{start: from}
	if i := strings.LastIndexByte(before, '\n'); i >= 0 || from <= reachBytes {
		p.start -= int64(len(before) - (i + 1))
	} else {
		p.headless = true
	}
	if p.context, err = f.before(p.start, contextBytes); err != nil {
		return fileRange{}, err
	}
	p.text, err = f.read(p.start, to)
	return p, err
}

// before returns about n bytes that were written before offset, in older files if need be.
func (f *logFile) before(offset, n int64) (string, error) {
	text, err := f.read(offset-n, offset)
	if err != nil || offset >= n || f.older == nil {
		return text, err
	}
	older, err := f.older.before(f.older.Size(), n-offset)
	return strings.TrimSuffix(older, "\n") + "\n" + text, err
}

func (p fileRange) end() int64 { return p.start + int64(len(p.text)) }

// finished leaves out a last line that has no ending.
func (p fileRange) finished() fileRange {
	p.text = p.text[:strings.LastIndexByte(p.text, '\n')+1]
	return p
}

// line is a redacted line.
type line struct {
	class
	text string
	end  int64 // the offset of the next
}

func (l line) entry(file *logFile) api.LogEntry {
	return api.LogEntry{File: file.Name(), Text: l.text, Level: l.level, Component: l.component}
}

// lines yields the lines of the text. It is the only way from a file's bytes to a reader.
func (p fileRange) lines(secrets Secrets) iter.Seq[line] {
	return func(yield func(line) bool) {
		redactor := Redactor{Secrets: secrets}
		var previous class
		for raw := range strings.Lines(p.context) {
			previous = classify(redactor.Line(raw), previous)
		}
		end := p.start
		for raw := range strings.Lines(p.text) {
			text := redactor.Line(raw)
			if p.headless && end == p.start {
				text = headlessLine
			}
			end += int64(len(raw))
			previous = classify(text, previous)
			if !yield(line{class: previous, text: text, end: end}) {
				return
			}
		}
	}
}

func lastOf[T any](list []T, n int) []T { return list[len(list)-min(max(n, 0), len(list)):] }

package transport

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

const (
	maxExcerpt = 400
	maxHead    = 2 << 10
	maxTail    = 5 << 10
)

// Excerpt makes what a machine or a program printed fit in an error, on one printable line.
// Of a long text it keeps the line that states the cause, or else the first, and the end.
func Excerpt(text string) string {
	lines := strings.FieldsFunc(strings.TrimSpace(text), func(r rune) bool { return r == '\n' || r == '\r' })
	lines = slices.DeleteFunc(lines, isLocaleWarning)
	whole := []rune(api.Printable(strings.Join(lines, "; ")))
	if len(whole) <= maxExcerpt {
		return string(whole)
	}
	cause := []rune(api.Printable(cmp.Or(fault.FirstCause(lines), lines[0])))
	cause = cause[:min(len(cause), maxExcerpt/2)]
	const gap = " " + fault.Gap + " "
	return string(cause) + gap + string(whole[len(whole)-maxExcerpt+len(cause)+len(gap):])
}

// isLocaleWarning is true of what bash and perl say of a locale that the client has sent and the machine lacks.
// That is never the cause.
func isLocaleWarning(line string) bool {
	return containsAny(line, "warning: setlocale:", "perl: warning:", "are supported and installed on your system") ||
		strings.HasPrefix(line, "\tLC_") || strings.HasPrefix(line, "\tLANG")
}

// tail keeps the end of what is written to it, and the beginning, where a program that crashes says why.
type tail struct {
	mutex      sync.Mutex
	head, kept []byte
	total      int
}

func (t *tail) Write(data []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.total += len(data)
	t.head = append(t.head, data[:min(len(data), maxHead-len(t.head))]...)
	t.kept = append(t.kept, data...)
	t.kept = t.kept[max(0, len(t.kept)-maxTail):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if dropped := t.total - len(t.kept); dropped <= len(t.head) {
		return string(t.head[:dropped]) + string(t.kept)
	}
	return string(t.head) + "\n" + fault.Gap + "\n" + string(t.kept)
}

// mark is the present place in all that has been written.
func (t *tail) mark() int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.total
}

// since is what is kept of the text after a mark.
func (t *tail) since(mark int) string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.kept[max(0, len(t.kept)-(t.total-mark)):])
}

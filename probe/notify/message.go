package notify

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

const (
	// maxText is the most bytes of a message. It leaves room within the lowest limit of any service, Discord's 2,000 characters.
	maxText     = 1900
	maxTitle    = 240
	maxCommands = 600
	// lateAfter is the delay past which a message says when it happened.
	lateAfter = time.Minute
)

// Message is what a destination is told. Its fields may hold any text.
type Message struct {
	// ID is the same at every attempt.
	ID    string
	Title string
	Lines []string
	// Commands are for the reader to type. One that cannot be shown exactly is left out.
	Commands []string
	// Urgent asks a push service to interrupt the reader.
	Urgent bool
	// JSON is the whole body for FormatJSON.
	JSON []byte
}

// Text is the message as people read it: the title, and then the body.
func (m Message) Text() string {
	title, body := m.parts()
	return strings.TrimSuffix(title+"\n"+body, "\n")
}

// parts are the title, which is one line, and the rest. Both are inert, and together they fit every service.
func (m Message) parts() (title, body string) {
	title = cut(inert(m.Title), maxTitle)
	var commands []string
	room := maxCommands
	for _, command := range m.Commands {
		if line := "Try: " + command; inert(line) == line && len(line) < room {
			commands = append(commands, line)
			room -= len(line) + 1
		}
	}
	lines := make([]string, len(m.Lines))
	for i, line := range m.Lines {
		lines[i] = inert(line)
	}
	shorten(lines, maxText-len(title)-(maxCommands-room))
	return title, strings.Join(append(lines, commands...), "\n")
}

// shorten cuts the longest lines until all fit, so that one long line cannot push out the others.
func shorten(lines []string, room int) {
	sizeAt := func(longest int) (size int) {
		for _, line := range lines {
			size += min(len(line), longest) + 1
		}
		return size
	}
	longest := room
	for longest > 0 && sizeAt(longest) > room {
		longest--
	}
	for i, line := range lines {
		lines[i] = cut(line, longest)
	}
}

func cut(text string, most int) string {
	const mark = "…"
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:max(most-len(mark), 0)], "") + mark
}

// inert makes one line that no chat service reads as a mention, a link with a hidden target, or the end of a code block.
// It does so for every format, since a URL may lead to any program that imitates that format.
func inert(text string) string {
	const zeroWidthSpace = '\u200b'
	var out strings.Builder
	var previous rune
	for _, r := range api.Printable(text) {
		switch {
		case r == '<':
			out.WriteRune('‹')
		case r == '>':
			out.WriteRune('›')
		case r == '`':
			out.WriteRune('\'')
		case r == '(' && previous == ']':
			out.WriteString(" (")
		case r == '@' && (previous > unicode.MaxASCII || (!unicode.IsLetter(previous) && !unicode.IsDigit(previous))):
			out.WriteRune(r)
			out.WriteRune(zeroWidthSpace)
		default:
			out.WriteRune(r)
		}
		previous = r
	}
	return out.String()
}

// Lateness is the line that says when something happened, or nothing if that was just now.
func Lateness(happened, now time.Time) []string {
	if now.Sub(happened) < lateAfter {
		return nil
	}
	return []string{fmt.Sprintf("This happened %s ago, at %s.", Span(now.Sub(happened)), happened.UTC().Format("2006-01-02 15:04:05 UTC"))}
}

// Span is a length of time as people read it.
func Span(d time.Duration) string {
	switch {
	case d >= time.Hour:
		return fmt.Sprintf("%dh %dm", d/time.Hour, d%time.Hour/time.Minute)
	case d >= time.Minute:
		return fmt.Sprintf("%dm", d/time.Minute)
	default:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	}
}

// Commands spells actions out in full, so that each reaches the same project whatever the reader's Default is.
func Commands(actions []fault.Action, machine, project string) []string {
	commands := []string{}
	for _, action := range actions {
		words := []string{"alicectl"}
		if action.Scope != fault.ScopeNone {
			words = append(words, "--machine", machine)
		}
		if action.Scope == fault.ScopeProject {
			if project == "" {
				continue // it would act on some other project
			}
			words = append(words, "--project", project)
		}
		words = append(words, action.Args...)
		for i, word := range words {
			words[i] = api.ShellWord(word)
		}
		commands = append(commands, strings.Join(words, " "))
	}
	return commands
}

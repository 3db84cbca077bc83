package issue

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Patch gives new values to an Issue. What is "" or nil stays as it is.
type Patch struct {
	Title, Status, Priority, Assignee string
	Body                              *string
	// Revision, if given, is the one that the new values were made from. Update refuses any other.
	Revision string
}

// Edit applies a change to the content of an Issue's file. Every line that it
// need not touch stays byte for byte, which encoding the YAML again would not do.
func Edit(content []byte, patch Patch) ([]byte, error) {
	for _, field := range [][2]string{
		{"title", patch.Title}, {"status", patch.Status}, {"priority", patch.Priority}, {"assignee", patch.Assignee},
	} {
		if field[1] == "" {
			continue
		}
		doc, err := splitToEdit(content)
		if err != nil {
			return nil, err
		}
		line, err := fieldLine(field[0], field[1])
		if err != nil {
			return nil, err
		}
		content = doc.withField(field[0], line)
		// A line after YAML's own end mark, for one, would be written and never read.
		if doc, err = split(content); err != nil {
			return nil, err
		}
		if _, value := member(doc.front, field[0]); value == nil || value.Value != field[1] {
			return nil, fmt.Errorf("its front matter is unusual, and the %s can be changed only by hand", field[0])
		}
	}
	if patch.Body != nil {
		var err error
		if content, err = withBody(content, *patch.Body); err != nil {
			return nil, err
		}
	}
	_, err := Parse("", content)
	return content, err
}

func splitToEdit(content []byte) (document, error) {
	doc, err := split(content)
	switch {
	case err != nil:
		return doc, err
	case doc.front.Style == yaml.FlowStyle:
		return doc, errors.New("its front matter is in braces, and can be changed only by hand")
	// The YAML reader takes these for line ends, and its line numbers would not be the file's.
	case strings.ContainsAny(strings.ReplaceAll(strings.Join(doc.lines[:doc.fence], ""), "\r\n", ""), "\r\u0085\u2028\u2029"):
		return doc, errors.New("its front matter holds an unusual line break, and can be changed only by hand")
	}
	return doc, nil
}

func fieldLine(name, value string) (string, error) {
	if !utf8.ValidString(value) || strings.ContainsFunc(value, func(r rune) bool {
		return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp)
	}) {
		return "", fmt.Errorf("the %s must be one line of text", name)
	}
	if !isPlainText(value) {
		value = strconv.Quote(value) // Go's quotes are YAML's too and, unlike the library's, leave an emoji readable
	}
	return name + ": " + value, nil
}

// isPlainText reports whether a value is read as that very text without quotes. To ask yaml.Marshal would link its writer into the agent.
func isPlainText(value string) bool {
	front, err := parseFront([]string{"name: " + value})
	isVisible := !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsGraphic(r) })
	return isVisible && err == nil && front.Content[1].Tag == "!!str" && front.Content[1].Value == value
}

// ending is how the file ends its lines.
func (d document) ending() string {
	if strings.HasSuffix(d.lines[0], "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// withField puts line in place of a field, or after the last. For "" it removes the field.
func (d document) withField(name, line string) []byte {
	from, to := d.fence, d.fence
	if key, value := member(d.front, name); key != nil {
		from = key.Line - 1
		if next := slices.Index(d.front.Content, key) + 2; next < len(d.front.Content) {
			to = d.front.Content[next].Line - 1
		}
		for to > from+1 && d.isBlankOrComment(d.lines[to-1]) {
			to--
		}
		if comment := cmp.Or(value.LineComment, key.LineComment); comment != "" && line != "" {
			line += " " + strings.TrimSpace(comment)
		}
	}
	if line != "" {
		line = d.indent() + line + d.ending()
	}
	return []byte(strings.Join(slices.Concat(d.lines[:from], []string{line}, d.lines[to:]), ""))
}

func (d document) indent() string { return strings.Repeat(" ", d.front.Column-1) }

// isBlankOrComment reports whether a line is blank, or a comment that is no part of the value above it.
func (d document) isBlankOrComment(line string) bool {
	return strings.TrimSpace(line) == "" || strings.HasPrefix(strings.TrimPrefix(line, d.indent()), "#")
}

func withBody(content []byte, body string) ([]byte, error) {
	body = strings.TrimSpace(strings.ReplaceAll(body, "\r\n", "\n"))
	if slices.ContainsFunc(strings.Split(body, "\n"), isCommentsHeading) {
		return nil, errors.New(`the body cannot have a heading "## Comments": OpenAlice would hide all that follows it`)
	}
	doc, err := splitToEdit(content)
	if err == nil {
		doc, err = split(doc.withField("what", "")) // an older place for the body
	}
	if err != nil {
		return nil, err
	}
	text := "\n"
	if body != "" {
		text += "\n" + body + "\n"
	}
	if doc.comments < len(doc.lines) {
		text += "\n"
	}
	head := strings.TrimRight(strings.Join(doc.lines[:doc.fence+1], ""), "\r\n")
	return []byte(head + strings.ReplaceAll(text, "\n", doc.ending()) + strings.Join(doc.lines[doc.comments:], "")), nil
}

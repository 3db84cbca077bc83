package issue

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"alicectl/registry/file"
)

// document is an Issue's file as it was typed.
type document struct {
	// lines have their own endings, and joined are the file.
	lines []string
	// front counts lines as the file does, from 1.
	front *yaml.Node
	// fence is the index of the line that ends the front matter, and comments
	// that of an old "## Comments" heading, or len(lines).
	fence, comments int
}

func split(content []byte) (document, error) {
	if !utf8.Valid(content) {
		return document{}, errors.New("not UTF-8 text; save the file as UTF-8")
	}
	text := string(content)
	doc := document{lines: slices.AppendSeq(make([]string, 0, strings.Count(text, "\n")+1), strings.Lines(text))}
	if len(doc.lines) == 0 || !isFence(file.TrimBOM(doc.lines[0])) {
		return doc, errors.New("line 1: an Issue begins with --- on a line of its own, ended by LF or CRLF")
	}
	if doc.fence = 1 + slices.IndexFunc(doc.lines[1:], isFence); doc.fence == 0 {
		return doc, errors.New("the front matter is not ended by a line of ---")
	}
	doc.comments = len(doc.lines)
	if at := slices.IndexFunc(doc.lines[doc.fence:], isCommentsHeading); at >= 0 {
		doc.comments = doc.fence + at
	}

	var err error
	if doc.front, err = parseFront(doc.lines[1:doc.fence]); err != nil {
		return doc, doc.explain(err)
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(doc.front.Content, 2) {
		if seen[pair[0].Value] {
			return doc, fmt.Errorf("line %d: %s is given twice", pair[0].Line, pair[0].Value)
		}
		seen[pair[0].Value] = true
	}
	return doc, nil
}

// parseFront reads the lines between the fences.
func parseFront(lines []string) (*yaml.Node, error) {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte("\n"+strings.Join(lines, "")), &root); err != nil {
		return nil, fmt.Errorf("%s (in YAML, text that begins with @ or holds a colon needs quotes)",
			strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(root.Content) == 0 || root.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("line 2: the front matter must be lines of name: value")
	}
	return root.Content[0], nil
}

// explain names an invisible character, if one is the likely cause of a YAML error.
func (d document) explain(problem error) error {
	for i, line := range d.lines[:d.fence] {
		for _, r := range strings.TrimRight(line, "\r\n") {
			if r == '\u00A0' || (unicode.IsControl(r) && r != '\t') {
				return fmt.Errorf("line %d has the invisible character %U, and the front matter is not valid YAML", i+1, r)
			}
		}
	}
	return problem
}

func isFence(line string) bool { return strings.TrimSpace(line) == "---" }

func isCommentsHeading(line string) bool {
	return strings.Contains(line, "Comments") && slices.Equal(strings.Fields(line), []string{"##", "Comments"})
}

// text is the lines from one index up to another, or "" if there are none.
func (d document) text(from, to int) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.Join(d.lines[min(from, to):to], ""), "\r\n", "\n"))
}

// member is the key and value of that name in a mapping, or nils.
func member(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

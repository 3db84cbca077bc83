package issue

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// maxPlainKey is well inside YAML's own limit on a key.
const maxPlainKey = 64

// plainFront reads front matter that is only lines of name: text, nested once at
// most, and is nil for any other. Most is that plain, and the YAML library would
// take half the time of a large board to say the same.
func plainFront(lines []string) *yaml.Node {
	if len(lines) == 0 {
		return nil
	}
	nodes := make([]yaml.Node, 1+2*len(lines))
	front := &nodes[0]
	*front = yaml.Node{Kind: yaml.MappingNode, Column: 1}
	var inner *yaml.Node
	for i, line := range lines {
		line, nested := strings.CutPrefix(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), "  ")
		name, rest, found := strings.Cut(line, ":")
		if !found || name == "" || len(name) > maxPlainKey || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }) || nested && inner == nil {
			return nil
		}
		parent := inner
		if !nested {
			parent, inner = front, nil
		}
		key, value := &nodes[1+2*i], &nodes[2+2*i]
		*key = yaml.Node{Kind: yaml.ScalarNode, Value: name, Line: i + 2}
		switch text, isText := plainText(rest); {
		case isText:
			*value = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
		case rest == "" && !nested && i+1 < len(lines) && strings.HasPrefix(lines[i+1], "  "):
			*value, inner = yaml.Node{Kind: yaml.MappingNode}, value
		default:
			return nil
		}
		parent.Content = append(parent.Content, key, value)
	}
	return front
}

// plainText reads what follows a colon, if YAML can take it for nothing but that text.
func plainText(rest string) (text string, ok bool) {
	text, ok = strings.CutPrefix(rest, " ")
	if !ok || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return "", false
	}
	if quoted, isQuoted := strings.CutPrefix(text, `"`); isQuoted {
		text, ok = strings.CutSuffix(quoted, `"`)
		return text, ok && !strings.ContainsAny(text, `"\`)
	}
	first, _ := utf8.DecodeRuneInString(text)
	isWords := unicode.IsLetter(first) || unicode.IsDigit(first) && strings.Contains(text, " ")
	isKeyword := strings.EqualFold(text, "null") || strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
	return text, isWords && !isKeyword && !strings.ContainsAny(text, ":#") && !strings.HasSuffix(text, " ")
}

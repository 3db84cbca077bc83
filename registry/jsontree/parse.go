package jsontree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"alicectl/registry/file"
)

// MaxDepth bounds nesting, which costs stack to read and indentation to write back.
const MaxDepth = 64

// Parse reads a file that holds one JSON object, and refuses a name that appears twice. Every error names a line.
func Parse(data []byte) (*Node, error) {
	data = file.TrimBOM(data)
	// encoding/json would turn such a byte into U+FFFD, and so one path into another.
	if at := notUTF8At(data); at >= 0 {
		return nil, fmt.Errorf("line %d: the text is not UTF-8", lineAt(data, at))
	}
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("line %d: %w", SyntaxLine(data, err), err)
	}
	if at := tooDeepAt(data); at >= 0 {
		return nil, fmt.Errorf("line %d: values are nested over %d deep", lineAt(data, at), MaxDepth)
	}
	var b builder
	root := b.build(gjson.ParseBytes(data), 1)
	if len(b.repeated) > 0 {
		name := b.repeated[0]
		return nil, fmt.Errorf("line %d: the field %q appears twice", lineAt(data, name.Index), name.Str)
	}
	if !root.IsObject() {
		return nil, errors.New("line 1: the file must hold a JSON object")
	}
	return root, nil
}

// FromJSON reads a value that is known to be valid JSON. Of two members with one name it keeps the last, as JavaScript does.
func FromJSON(data []byte) *Node { return new(builder).build(gjson.ParseBytes(data), 1) }

// UnmarshalJSON is FromJSON for an object. It takes null for an empty one.
func (n *Node) UnmarshalJSON(data []byte) error {
	switch parsed := FromJSON(data); {
	case parsed.IsObject():
		*n = *parsed
	case parsed.raw == "null":
		*n = Node{}
	default:
		return errors.New("not a JSON object")
	}
	return nil
}

type builder struct {
	// repeated holds each name that an object has for the second time.
	repeated []gjson.Result
}

// build keeps arrays, and whatever is past MaxDepth, as source.
func (b *builder) build(value gjson.Result, depth int) *Node {
	if !value.IsObject() || depth > MaxDepth {
		return &Node{raw: value.Raw}
	}
	object := &Node{}
	indexes := map[string]int{}
	for name, member := range value.ForEach {
		if i, seen := indexes[name.Str]; seen {
			b.repeated = append(b.repeated, name)
			object.Members[i].Value = b.build(member, depth+1)
			continue
		}
		indexes[name.Str] = len(object.Members)
		object.Members = append(object.Members, Member{Name: name.Str, rawName: name.Raw, Value: b.build(member, depth+1)})
	}
	return object
}

// TooDeep reports whether JSON, valid or not, is nested past MaxDepth.
func TooDeep[Text string | []byte](text Text) bool { return tooDeepAt(text) >= 0 }

// tooDeepAt returns the offset at which the nesting passes MaxDepth, or -1.
func tooDeepAt[Text string | []byte](text Text) int {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case inString:
		case c == '[', c == '{':
			depth++
			if depth > MaxDepth {
				return i
			}
		case c == ']', c == '}':
			depth--
		}
	}
	return -1
}

// notUTF8At returns the offset of the first byte that is not UTF-8, or -1.
func notUTF8At(data []byte) int {
	for offset := 0; offset < len(data); {
		r, size := utf8.DecodeRune(data[offset:])
		if r == utf8.RuneError && size == 1 {
			return offset
		}
		offset += size
	}
	return -1
}

// SyntaxLine returns the line of data that a syntax error of encoding/json is about, or 0 for any other error.
func SyntaxLine(data []byte, err error) int {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return lineAt(data, int(max(syntax.Offset-1, 0)))
	}
	return 0
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

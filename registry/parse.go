package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

const (
	byteOrderMark = "\ufeff"
	// maxDepth bounds the indentation, and so the size, of a file written back.
	maxDepth = 64
)

// parseTree reads one JSON object. Every error names a line.
func parseTree(data []byte) (*node, error) {
	p := parser{data: bytes.TrimPrefix(data, []byte(byteOrderMark))}
	if err := p.checkSyntax(); err != nil {
		return nil, err
	}
	p.decoder = json.NewDecoder(bytes.NewReader(p.data))
	p.decoder.UseNumber()
	root, err := p.value(1)
	if err != nil {
		return nil, err
	}
	if !root.isObject() {
		return nil, p.errorAt(0, "the file must hold a JSON object")
	}
	return root, nil
}

type parser struct {
	data    []byte
	decoder *json.Decoder
}

func (p parser) errorAt(offset int64, format string, args ...any) error {
	line := 1 + bytes.Count(p.data[:offset], []byte("\n"))
	return fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))
}

// checkSyntax makes a pass of its own, because a Decoder's tokens neither
// place an error in the file nor mind what follows the value.
func (p parser) checkSyntax() error {
	// encoding/json would turn such a byte into U+FFFD, and so one path into another.
	for offset := 0; offset < len(p.data); {
		r, size := utf8.DecodeRune(p.data[offset:])
		if r == utf8.RuneError && size == 1 {
			return p.errorAt(int64(offset), "the text is not UTF-8")
		}
		offset += size
	}
	err := json.Unmarshal(p.data, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return p.errorAt(max(syntax.Offset-1, 0), "%v", syntax)
	}
	return err
}

func (p parser) value(depth int) (*node, error) {
	start := p.decoder.InputOffset()
	token, err := p.decoder.Token()
	if err != nil {
		return nil, err
	}
	n := &node{token: token}
	if _, opens := token.(json.Delim); opens {
		if err := p.contents(n, depth); err != nil {
			return nil, err
		}
	}
	if !n.isObject() {
		n.raw = bytes.TrimLeft(p.data[start:p.decoder.InputOffset()], " \t\r\n,:")
	}
	return n, nil
}

// contents reads up to and including the delimiter that closes n.
func (p parser) contents(n *node, depth int) error {
	if depth > maxDepth {
		return p.errorAt(p.decoder.InputOffset(), "values are nested over %d deep", maxDepth)
	}
	seen := map[string]bool{}
	for p.decoder.More() {
		first, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		if !n.isObject() {
			continue // an array is kept as source
		}
		name, _ := first.token.(string)
		if seen[name] {
			return p.errorAt(p.decoder.InputOffset(), "the field %q appears twice", name)
		}
		seen[name] = true
		value, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		n.members = append(n.members, member{name: name, rawName: first.raw, value: value})
	}
	_, err := p.decoder.Token()
	return err
}

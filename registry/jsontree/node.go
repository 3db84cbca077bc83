// Package jsontree edits JSON that other programs and people also write. Names match
// exactly, members keep their order, and numbers and strings keep their spelling,
// none of which holds when encoding/json fills a struct or a map.
package jsontree

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// Node is a JSON value. The zero Node is an empty object.
type Node struct {
	// Members are those of an object.
	Members []Member
	// raw is the source of anything but an object.
	raw string
}

// Member is one name and value of an object.
type Member struct {
	Name    string
	Value   *Node
	rawName string
}

// Null is JSON's null.
func Null() *Node { return &Node{raw: "null"} }

// String is a JSON string.
func String(text string) *Node { return &Node{raw: quote(text)} }

// Bool is true or false.
func Bool(value bool) *Node { return &Node{raw: strconv.FormatBool(value)} }

// Int is a whole number.
func Int[T int | int64](value T) *Node { return &Node{raw: strconv.FormatInt(int64(value), 10)} }

// Compact encodes value on one line. It leaves <, > and & as they are, since people edit commands in these files.
func Compact[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// Indent lays JSON out as OpenAlice does: two spaces, and a final newline.
func Indent(data []byte) ([]byte, error) {
	var out bytes.Buffer
	err := json.Indent(&out, data, "", "  ")
	return append(out.Bytes(), '\n'), err
}

func quote(text string) string {
	quoted, _ := Compact(text) // a string always encodes
	return string(quoted)
}

// IsObject reports whether n can have members.
func (n *Node) IsObject() bool { return n.raw == "" }

// Token is a string, bool, json.Number or nil, or the json.Delim that opens an array or object.
func (n *Node) Token() json.Token {
	decoder := json.NewDecoder(bytes.NewReader(n.JSON()))
	decoder.UseNumber()
	token, _ := decoder.Token() // a Node holds valid JSON
	return token
}

func (n *Node) index(name string) int {
	return slices.IndexFunc(n.Members, func(m Member) bool { return m.Name == name })
}

// Get returns the named member's value, or nil.
func (n *Node) Get(name string) *Node {
	if i := n.index(name); i >= 0 {
		return n.Members[i].Value
	}
	return nil
}

// Text returns the named member's value if that is a string, or "".
func (n *Node) Text(name string) string {
	if value := n.Get(name); value != nil {
		return gjson.Parse(value.raw).Str
	}
	return ""
}

// Set replaces a member where it stands, or adds it at the end.
func (n *Node) Set(name string, value *Node) {
	if i := n.index(name); i >= 0 {
		n.Members[i].Value = value
		return
	}
	n.Members = append(n.Members, Member{Name: name, rawName: quote(name), Value: value})
}

// SetText is Set for a string.
func (n *Node) SetText(name, text string) { n.Set(name, String(text)) }

// SetEncoded is Set for whatever encoding/json can encode.
func SetEncoded[T any](n *Node, name string, value T) error {
	data, err := Compact(value)
	if err == nil {
		n.Set(name, FromJSON(data))
	}
	return err
}

// Object returns the object at path, and makes what is missing on the way.
func (n *Node) Object(path ...string) *Node {
	for _, name := range path {
		if child := n.Get(name); child == nil || !child.IsObject() {
			n.Set(name, &Node{})
		}
		n = n.Get(name)
	}
	return n
}

// Remove deletes the member at path, and each object that this leaves empty.
func (n *Node) Remove(path ...string) (removed bool) {
	i := n.index(path[0])
	if i < 0 {
		return false
	}
	if len(path) > 1 {
		child := n.Members[i].Value
		if removed := child.Remove(path[1:]...); !removed || len(child.Members) > 0 {
			return removed
		}
	}
	n.Members = slices.Delete(n.Members, i, i+1)
	return true
}

// Rename gives a member another name, where it stands.
func (n *Node) Rename(from, to string) {
	if i := n.index(from); i >= 0 {
		n.Members[i].Name = to
		n.Members[i].rawName = quote(to)
	}
}

// FillFrom adds the members of other that n lacks, at every depth. The two then share those values.
func (n *Node) FillFrom(other *Node) {
	for _, m := range other.Members {
		switch existing := n.Get(m.Name); {
		case existing == nil:
			n.Members = append(n.Members, m)
		case existing.IsObject() && m.Value.IsObject():
			existing.FillFrom(m.Value)
		}
	}
}

// PutFirst moves the named members to the front. The rest keep their order.
func (n *Node) PutFirst(names ...string) {
	for _, name := range slices.Backward(names) {
		if i := n.index(name); i > 0 {
			moved := n.Members[i]
			n.Members = slices.Insert(slices.Delete(n.Members, i, i+1), 0, moved)
		}
	}
}

// Clone returns a copy that shares nothing with n.
func (n *Node) Clone() *Node { return FromJSON(n.JSON()) }

// JSON encodes the tree, with no layout of its own.
func (n *Node) JSON() json.RawMessage { return n.appendTo(nil) }

// MarshalJSON implements json.Marshaler.
func (n Node) MarshalJSON() ([]byte, error) { return n.JSON(), nil }

func (n *Node) appendTo(out []byte) []byte {
	if !n.IsObject() {
		return append(out, n.raw...)
	}
	out = append(out, '{')
	for i, m := range n.Members {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, m.rawName...)
		out = append(out, ':')
		out = m.Value.appendTo(out)
	}
	return append(out, '}')
}

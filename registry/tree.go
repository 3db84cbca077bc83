package registry

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
)

// node is a JSON value that remembers how it was written. Names match exactly,
// members keep their order, and numbers and strings keep their spelling, none
// of which holds when encoding/json fills a struct or a map.
type node struct {
	token   json.Token // a scalar's value, or the delimiter that opens an array or object
	raw     []byte     // the source of anything but an object
	members []member   // of an object
}

type member struct {
	name    string
	rawName []byte
	value   *node
}

func newObject() *node { return &node{token: json.Delim('{')} }

func newNull() *node { return &node{raw: []byte("null")} }

func newString(text string) *node { return &node{token: text, raw: quote(text)} }

func newBoolean(value bool) *node { return &node{token: value, raw: strconv.AppendBool(nil, value)} }

func newInteger(value int) *node {
	text := strconv.Itoa(value)
	return &node{token: json.Number(text), raw: []byte(text)}
}

// quote leaves <, > and & as they are, since people read and edit commands in these files.
func quote(text string) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return bytes.TrimSpace(out.Bytes())
}

func (n *node) isObject() bool { return n.token == json.Delim('{') }

func (n *node) index(name string) int {
	return slices.IndexFunc(n.members, func(m member) bool { return m.name == name })
}

// get returns the named member's value, or nil.
func (n *node) get(name string) *node {
	if i := n.index(name); i >= 0 {
		return n.members[i].value
	}
	return nil
}

// set replaces a member where it stands, or adds it at the end.
func (n *node) set(name string, value *node) {
	if i := n.index(name); i >= 0 {
		n.members[i].value = value
		return
	}
	n.members = append(n.members, member{name: name, rawName: quote(name), value: value})
}

// object returns the object at path, and makes what is missing on the way.
func (n *node) object(path ...string) *node {
	for _, name := range path {
		if child := n.get(name); child == nil || !child.isObject() {
			n.set(name, newObject())
		}
		n = n.get(name)
	}
	return n
}

// remove deletes the member at path, and each object that this leaves empty.
func (n *node) remove(path ...string) (removed bool) {
	i := n.index(path[0])
	if i < 0 {
		return false
	}
	if child := n.members[i].value; len(path) > 1 {
		if removed := child.remove(path[1:]...); !removed || len(child.members) > 0 {
			return removed
		}
	}
	n.members = slices.Delete(n.members, i, i+1)
	return true
}

// rename gives a member another name, where it stands.
func (n *node) rename(from, to string) {
	if i := n.index(from); i >= 0 {
		n.members[i].name = to
		n.members[i].rawName = quote(to)
	}
}

// fillFrom adds the members of other that n lacks, at every depth. The two then share those values.
func (n *node) fillFrom(other *node) {
	for _, m := range other.members {
		switch existing := n.get(m.name); {
		case existing == nil:
			n.members = append(n.members, m)
		case existing.isObject() && m.value.isObject():
			existing.fillFrom(m.value)
		}
	}
}

// putFirst moves the named members to the front. The rest keep their order.
func (n *node) putFirst(names ...string) {
	for _, name := range slices.Backward(names) {
		if i := n.index(name); i > 0 {
			moved := n.members[i]
			n.members = slices.Insert(slices.Delete(n.members, i, i+1), 0, moved)
		}
	}
}

// encode lays the tree out as OpenAlice does: two spaces, and a final newline.
func (n *node) encode() ([]byte, error) {
	var out bytes.Buffer
	err := json.Indent(&out, append(n.appendTo(nil), '\n'), "", "  ")
	return out.Bytes(), err
}

func (n *node) appendTo(out []byte) []byte {
	if !n.isObject() {
		return append(out, n.raw...)
	}
	out = append(out, '{')
	for i, m := range n.members {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(out, m.rawName...), ':')
		out = m.value.appendTo(out)
	}
	return append(out, '}')
}

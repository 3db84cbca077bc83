package statefile

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/tidwall/gjson"
)

// Object is a JSON object whose members keep their order and their spelling,
// so that a rewrite keeps what it does not understand.
type Object []Member

// Member is one name and value of an Object.
type Member struct {
	Name  string
	Value json.RawMessage
}

// UnmarshalJSON takes null for an empty object, and the last of two members of one name, as JavaScript does.
func (o *Object) UnmarshalJSON(data []byte) error {
	parsed := gjson.ParseBytes(data)
	*o = nil
	if parsed.Type == gjson.Null {
		return nil
	}
	if !parsed.IsObject() {
		return errors.New("not a JSON object")
	}
	places := map[string]int{}
	for name, value := range parsed.ForEach {
		if at, seen := places[name.Str]; seen {
			(*o)[at].Value = json.RawMessage(value.Raw)
			continue
		}
		places[name.Str] = len(*o)
		*o = append(*o, Member{name.Str, json.RawMessage(value.Raw)})
	}
	return nil
}

// MarshalJSON implements json.Marshaler.
func (o Object) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, member := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, quote(member.Name)...), ':'), member.Value...)
	}
	return append(out, '}'), nil
}

func quote(text string) json.RawMessage {
	quoted, _ := Compact(text) // a string always encodes
	return quoted
}

func (o Object) index(name string) int {
	return slices.IndexFunc(o, func(member Member) bool { return member.Name == name })
}

// Get is the value of a member, or nil.
func (o Object) Get(name string) json.RawMessage {
	if i := o.index(name); i >= 0 {
		return o[i].Value
	}
	return nil
}

// Text is the value of a member that is a string, or "".
func (o Object) Text(name string) string { return gjson.ParseBytes(o.Get(name)).Str }

// SetText is Set for a string.
func (o *Object) SetText(name, text string) { o.setRaw(name, quote(text)) }

// Set replaces a member where it stands, or adds it at the end.
func Set[T any](o *Object, name string, value T) error {
	raw, err := Compact(value)
	if err == nil {
		o.setRaw(name, raw)
	}
	return err
}

func (o *Object) setRaw(name string, value json.RawMessage) {
	if i := o.index(name); i >= 0 {
		(*o)[i].Value = value
		return
	}
	*o = append(*o, Member{name, value})
}

// Delete removes the members that have those names.
func (o *Object) Delete(names ...string) {
	*o = slices.DeleteFunc(*o, func(member Member) bool { return slices.Contains(names, member.Name) })
}

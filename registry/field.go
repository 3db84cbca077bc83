package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"

	"alicectl/registry/jsontree"
)

// errNewerSchema marks a file that a later program wrote.
var errNewerSchema = errors.New("is newer than this program reads")

// field reads typed values out of a tree. A field that is absent or wrong reads
// as the zero value, and the first error is kept with its path, so that a
// reader can follow the format from top to bottom and check once at the end.
type field struct {
	node     *jsontree.Node // nil if absent
	path     string
	firstErr *error
}

// readFields runs read on the tree, and returns the first error.
func readFields(root *jsontree.Node, read func(field)) (firstErr error) {
	read(field{node: root, firstErr: &firstErr})
	return firstErr
}

func (f field) present() bool { return f.node != nil }

func (f field) isNull() bool { return f.present() && f.node.Token() == nil }

func (f field) fail(format string, args ...any) {
	if *f.firstErr == nil {
		*f.firstErr = fmt.Errorf("%s %w", f.path, fmt.Errorf(format, args...))
	}
}

func (f field) required() field {
	if !f.present() {
		f.fail("is missing")
	}
	return f
}

func (f field) child(name string, value *jsontree.Node) field {
	if f.path != "" {
		name = f.path + "." + name
	}
	return field{node: value, path: name, firstErr: f.firstErr}
}

func (f field) checkObject() bool {
	if f.present() && !f.node.IsObject() {
		f.fail("must be an object")
		return false
	}
	return f.present()
}

func (f field) get(name string) field {
	if !f.checkObject() {
		return f.child(name, nil)
	}
	return f.child(name, f.node.Get(name))
}

func (f field) members() iter.Seq2[string, field] {
	return func(yield func(string, field) bool) {
		if !f.checkObject() {
			return
		}
		for _, m := range f.node.Members {
			if !yield(m.Name, f.child(m.Name, m.Value)) {
				return
			}
		}
	}
}

func scalar[T any](f field, kind string) (value T, ok bool) {
	if !f.present() {
		return value, false
	}
	if value, ok = f.node.Token().(T); !ok {
		f.fail("must be %s", kind)
	}
	return value, ok
}

// check applies a rule to text, and blames this field if it fails.
func (f field) check(text string, check rule) string {
	text, err := check(text)
	if err != nil {
		f.fail("%w", err)
	}
	return text
}

func (f field) text(check rule) string {
	text, ok := scalar[string](f, "a string")
	if !ok {
		return ""
	}
	return f.check(text, check)
}

func (f field) boolean() bool {
	value, _ := scalar[bool](f, "true or false")
	return value
}

// integer takes 80.0 and 8e1 for 80, as JavaScript does. It saturates at 32 bits.
func (f field) integer() int {
	number, ok := scalar[json.Number](f, "a whole number")
	if !ok {
		return 0
	}
	value, err := number.Float64()
	if err != nil || value != math.Trunc(value) {
		f.fail("must be a whole number")
		return 0
	}
	return int(min(max(value, math.MinInt32), math.MaxInt32))
}

func (f field) port() int {
	port := f.integer()
	if f.present() {
		f.check(strconv.Itoa(port), portNumber)
	}
	return port
}

// version reads a format's version, which is from 1 to newest. Reading it first
// makes a newer file fail as such, whatever its other fields look like.
func (f field) version(newest int) int {
	version := f.required().integer()
	switch {
	case version > newest:
		f.fail("%s %w (%d)", f.node.JSON(), errNewerSchema, newest)
	case version < 1:
		f.fail("must be at least 1")
	}
	return version
}

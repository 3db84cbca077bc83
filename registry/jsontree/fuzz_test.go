package jsontree

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// depthOf is the nesting of valid JSON, by the library's tokens.
func depthOf(data []byte) (deepest int) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for depth := 0; ; deepest = max(deepest, depth) {
		switch token, err := decoder.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('['), token == json.Delim('{'):
			depth++
		case token == json.Delim(']'), token == json.Delim('}'):
			depth--
		}
	}
}

// FuzzObject checks that an object, read and written back, means to encoding/json what the file did.
func FuzzObject(f *testing.F) {
	f.Add([]byte(`{"version":1.0, "a":{"b":[1e400,"\"]"]}, "\u0061":"é\ud83d\ude00", "":null}`))
	f.Add([]byte(" {\r\n}\r\n"))
	f.Add([]byte(`{"a":` + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth) + "}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		meaning := func(data []byte) (members map[string]any) {
			decoder := json.NewDecoder(bytes.NewReader(data))
			decoder.UseNumber()
			_ = decoder.Decode(&members)
			return members
		}
		if json.Valid(data) && TooDeep(data) != (depthOf(data) > MaxDepth) {
			t.Fatalf("%q is %d deep", data, depthOf(data))
		}
		var object Node
		if !utf8.Valid(data) || json.Unmarshal(data, &object) != nil {
			return
		}
		written, err := Compact(object)
		want := meaning(data)
		if got := meaning(written); err != nil || len(object.Members) != len(want) || len(want) > 0 && !reflect.DeepEqual(got, want) {
			t.Fatalf("%q was written as %q, %v", data, written, err)
		}
		for name, value := range want {
			if text, _ := value.(string); object.Text(name) != text {
				t.Fatalf("in %q, %q is read as %q, not %q", data, name, object.Text(name), text)
			}
		}
	})
}

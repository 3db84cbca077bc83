package invocation_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"alicectl/agent/api/fault"
	"alicectl/origin/invocation"
)

// FuzzArguments checks that any words, under any schema, give an object of that
// schema's properties or a mistake of usage, and that text arrives as it was typed.
func FuzzArguments(f *testing.F) {
	f.Add(schema, "issue\ncreate\n--title\n[2026]\n--output=a")
	f.Add(
		`{"properties":{"tags":{"type":"array"},"dryRun":{"anyOf":[{"type":"boolean"},{"type":"null"}]},"metadataFilter":{},"body":{"type":"string"}}}`,
		"g\nv\n--tags\n[1]\n--tags=b\n--dry-run\n--meta\na=b\n--body-file\n-")
	f.Fuzz(func(t *testing.T, schema, text string) {
		read := func(string) ([]byte, error) { return []byte(text), nil }
		if utf8.ValidString(text) {
			var got struct{ Title string }
			args, err := invocation.Arguments([]byte(`{"properties":{"title":{"type":"string"}}}`), []string{"--title=" + text}, read)
			if err != nil || json.Unmarshal(args, &got) != nil || got.Title != text {
				t.Fatalf("%q became %s, %v", text, args, err)
			}
		}
		if !json.Valid([]byte(schema)) || !utf8.ValidString(schema) {
			return // it has come through encoding/json
		}
		var args json.RawMessage
		line, err := invocation.Scan(strings.Split(text, "\n"))
		if err == nil {
			args, err = invocation.Arguments([]byte(schema), line.Flags, read)
		}
		if err != nil {
			if fault.CodeOf(err) != fault.CodeUsage {
				t.Fatalf("%q: %v", text, err)
			}
			return
		}
		var values map[string]json.RawMessage
		if json.Unmarshal(args, &values) != nil || (len(values) == 0) != (len(line.Flags) == 0) {
			t.Fatalf("%q gave %s", line.Flags, args)
		}
		for name := range values {
			if !slices.ContainsFunc(invocation.Flags([]byte(schema)), func(flag invocation.Flag) bool { return flag.Property == name }) {
				t.Fatalf("%q gave %s, which %s does not allow", line.Flags, args, schema)
			}
		}
	})
}

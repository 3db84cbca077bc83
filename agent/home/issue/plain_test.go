package issue

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// outline is all that is read from a mapping.
func outline(mapping *yaml.Node) string {
	var out strings.Builder
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		fmt.Fprintf(&out, "%d %q %q: ", key.Line, key.Value, key.LineComment+value.LineComment)
		if value.Kind == yaml.MappingNode {
			fmt.Fprintf(&out, "{%s} ", outline(value))
		} else {
			fmt.Fprintf(&out, "%s %q, ", value.Tag, value.Value)
		}
	}
	return out.String()
}

func FuzzPlainFrontAgreesWithTheLibrary(f *testing.F) {
	const usual = "title: \"Scan: 金利\"\r\nwhen:\n  kind: cron\n  cron: 0 9 1 6 *\nstatus: in_progress\n"
	if plainFront(slices.Collect(strings.Lines(usual))) == nil {
		f.Error("the usual front matter is left to the library")
	}
	for _, front := range []string{
		usual, "a: Null", "a: 12", "a: 1 2", "a: 1 ", "a: 2026-01-02 03:04:05", "a: b # c", "a: b: c", "a: b\n  c: d", "a:\nb: c", "a:\n  b:\n  c: d",
		"a:\n  b: c\n   d: e", `a: "`, `a: ""`, `a: "b\n"`, `a: "b" "c"`, "a: b\u2028c", "a: b\r\r", "a:b", "a: [b]", "a: b, [c] &d *e", "  a: b",
	} {
		f.Add(front)
	}
	f.Fuzz(func(t *testing.T, front string) {
		lines := slices.Collect(strings.Lines(front + "\n"))
		plain := plainFront(lines)
		if plain == nil || !utf8.ValidString(front) {
			return
		}
		parsed, err := parseFront(lines)
		if err != nil {
			t.Fatalf("%q: %v", front, err)
		}
		if got, want := outline(plain), outline(parsed); got != want || plain.Column != parsed.Column {
			t.Errorf("%q:\ngot  %s\nwant %s", front, got, want)
		}
	})
}

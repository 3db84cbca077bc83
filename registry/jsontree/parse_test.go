package jsontree

import (
	"strings"
	"testing"
)

func TestParseNamesTheLineOfEachError(t *testing.T) {
	for text, want := range map[string]string{
		"\n\n{\"a\":{\n\"b\":1,\n\"\\u0062\":2}}": `line 5: the field "b" appears twice`,
		"{\n\"a\":\"\xff\"}":                      "line 2: the text is not UTF-8",
		"{\n\"a\":1,\n}":                          "line 3: invalid character '}'",
		"[]":                                      "line 1: the file must hold a JSON object",
		"":                                        "line 1: unexpected end",
		"{\n\"a\":" + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth) + "}": "line 2: values are nested over 64 deep",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

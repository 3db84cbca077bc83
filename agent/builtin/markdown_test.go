package builtin_test

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestShortMarkdownThatWouldBeHugeIsLeftPlain(t *testing.T) {
	r := newRuntime(t)
	table := func(columns, rows int) string {
		return strings.Repeat("|a", columns) + "\n" + strings.Repeat("|-", columns) + "\n" + strings.Repeat("a\n", rows)
	}
	links := "[a]: https://example.test/" + strings.Repeat("x", 4000) + "\n\n" + strings.Repeat("[a] ", 1000)
	texts, err := json.Marshal([]string{table(250, 250), links, table(10, 500)})
	r.must(err)
	rendered := r.request(200, "POST", "/api/markdown", string(texts)).Array()
	if rendered[0].Raw != "null" || rendered[1].Raw != "null" || strings.Count(rendered[2].Str, "<td") != 5000 {
		t.Errorf("%.40s, %.40s, %.40s", rendered[0].Raw, rendered[1].Raw, rendered[2].Raw)
	}
}

package builtin

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

// FuzzMarkdown checks that text becomes only the tags of Markdown, with no script in an address.
func FuzzMarkdown(f *testing.F) {
	f.Add("# a\n<script>b</script> <img src=x onerror=y>\n\n[c](javascript:d) <javascript:e> ![f\"](g 'h')\n\n|i|\n|:-|\n|~~j~~|\n\n3. [x] www.example.test\n```k\"\n")
	tags := regexp.MustCompile(`</?(p|h[1-6]|hr|br|em|strong|del|code|pre|blockquote|ul|ol|li|a|img|input|table|thead|tbody|tr|th|td)` +
		`( (href|src|alt|title|class|start|align|type|checked|disabled)="[^"<>]*")*( /)?>`)
	script := regexp.MustCompile(`(?i) (href|src)="(javascript|vbscript):`)
	f.Fuzz(func(t *testing.T, text string) {
		body, _ := json.Marshal([]string{text})
		rendered, err := renderMarkdown(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", bytes.NewReader(body)))
		if err != nil {
			t.Fatal(err)
		}
		if html := rendered[0]; html != nil && (len(*html) > maxHTML ||
			strings.Contains(tags.ReplaceAllString(*html, ""), "<") || script.MatchString(*html)) {
			t.Fatalf("%q became %q", text, *html)
		}
	})
}

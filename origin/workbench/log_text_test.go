package workbench

import (
	"encoding/json"
	"testing"
	"unicode/utf8"
)

func TestAJSONLogLineBeginsWithItsMessage(t *testing.T) {
	for _, c := range []struct{ line, message, details string }{
		{"[uta] plain", "[uta] plain", ""},
		{`{"ts":"T","level":"info","msg":"order \"1\" filled","scope":"uta","n":[1,2]}`, `order "1" filled`, "scope=uta n=[1,2] T"},
		{`{"level":30,"time":17,"err":{"msg":"inner"},"message":"outer"}`, "outer", `err={"msg":"inner"} 17`},
		{`{"ts":"T","level":"info","event":"tick"}`, "event=tick T", ""},
		{`{"ts":"T","level":"warn","msg":"never clos`, "never clos", "T"},
		{`{"msg":"cut","path":"/ho`, "cut", `"path":"/ho`},
		{`{"msg":"two"} and more`, "two", " and more"},
		{`{"level":"info"}`, `{"level":"info"}`, ""},
		{`{"`, `{"`, ""},
	} {
		if message, details := splitLogLine(c.line); message != c.message || details != c.details {
			t.Errorf("%s gives %q and %q", c.line, message, details)
		}
	}
}

func FuzzALogLineKeepsItsMessage(f *testing.F) {
	f.Add(`{"ts":"T","level":"info","n":[1,{"a":2}]}`, `order "1" filled`)
	f.Add(`{"msg":"cut","path":"/ho`, "")
	f.Fuzz(func(t *testing.T, line, wanted string) {
		if message, _ := splitLogLine(line); message == "" && line != "" {
			t.Fatal("nothing is shown")
		}
		written, _ := json.Marshal(struct {
			Other   string `json:"other"`
			Message string `json:"msg"`
		}{line, wanted})
		if message, _ := splitLogLine(string(written)); message != wanted && wanted != "" && utf8.ValidString(wanted) {
			t.Fatalf("%s gives %q", written, message)
		}
	})
}

package gateway

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/logs"
)

func TestARefusalsDetailsKeepTheirLines(t *testing.T) {
	got := refusal(http.StatusBadRequest, []byte(`{"error":"no","details":{"why":"cash","token":"hunter2"}}`), logs.Secrets{}).Log
	if want := []string{"{", `  "why": "cash",`, `  "token": "[REDACTED]"`, "}"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARefusalNestedWithoutEndIsOnlyItsStatus(t *testing.T) {
	if got := refusal(http.StatusBadRequest, []byte(strings.Repeat("[", maxAnswer)), logs.Secrets{}); !strings.HasSuffix(got.Message,
		"status 400") {
		t.Error(got)
	}
}

// FuzzRefusal checks that any answer gives an error with a code, whose text is bounded and safe to show.
func FuzzRefusal(f *testing.F) {
	f.Add([]byte(`{"error":"\u001b[2J","details":{"a":[1,2]},"code":"EINVALID","hint":"h"}`), false)
	f.Add([]byte(`{"error":{"a":1},"details":"one\ntwo"}`), true)
	f.Fuzz(func(t *testing.T, body []byte, isConflict bool) {
		got := refusal(map[bool]int{false: http.StatusBadRequest, true: http.StatusConflict}[isConflict], body, logs.Secrets{})
		text := got.Message + strings.Join(got.Log, "")
		if !strings.HasPrefix(string(got.Code), "E") || len(got.Log) > maxDetailLines || api.Printable(text) != text {
			t.Fatalf("%q gave %#v", body, got)
		}
	})
}

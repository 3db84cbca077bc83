package relay

import (
	"net/http"
	"strings"
	"testing"
)

// FuzzCookies checks, by package http's reading of them, that a Runtime's
// cookie gets its target's prefix and no Domain, comes back as it was set, and reaches no other target.
func FuzzCookies(f *testing.F) {
	f.Add("session=abc; Path=/; HttpOnly")
	f.Add(`a="b c"; dOmAiN = localhost;Domain=.localhost`)
	f.Add("theirs_a=b, theirs_c=d; theirs_e=f")
	f.Fuzz(func(t *testing.T, line string) {
		const ours, theirs cookieJar = "ours_", "theirs_"
		line = strings.Trim(line, " \t\r\n") // as a header's value is
		response := http.Header{"Set-Cookie": {line}}
		ours.mark(response)
		marked := response.Get("Set-Cookie")
		stored, err := http.ParseSetCookie(marked)
		if err != nil {
			return
		}
		if stored.Domain != "" || !strings.HasPrefix(stored.Name, string(ours)) {
			t.Fatalf("%q became %q", line, marked)
		}
		pair, _, _ := strings.Cut(marked, ";")
		for jar, want := range map[cookieJar]string{ours: strings.TrimPrefix(strings.TrimSpace(pair), string(ours)), theirs: ""} {
			request := http.Header{"Cookie": {"other=1; " + pair}}
			jar.unmark(request)
			if request.Get("Cookie") != want || !strings.HasPrefix(line, want) {
				t.Fatalf("of %q, %s is sent %q", line, jar, request.Get("Cookie"))
			}
		}
	})
}

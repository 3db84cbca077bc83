package notify

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// These targets build requests and judge answers. They send nothing.

func someFormat(n uint8) api.AlertFormat {
	formats := append(api.AlertFormats(), "")
	return formats[int(n)%len(formats)]
}

// FuzzURL checks that a refusal does not repeat the URL, and that a message goes only to the host that was given.
func FuzzURL(f *testing.F) {
	for _, rawURL := range []string{
		"https://hooks.example/services/T1/B1/$", "https://example.test/bot1:$/sendMessage?chat_id=1", "http://ntfy.example/$?p=1",
		"https://ada:$@example.test/api/webhooks/12345678901234567/$/slack", "https://example.test/api/push/$?status=down", "://$",
	} {
		f.Add(rawURL, uint8(len(api.AlertFormats())))
	}
	const secret = "S3CRET"
	f.Fuzz(func(t *testing.T, rawURL string, format uint8) {
		d, err := Parse(strings.ReplaceAll(rawURL, "$", secret), someFormat(format))
		if err != nil {
			if failure := fault.AsError(err); failure.Code != fault.CodeUsage || strings.Contains(failure.Message+failure.Hint, secret) {
				t.Fatalf("%s: %v", failure.Code, err)
			}
			return
		}
		r := d.request(Message{Title: "a title", JSON: []byte("{}")})
		if r.address.Scheme != d.address.Scheme || r.address.Host != d.address.Host || !strings.HasPrefix(r.address.Scheme, "http") {
			t.Fatalf("%s is posted to %s", d.address, &r.address)
		}
	})
}

// FuzzAnswer checks that only a good status counts as delivery, and that a failure is one short line without the URL's secret.
func FuzzAnswer(f *testing.F) {
	f.Add(uint16(429), `{"ok":false,"description":"bot$","parameters":{"retry_after":1e99}}`, "NaN", uint8(2))
	f.Add(uint16(200), "Microsoft Teams endpoint returned HTTP error 429 $", "Wed, 21 Oct 2026 07:28:00 GMT", uint8(6))
	f.Add(uint16(404), `{"error":{"message":"no \/$\nhere"}}`, "5", uint8(0))
	const secret = "S3CRET"
	f.Fuzz(func(t *testing.T, status uint16, body, wait string, format uint8) {
		d, err := Parse("https://example.test/bot"+secret+"/sendMessage?chat_id=1&token="+secret, someFormat(format))
		if err != nil || status < http.StatusOK {
			return
		}
		header := http.Header{"Retry-After": {wait}}
		failure := d.judge(newAnswer(response{int(status), header}, []byte(strings.ReplaceAll(body, "$", secret)))).Failure
		if failure == nil {
			if status >= http.StatusMultipleChoices {
				t.Fatalf("status %d with %q counts as delivered", status, body)
			}
			return
		}
		isShort := len(failure.Text) < maxQuote+100 && failure.RetryAfter >= 0 && failure.RetryAfter <= MaxRetryAfter
		if !isShort || strings.Contains(failure.Text, secret) || failure.Text != api.Printable(failure.Text) {
			t.Fatalf("%q became %+v", body, failure)
		}
	})
}

// FuzzMessage checks that any text fits every service, and can open no tag, code block or hidden link.
func FuzzMessage(f *testing.F) {
	f.Add("<!channel> @everyone", "```\n[a](b)", uint8(1))
	f.Add("\xff\u202e", "é", uint8(255))
	f.Fuzz(func(t *testing.T, title, line string, repeats uint8) {
		line = strings.Repeat(line, int(repeats))
		m := Message{Title: title + line, Lines: []string{line, title, line}, Commands: []string{title, line}, JSON: []byte("{}")}
		text := m.Text()
		if len(text) > maxText || !utf8.ValidString(text) || strings.ContainsAny(text, "<>`") || strings.Contains(text, "](") {
			t.Fatalf("the text has %d bytes: %q", len(text), text)
		}
		d, err := Parse("https://example.test/botA/sendMessage?chat_id=1", someFormat(repeats))
		if err != nil {
			t.Fatal(err)
		}
		if r := d.request(m); r.contentType == "application/json" && !json.Valid(r.body) {
			t.Fatalf("the body for %s is %q", d.Format, r.body)
		}
	})
}

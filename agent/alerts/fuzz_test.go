package alerts

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"alicectl/agent/api"
)

func writeFiles(t *testing.T, d *destination, files map[string][]byte) {
	t.Helper()
	if err := os.MkdirAll(d.path(outboxDir), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		if err := os.WriteFile(d.path(name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// FuzzDestination damages a destination's file around its URL, and sends nothing. It stays listed, and its URL is never shown.
func FuzzDestination(f *testing.F) {
	f.Add(`{"url":"https://hooks.example/`, `","format":"json","machine":"box"}`)
	f.Add(`{"url":"http://[`, `","format":"slack","proxy":":"}`)
	f.Add(`{"format":"heartbeat","url":`, `}`)
	f.Add(`{"format":"telegram","url":"https://api.telegram.org/bot`, `?chat_id=%zz"}`)
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "s3cret"
		store := In(t.TempDir())
		d := store.destination("phone")
		writeFiles(t, d, map[string][]byte{settingsFile: []byte(before + secret + after)})
		saved, _, openErr := d.open()
		if strings.Contains(before+after+string(saved.Format), secret) {
			t.Skip()
		}
		listed, err := store.List()
		reach := store.Reach()
		if shown := fmt.Sprint(listed, reach, openErr); err != nil || len(listed) != 1 || strings.Contains(shown, secret) {
			t.Fatalf("%s: %v", shown, err)
		}
		if openErr != nil && reach.Failure == "" {
			t.Fatalf("the destination is called sound, and nothing can be sent to it: %v", openErr)
		}
	})
}

// FuzzOutbox checks that no message holds up the one behind it, and that one which is given up is counted in that.
func FuzzOutbox(f *testing.F) {
	f.Add([]byte(`{"id":"a","at":"2026-01-02T03:04:05Z","phase":"reminder","project":"lab","incident":{"kind":"crash","problem":"it\ncrashed",` +
		`"openedAt":"0001-01-01T00:00:00Z","next":[{"args":["logs","a b"]},{}]}}`))
	f.Add([]byte(`{"id":"a\r\nb","phase":"ended","outcome":"\u0000"}`))
	f.Add([]byte(`{"id":"a","pha`))
	f.Add([]byte(`null`))
	bodies := make(chan []byte, 2)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	f.Cleanup(server.Close)
	saved, _ := json.Marshal(settings{URL: server.URL, Format: api.FormatJSON})
	f.Fuzz(func(t *testing.T, message []byte) {
		store := In(t.TempDir())
		d := store.destination("phone")
		writeFiles(t, d, map[string][]byte{
			settingsFile: saved,
			outboxDir + "/" + string(newEntry(1, api.Alert{ID: "first"})):  message,
			outboxDir + "/" + string(newEntry(2, api.Alert{ID: "second"})): []byte(`{"id":"second"}`),
		})
		wait := (&sender{destination: d, timing: store.timing, log: func(string) {}}).drain(t.Context())
		var last []byte
		sent := len(bodies)
		for range sent {
			if last = <-bodies; !json.Valid(last) {
				t.Errorf("%q was posted", last)
			}
		}
		dropped := int(gjson.GetBytes(last, "dropped").Int())
		if wait != 0 || gjson.GetBytes(last, "id").Str != "second" || sent+dropped != 2 {
			t.Fatalf("%d were sent, the last as %s: %+v", sent, last, store.Reach())
		}
	})
}

package home_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/home"
)

// FuzzEnvelope checks that any document comes out of its envelope as it went
// in, and that no change to an envelope opens as another document.
func FuzzEnvelope(f *testing.F) {
	const secret = `{"apiKey":"sk-1"}`
	var key home.Key
	sealed, err := key.Seal([]byte(secret))
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte(sealed))
	f.Add([]byte(`{"$sealed":1,"alg":"aes-256-gcm","iv":"","tag":null,"data":"<é>"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if opened, err := key.Unseal(data); err == nil && string(opened) != secret || err != nil && api.CodeOf(err) != api.CodeSealed {
			t.Fatalf("%q opens as %q, %v", data, opened, err)
		}
		var want bytes.Buffer
		if json.Compact(&want, data) != nil {
			return
		}
		sealed, err := key.Seal(data)
		must(t, err)
		if opened, err := key.Unseal(sealed); !home.IsSealed(sealed) || !bytes.Equal(opened, want.Bytes()) {
			t.Fatalf("%q came back as %q, %v", data, opened, err)
		}
		if opened, err := (home.Key{1}).Unseal(sealed); err == nil {
			t.Fatalf("another key opens %q", opened)
		}
	})
}

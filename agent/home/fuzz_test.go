package home_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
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
		if opened, err := key.Unseal(data); err == nil && string(opened) != secret || err != nil && fault.CodeOf(err) != api.CodeSealed {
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

// FuzzReadPorts checks that any ports.json gives real ports, or an error that names the file.
func FuzzReadPorts(f *testing.F) {
	for _, content := range []string{
		`{"web": 47331, "uta": 80.0}`, "\ufeff{\"web\":\r\n\"1e3\"}", `{"web": 1e999, "mcp": -1}`, `{"web": 1,}`, "null",
	} {
		f.Add([]byte(content))
	}
	h := home.Home{Dir: f.TempDir()}
	file := h.Config("ports.json")
	f.Fuzz(func(t *testing.T, content []byte) {
		must(t, os.MkdirAll(filepath.Dir(file), 0o700))
		must(t, os.WriteFile(file, content, 0o600))
		pin, err := h.ReadPorts()
		if err != nil && (pin.Web != 0 || !strings.Contains(err.Error(), file)) {
			t.Fatalf("%q pins %d, with %v", content, pin.Web, err)
		}
		for _, port := range []int{pin.Web, pin.MCP, pin.UTA, pin.Connector} {
			if port < 0 || port > 65535 {
				t.Fatalf("%q pins %+v", content, pin)
			}
		}
	})
}

package transfer

import (
	"bytes"
	"context"
	"io"
	"testing"

	"filippo.io/age"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

func TestABackupOpensOnlyWithItsPassphrase(t *testing.T) {
	t.Parallel()
	recipient, _ := age.NewScryptRecipient("open sesame")
	recipient.SetWorkFactor(4)
	var file bytes.Buffer
	out, err := age.Encrypt(&file, recipient)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(out, "archive")
	out.Close()
	for passphrase, want := range map[string]fault.Code{"open sesame": "", "wrong": api.CodeBackupKey, "": fault.CodeUsage} {
		key := Decryption{Passphrase: func(context.Context) (string, error) { return passphrase, nil }}
		archive, err := decrypt(t.Context(), nil, bytes.NewReader(file.Bytes()), key)
		if fault.CodeOf(err) != want {
			t.Fatalf("with %q: %v", passphrase, err)
		}
		if err == nil {
			if content, _ := io.ReadAll(archive); string(content) != "archive" {
				t.Fatalf("got %q", content)
			}
		}
	}
}

package home

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/statefile"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

const (
	sealAlgorithm = "aes-256-gcm"
	maxKeyFile    = 1 << 10
	// MaxConfigSize bounds a file of configuration, credentials or preferences.
	MaxConfigSize = 1 << 20
)

// Key seals the credentials of one home.
type Key [32]byte

// envelope is a sealed document. Its bytes are in standard base64, as encoding/json has them.
type envelope struct {
	Version   int    `json:"$sealed"`
	Algorithm string `json:"alg"`
	IV        []byte `json:"iv"`
	Tag       []byte `json:"tag"`
	Data      []byte `json:"data"`
}

// KeyFile is where the home's Key is kept.
func (h Home) KeyFile() string { return filepath.Join(h.Dir, "sealing.key") }

// Key reads the home's key. If it has none, the error is fs.ErrNotExist.
func (h Home) Key() (Key, error) {
	text, err := file.Read(h.KeyFile(), maxKeyFile)
	if err != nil {
		return Key{}, err
	}
	key, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(text))
	if err != nil || len(key) != len(Key{}) {
		return Key{}, fault.Errorf(api.CodeSealed, "%s is not 32 bytes in base64", h.KeyFile()).
			WithHint("restore sealing.key from a backup; the sealed credentials cannot be read without it")
	}
	return Key(key), nil
}

// EnsureKey is Key for a home that may have none yet. It never replaces one.
func (h Home) EnsureKey() (Key, error) {
	key, err := h.Key()
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	_, _ = rand.Read(key[:]) // it never fails
	err = file.Create(h.KeyFile(), append(base64.StdEncoding.AppendEncode(nil, key[:]), '\n'))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return Key{}, err
	}
	return h.Key()
}

func (k Key) cipher() (cipher.AEAD, error) {
	block, err := aes.NewCipher(k[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCM(block)
}

// Seal puts a JSON document in OpenAlice's envelope.
func (k Key) Seal(document json.RawMessage) (json.RawMessage, error) {
	plain, err := jsontree.Compact(document)
	if err != nil {
		return nil, fault.Errorf(api.CodeInvalid, "only JSON can be sealed")
	}
	gcm, err := k.cipher()
	if err != nil {
		return nil, err
	}
	iv := make([]byte, gcm.NonceSize())
	_, _ = rand.Read(iv) // it never fails
	sealed := gcm.Seal(nil, iv, plain, nil)
	return json.Marshal(envelope{Version: 1, Algorithm: sealAlgorithm, IV: iv, Data: sealed[:len(plain)], Tag: sealed[len(plain):]})
}

// Unseal is the document in an envelope.
func (k Key) Unseal(sealed json.RawMessage) (json.RawMessage, error) {
	gcm, err := k.cipher()
	if err != nil {
		return nil, err
	}
	var e envelope
	if json.Unmarshal(sealed, &e) != nil || e.Version != 1 || e.Algorithm != sealAlgorithm || len(e.IV) != gcm.NonceSize() ||
		len(e.Tag) != gcm.Overhead() {
		return nil, fault.Errorf(api.CodeSealed, "its envelope is damaged, or in a format that this alicectl cannot read")
	}
	plain, err := gcm.Open(nil, e.IV, append(e.Data, e.Tag...), nil)
	if err != nil || !json.Valid(plain) {
		return nil, fault.Errorf(api.CodeSealed, "it was sealed under another key, or has been altered").
			WithHint("restore the sealing.key of the home that this file came from")
	}
	return plain, nil
}

// IsSealed reports whether a JSON document is an envelope.
func IsSealed(document json.RawMessage) bool { return gjson.GetBytes(document, "$sealed").Exists() }

// Secrets is the content of a file of credentials, any of which may or may not be sealed.
type Secrets struct {
	// Document is in the clear, and nil for a file that is absent.
	Document json.RawMessage
	Sealed   bool
}

// ReadSecrets reads a file of credentials, with the home's key if it is sealed.
func (h Home) ReadSecrets(path string) (Secrets, error) {
	var document json.RawMessage
	if err := statefile.ReadJSON(path, MaxConfigSize, &document); err != nil || !IsSealed(document) {
		return Secrets{Document: document}, err
	}
	key, err := h.Key()
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Errorf(api.CodeSealed, "it is sealed, and there is no %s", h.KeyFile()).WithHint("restore that file from a backup")
	}
	if err == nil {
		document, err = key.Unseal(document)
	}
	if err != nil {
		return Secrets{}, fault.Wrap(err, "%s cannot be opened", path)
	}
	return Secrets{Document: document, Sealed: true}, nil
}

// WriteSecrets replaces a file of credentials with one that only its owner can read.
func (h Home) WriteSecrets(path string, secrets Secrets) error {
	document := secrets.Document
	if secrets.Sealed {
		key, err := h.EnsureKey()
		if err != nil {
			return err
		}
		if document, err = key.Seal(document); err != nil {
			return err
		}
	}
	// The new file takes the old one's permissions, so those are narrowed first.
	if err := os.Chmod(path, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return statefile.WriteJSON(path, MaxConfigSize, document)
}

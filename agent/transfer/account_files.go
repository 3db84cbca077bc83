package transfer

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/registry/file"
)

// accountFiles are a home's accounts and their key, by path. As an unpacker, it drops all other files.
type accountFiles map[string]*bytes.Buffer

const keyFile = "sealing.key"

func readAccountFiles(dir string) accountFiles {
	files := accountFiles{}
	for _, name := range []string{accountsFile, keyFile} {
		if content, err := file.Read(filepath.Join(dir, name), home.MaxConfigSize); !errors.Is(err, fs.ErrNotExist) {
			files[name] = bytes.NewBuffer(content)
		}
	}
	return files
}

func (f accountFiles) put(entry api.Entry, sparse bool, write func(io.Writer) error) error {
	if entry.Kind == api.KindFile && (entry.Path == accountsFile || entry.Path == keyFile) {
		if f[entry.Path] = new(bytes.Buffer); entry.Size <= home.MaxConfigSize {
			return write(f[entry.Path])
		}
	}
	return nowhere{}.put(entry, sparse, write)
}

func (f accountFiles) remove(name string) error {
	delete(f, name)
	return nil
}

// document is the list of accounts in the clear, or nil if that cannot be read.
func (f accountFiles) document() json.RawMessage {
	if f[accountsFile] == nil {
		return json.RawMessage("[]")
	}
	document := file.TrimBOM(f[accountsFile].Bytes())
	if !home.IsSealed(document) {
		return document
	}
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(f[keyFile].String()))
	if err != nil || len(decoded) != len(home.Key{}) {
		return nil
	}
	document, _ = home.Key(decoded).Unseal(document)
	return document
}

package home

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// SecretFiles are the files of a home that may hold keys or tokens.
func (h Home) SecretFiles() []string {
	return []string{
		h.KeyFile(), filepath.Join(h.Dir, "provider-keys.json"),
		h.Config("accounts.json"), h.Config("connectors.json"), h.Config("auth.json"),
		h.VaultFile(), h.Config("market-data.json"),
	}
}

// maxCheckedSize is the largest file that BrokenConfig looks into.
const maxCheckedSize = 16 << 20

// BrokenConfig names the first configuration file that OpenAlice would not take
// for JSON, with the cause and never the content, or returns "". OpenAlice's own
// error names neither. The files in skip are not opened.
func (h Home) BrokenConfig(skip ...string) string {
	names, _ := fs.Glob(os.DirFS(h.Config("")), "*.json")
	for _, name := range names {
		path := h.Config(name)
		if slices.Contains(skip, path) {
			continue
		}
		data, err := file.Read(path, maxCheckedSize)
		if err != nil {
			continue
		}
		switch line := jsontree.SyntaxLine(data, json.Unmarshal(data, new(json.RawMessage))); {
		case line == 0:
		case bytes.HasPrefix(data, []byte(file.BOM)):
			return path + " is not valid JSON (line 1 begins with a byte order mark, which OpenAlice refuses)"
		case !utf8.Valid(data):
			return fmt.Sprintf("%s is not valid JSON (line %d), and is not UTF-8 text", path, line)
		default:
			return fmt.Sprintf("%s is not valid JSON (line %d)", path, line)
		}
	}
	return ""
}

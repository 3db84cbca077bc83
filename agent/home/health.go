package home

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// SecretFiles are the files of a home that may hold keys or tokens.
func (h Home) SecretFiles() []string {
	return []string{
		filepath.Join(h.Dir, "sealing.key"), filepath.Join(h.Dir, "provider-keys.json"),
		h.Config("accounts.json"), h.Config("connectors.json"), h.Config("auth.json"),
		h.Config("ai-provider-manager.json"), h.Config("market-data.json"),
	}
}

// BrokenConfig names the first configuration file that is not JSON, with the
// line and never the content, or returns "". OpenAlice's own error names neither.
// The files in skip are not opened.
func (h Home) BrokenConfig(skip ...string) string {
	dir := os.DirFS(h.Config(""))
	names, _ := fs.Glob(dir, "*.json")
	for _, name := range names {
		if slices.Contains(skip, h.Config(name)) {
			continue
		}
		data, err := fs.ReadFile(dir, name)
		if err != nil {
			continue
		}
		if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
			return h.Config(name) + " is not valid JSON" + atLine(data, err)
		}
	}
	return ""
}

// atLine is " (line N)" for a syntax error in data, and "" for any other error.
func atLine(data []byte, err error) string {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return ""
	}
	before := data[:max(syntax.Offset-1, 0)]
	return " (line " + strconv.Itoa(1+bytes.Count(before, []byte("\n"))) + ")"
}

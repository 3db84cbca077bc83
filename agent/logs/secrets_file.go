package logs

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
)

// maxRemembered bounds the fingerprints of earlier values, since each costs a pass over every line.
const maxRemembered = 512

// WithRemembered adds the Secrets that Remember has put in the file. A log outlasts
// the setting whose value is in it. A file that cannot be read adds none.
func (s Secrets) WithRemembered(file string) Secrets {
	var earlier []fingerprint
	data, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(data, &earlier) != nil {
		return s
	}
	s.prints = slices.Clone(s.prints)
	for _, one := range earlier[:min(len(earlier), maxRemembered)] {
		s.keep(one)
	}
	return s
}

// Remember adds the Secrets to a private file, newest first. It holds none of the values.
func (s Secrets) Remember(file string) error {
	if len(s.prints) == 0 {
		return nil
	}
	data, err := json.Marshal(s.WithRemembered(file).prints)
	if err != nil {
		return err
	}
	dir := filepath.Dir(file)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(file, append(data, '\n'), 0o600, renameio.WithTempDir(dir))
}

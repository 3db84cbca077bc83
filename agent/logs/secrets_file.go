package logs

import (
	"encoding/json"
	"os"
	"slices"

	"alicectl/registry/file"
)

// maxRemembered bounds the fingerprints of earlier values, since each costs a pass over every line.
const maxRemembered = 512

// WithRemembered adds the Secrets that Remember has put in the file. A log outlasts
// the setting whose value is in it. A file that cannot be read adds none.
func (s Secrets) WithRemembered(path string) Secrets {
	var earlier []fingerprint
	data, err := os.ReadFile(path)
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
func (s Secrets) Remember(path string) error {
	if len(s.prints) == 0 {
		return nil
	}
	data, err := json.Marshal(s.WithRemembered(path).prints)
	if err != nil {
		return err
	}
	return file.Write(path, append(data, '\n'))
}

package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"strings"

	"alicectl/agent/api"
)

const (
	maxKeyLength    = 32
	projectIDPrefix = "alice-project-"

	lowerCase     = "abcdefghijklmnopqrstuvwxyz"
	upperCase     = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits        = "0123456789"
	keyCharacters = lowerCase + digits + "_-"
)

// ValidKey reports whether key can name a project or a machine.
func ValidKey(key string) bool {
	return key != "" && len(key) <= maxKeyLength && madeOf(key[:1], lowerCase) && madeOf(key, keyCharacters)
}

// ProjectID is the id of the project with this absolute home. It depends on
// how the home is spelled: symbolic links are not resolved.
func ProjectID(home string) string {
	sum := sha256.Sum256([]byte("openalice/alice-project/v1\x00" + filepath.Clean(home)))
	return projectIDPrefix + hex.EncodeToString(sum[:12])
}

// nameFromKey is the display name of a project that has none of its own.
func nameFromKey(key string) string {
	if key == api.DefaultProject {
		return "Default AliceProject"
	}
	words := strings.FieldsFunc(key, func(r rune) bool { return r == '-' || r == '_' })
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, " ")
}

// keyFromHome is the key of a home that no project claims.
func keyFromHome(home string) string {
	return "home-" + strings.TrimPrefix(ProjectID(home), projectIDPrefix)[:8]
}

// nameFromHome is the display name of a home that no project claims.
func nameFromHome(home string) string {
	name, err := displayName(filepath.Base(home))
	if err != nil {
		return nameFromKey(keyFromHome(home))
	}
	return name
}

func madeOf(text, characters string) bool { return strings.Trim(text, characters) == "" }

func isHex(text string, length int) bool {
	return len(text) == length && madeOf(text, digits+"abcdef")
}

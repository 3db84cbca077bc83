package logs

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// longValue is the length from which a value is masked even inside another word.
	longValue = 8
	// pieceBytes is the most that one fingerprint covers, so that a long value is found in a line that is cut.
	pieceBytes = 256
)

// Secrets are values to mask wherever they stand, with or without a name. They are
// held as fingerprints, so that they can be stored. The zero value is none.
type Secrets struct{ prints []fingerprint }

type fingerprint struct {
	Length int `json:"length"`
	// Rolling picks the few places in a line at which SHA256 is worth computing.
	Rolling uint16 `json:"rolling"`
	SHA256  string `json:"sha256"`
}

// SecretsOf finds the values to mask in an environment of NAME=value strings. A variable
// that settings names is secret unless it is known to be harmless; any other only if its name says so.
func SecretsOf(environ, settings []string) Secrets {
	var s Secrets
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		value = strings.TrimSpace(value)
		inherited := IsSecretName(name) && len(value) >= longValue
		if (inherited || slices.Contains(settings, name)) && IsSecretSetting(name, value) {
			for _, form := range printedForms(value) {
				s.add(form)
			}
		}
	}
	return s
}

// printedForms are the ways in which a program may print a value, or the part of it that matters.
func printedForms(value string) []string {
	quoted := strconv.Quote(value)
	forms := []string{value, quoted[1 : len(quoted)-1], url.QueryEscape(value), strings.ReplaceAll(url.QueryEscape(value), "+", "%20")}
	if len(value) >= longValue {
		forms = append(forms, base64.RawStdEncoding.EncodeToString([]byte(value)))
	}
	parts := strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })
	if address, err := url.Parse(value); err == nil {
		password, _ := address.User.Password()
		parts = append(parts, password)
	}
	for _, part := range parts {
		// The first and last lines of a PEM block are those of every other.
		if part = strings.TrimSpace(part); len(part) >= longValue && !strings.HasPrefix(part, "-----") {
			forms = append(forms, part)
		}
	}
	return forms
}

func (s *Secrets) add(text string) {
	size := min(len(text), pieceBytes)
	for start := 0; start < len(text); start += size {
		piece := text[min(start, len(text)-size):][:size]
		s.keep(fingerprint{Length: size, Rolling: rollingSum(piece), SHA256: digestOf(piece)})
	}
}

func (s *Secrets) keep(one fingerprint) {
	if one.Length > 0 && one.Length <= pieceBytes && !slices.Contains(s.prints, one) {
		s.prints = append(s.prints, one)
	}
}

func digestOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// rollingBase is that of the Rabin-Karp hash.
const rollingBase = 263

func rollingSum(text string) (sum uint16) {
	for i := range len(text) {
		sum = sum*rollingBase + uint16(text[i])
	}
	return sum
}

// scan masks each place in the line that has the fingerprint.
func (f fingerprint) scan(found *findings) {
	text := found.text
	if len(text) < f.Length {
		return
	}
	power := uint16(1)
	for range f.Length {
		power *= rollingBase
	}
	sum := rollingSum(text[:f.Length])
	for start, end := 0, f.Length; end <= len(text); start, end = start+1, end+1 {
		if sum == f.Rolling && (f.Length >= longValue || standsAlone(text, start, end)) && digestOf(text[start:end]) == f.SHA256 {
			found.add(start, end)
		}
		sum = sum*rollingBase + uint16(at(text, end)) - power*uint16(text[start])
	}
}

// standsAlone reports whether text[start:end] is not part of a longer word.
func standsAlone(text string, start, end int) bool {
	if isAlnum(at(text, end)) {
		return false
	}
	if !isAlnum(at(text, start-1)) {
		return true
	}
	// The letter before it may end a colour sequence or a \n.
	escape := strings.LastIndexAny(text[:start], "\\\x1b")
	return escape >= 0 && skipEscape(text, escape) == start
}

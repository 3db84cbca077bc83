package registry

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"alicectl/agent/api"
	"alicectl/registry/file"
)

const (
	maxNameLength = 80
	maxPort       = 65535
)

// A rule checks a value, be it from a file, a flag or a variable, and returns
// its usual form. The error reads on from the value's name, as in "port must
// be...", and never quotes the value, which may be a secret.
type rule func(text string) (string, error)

func anyText(text string) (string, error) { return text, nil }

// processText is whatever fits in an argument or an environment variable.
func processText(text string) (string, error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return "", errors.New("must be UTF-8 text with no NUL")
	}
	return text, nil
}

func commandLine(text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", errors.New("must not be blank")
	}
	return processText(text)
}

func plainText(text string) (string, error) {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '\x7f' }) {
		return "", errors.New("must not hold control characters")
	}
	return commandLine(text)
}

// displayName counts in UTF-16 units, so that OpenAlice accepts what we do.
func displayName(text string) (string, error) {
	text = strings.TrimSpace(text)
	if len(utf16.Encode([]rune(text))) > maxNameLength {
		return "", fmt.Errorf("must be at most %d characters long", maxNameLength)
	}
	return plainText(text)
}

// newText is check for a value that is about to be saved where OpenAlice reads it. JavaScript takes
// U+FEFF for a space, and OpenAlice refuses the whole file if that leaves a name blank or splits an SSH target.
func newText(check rule) rule {
	return func(text string) (string, error) {
		if strings.Contains(text, file.BOM) {
			return "", errors.New("must not hold a byte order mark (U+FEFF)")
		}
		return check(text)
	}
}

func keyText(text string) (string, error) {
	if !ValidKey(text) {
		return "", fmt.Errorf("must be a lower-case letter followed by at most %d of a-z, 0-9, _ and -", maxKeyLength-1)
	}
	return text, nil
}

func portNumber(text string) (string, error) {
	port, err := strconv.Atoi(text)
	if err != nil || port < 1 || port > maxPort {
		return "", fmt.Errorf("must be a whole number from 1 to %d", maxPort)
	}
	return strconv.Itoa(port), nil
}

func trueOrFalse(text string) (string, error) {
	if text != "true" && text != "false" {
		return "", errors.New("must be true or false")
	}
	return text, nil
}

func providerName(text string) (string, error) {
	if kind := api.ProviderKind(text); !kind.IsOpenAlice() && !kind.IsOurs() {
		return "", errors.New("must be source, bundle, bun, command or builtin")
	}
	return text, nil
}

func productName(text string) (string, error) {
	if product := api.Product(text); product != api.ProductTrader && product != api.ProductNano {
		return "", errors.New("must be trader or nano")
	}
	return text, nil
}

func urlPath(text string) (string, error) {
	if !strings.HasPrefix(text, "/") || strings.ContainsFunc(text, unicode.IsSpace) {
		return "", errors.New("must begin with / and hold no spaces")
	}
	return plainText(text)
}

// searchPath refuses a relative or empty element, which would run programs from wherever the Runtime happens to stand.
func (r *Registry) searchPath(text string) (string, error) {
	dirs := strings.Split(text, ":")
	for i, dir := range dirs {
		var err error
		if dirs[i], err = r.absolutePath(dir); err != nil {
			return "", fmt.Errorf("is a list split by colons, and its element %d %w", i+1, err)
		}
	}
	return strings.Join(dirs, ":"), nil
}

func excludePatterns(text string) (string, error) {
	for i, pattern := range strings.Split(text, ":") {
		if err := api.CheckExclude(pattern); err != nil {
			return "", fmt.Errorf("is a list split by colons, and its element %d %w", i+1, err)
		}
	}
	return plainText(text)
}

func sshTarget(text string) (string, error) {
	if strings.HasPrefix(text, "-") || strings.ContainsFunc(text, unicode.IsSpace) {
		return "", errors.New("must not begin with - or hold spaces")
	}
	return plainText(text)
}

func machineID(text string) (string, error) {
	if !isHex(text, machineIDLength) {
		return "", fmt.Errorf("must be %d lower-case hex digits", machineIDLength)
	}
	return text, nil
}

func trimmed(check rule) rule {
	return func(text string) (string, error) { return check(strings.TrimSpace(text)) }
}

// modeVariable refuses a value that OpenAlice would ignore, and then trade in pro.
func modeVariable(name string) rule {
	words := []string{"1", "true", "yes", "on", "0", "false", "no", "off"}
	choices := "true or false"
	if name == api.ModeVariable {
		words, choices = []string{"lite", "readonly", "pro"}, "lite, readonly or pro"
	}
	return func(text string) (string, error) {
		word := strings.ToLower(strings.TrimSpace(text))
		if !slices.Contains(words, word) {
			return "", fmt.Errorf("must be %s, not %.40q, which OpenAlice would ignore", choices, text)
		}
		return word, nil
	}
}

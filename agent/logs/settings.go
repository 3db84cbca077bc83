package logs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// IsSecretSetting reports whether the value of a variable that the user has set must be hidden.
// Any may be, so it is unless hiding it would only spoil a log: 1, UTC, readonly, a port or a path.
func IsSecretSetting(name, value string) bool {
	const shortestSecret, shortestUnnamed = 4, 6
	switch {
	case len(value) < shortestSecret || isCommonWord(value) || isExistingPath(value):
		return false
	case suggestsSecret(name):
		return true
	default:
		return len(value) >= shortestUnnamed && !isHarmlessName(name)
	}
}

func suggestsSecret(name string) bool {
	words := strings.Split(strings.ToUpper(name), "_")
	return IsSecretName(name) || slices.ContainsFunc(words, func(word string) bool {
		return isListed(word, "KEY PIN PASS PASSWORD PASSCODE SECRET TOKEN OTP TOTP")
	})
}

func isCommonWord(value string) bool {
	return isListed(strings.ToLower(value), "true false none null auto always never default enabled disabled "+
		"trace debug verbose info warn warning error silent lite readonly read-only paper live sandbox testnet mainnet "+
		"production development staging test localhost 127.0.0.1 0.0.0.0")
}

func isHarmlessName(name string) bool {
	lastWord := name[strings.LastIndexByte(name, '_')+1:]
	return strings.HasPrefix(name, "LC_") ||
		isListed(name, "TZ LANG LANGUAGE TERM SHELL EDITOR USER LOGNAME TMPDIR NODE_ENV NODE_OPTIONS NO_PROXY no_proxy") ||
		isListed(lastWord, "PATH DIR HOME ROOT PORT MODE LEVEL MODEL TIMEZONE TIMEOUT INTERVAL MS VERSION")
}

func isExistingPath(value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Lstat(value)
	return err == nil
}

func isListed(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

package logs

import (
	"slices"
	"strings"
)

// scanAssignment masks the value in `name: value` and `name=value`, where the name ends at nameEnd.
func (s *findings) scanAssignment(nameEnd int) {
	text := s.text
	i := skipGap(text, skipQuote(text, nameEnd))
	switch c := at(text, i); {
	case c == '=' && at(text, i+1) == '>', c == ':' && at(text, i+1) == '=':
		i += 2
	case c == ':', c == '=':
		i++
	case c == '%' && hasPrefixFold(text[i:], "%3d"):
		i += 3
	case c == ',' && isPairedHeader(text, nameEnd) && skipQuote(text, skipGap(text, i+1)) > skipGap(text, i+1):
		i++
	default:
		return
	}
	switch name, value := text[:nameEnd], skipQuote(text, skipGap(text, i)); {
	case isSecretHeader(name):
		s.maskValue(skipGap(text, i), headerEnd)
	case IsSecretName(name), mayNameKey(name) && looksLikeKey(text, value), isBrokerField(text, nameEnd, value):
		s.maskValue(skipGap(text, i), bareEnd)
	}
}

// isPairedHeader reports whether the name that ends at nameEnd is a header's in a list, as in ["X-Api-Key", "value"].
func isPairedHeader(text string, nameEnd int) bool {
	if skipQuote(text, nameEnd) == nameEnd {
		return false
	}
	start := nameEnd
	for isNameByte(at(text, start-1)) {
		start--
	}
	name := text[start:nameEnd]
	return isQuote(at(text, start-1)) && strings.IndexByte(name, '-') > 0
}

// mayNameKey reports whether text ends in a name such as alpaca_key, which is a secret's only if its value looks the part.
func mayNameKey(text string) bool {
	return slices.ContainsFunc([]string{"_key", "-key", "Key", "_sign", "-sign", "_API"}, func(ending string) bool {
		return strings.HasSuffix(text, ending)
	})
}

// looksLikeKey reports whether a long word of letters and digits starts at i.
func looksLikeKey(text string, i int) bool {
	const shortest, enough = 16, 128
	text = text[:min(len(text), i+enough)]
	word := text[i:skip(text, i, isTokenByte)]
	return len(word) >= shortest && strings.ContainsAny(word, "0123456789") && strings.ToLower(word) != strings.ToUpper(word)
}

// scanFlag masks the value in `--name value`, also in a printed list of arguments.
func (s *findings) scanFlag(start int) {
	text := s.text
	if at(text, start-1) != '-' || isAlnum(at(text, start-2)) {
		return
	}
	const longestFlag = 64
	end := skip(text[:min(len(text), start+longestFlag)], start, isNameByte)
	value := skipQuote(text, end)
	if value > end && at(text, value) == ',' {
		value++
	} else if !isSpace(at(text, value)) {
		return
	}
	value = skipGap(text, value)
	switch name := text[start:end]; {
	case strings.HasPrefix(text[skipQuote(text, value):], "--"):
	case IsSecretName(name), isSecretHeader(name):
		s.maskValue(value, bareEnd)
	case name == "u", name == "user":
		if strings.Contains(text[value:skip(text, value, isNotSpace)], ":") {
			s.maskValue(value, bareEnd)
		}
	}
}

// isSecretHeader reports whether text ends in the name of a header whose value may hold spaces.
func isSecretHeader(text string) bool {
	return endsInName(text, "authorization") || endsInName(text, "cookie") || endsInName(text, "cookies") ||
		lastName(text) == "x-auth" // Bitstamp's
}

// IsSecretName reports whether text ends in the name of a secret. Only the end
// counts: botToken is a secret, and tokens and tokenConfigured are not.
func IsSecretName(text string) bool {
	text = strings.TrimRight(text, "0123456789_")
	for _, name := range [...]string{
		"token", "secret", "secrets", "password", "passwords", "passwd", "passphrase",
		"credential", "credentials", "signature", "mnemonic", "seedphrase", "jwt",
		"apikey", "apikeys", "accesskey", "accountkey", "authkey", "encryptionkey", "masterkey",
		"privatekey", "privkey", "sealingkey", "secretkey", "secretkeybase", "signingkey",
		"keyid", "secretid", "appkey", "clientkey", "consumerkey", "subscriptionkey", "walletkey", "apisign", "accesssign",
		"listenkey", "sessionkey", "twofa", "otp", "authent", "authsig", "restsign", "signedchallenge",
	} {
		if endsInName(text, name) {
			return true
		}
	}
	// These are ordinary words in any other spelling or place.
	for _, ending := range [...]string{
		"_KEY", "-KEY", "-Key", "_PASS", "_pass", "_PWD", "_pwd", "_AUTH", "_auth", "-SIGN",
		"?key", "&key", "?sig", "&sig", "?auth", "&auth", "?pass", "&pass", ";Pwd", ";PWD", `"pass`, `"pwd`,
		"?pwd", "&pwd", "'pwd",
	} {
		if strings.HasSuffix(text, ending) {
			return true
		}
	}
	return false
}

// endsInName ignores case and what joins words, so that "apikey" finds API_KEY, api-key and "API key".
func endsInName(text, name string) bool {
	i := len(text) - 1
	for j := len(name) - 1; j >= 0; j-- {
		if c := at(text, i); c == '_' || c == '-' || c == ' ' || c == '.' {
			i--
		}
		if lower(at(text, i)) != name[j] {
			return false
		}
		i--
	}
	return true
}

// maskValue masks the value at start. Its quotes stay, so that JSON stays JSON.
func (s *findings) maskValue(start int, unquotedEnd func(text string, start int) int) {
	text := s.text
	if inside := skipQuote(text, start); inside > start {
		s.add(inside, closingQuote(text, start, inside))
		return
	}
	if start < s.valueEnd {
		return // part of a value that is masked already
	}
	if isOneOf(at(text, start), "[{") {
		if isBlank(text[start+1:]) {
			return // the members follow on lines of their own
		}
		s.valueEnd = bareEnd(text, closingBracket(text, start))
	} else {
		switch text[start:bareEnd(text, start)] {
		case "true", "false", "null", "undefined":
			return
		}
		s.valueEnd = unquotedEnd(text, start)
	}
	s.add(start, s.valueEnd)
}

// closingQuote finds the end of the string opened by text[start:inside]. Each
// time that JSON is put inside JSON, a quote's n backslashes become 2n+1.
func closingQuote(text string, start, inside int) int {
	quote, depth := text[inside-1], inside-1-start
	backslashes := 0
	for i := inside; i < len(text); i++ {
		if text[i] == '\\' {
			backslashes++
			continue
		}
		if text[i] == quote && backslashes%(2*depth+2) == depth {
			return i - depth
		}
		backslashes = 0
	}
	return len(text)
}

// closingBracket finds the end of the list or object at start.
func closingBracket(text string, start int) int {
	depth := 0
	for i := start; i < len(text); i++ {
		switch inside := skipQuote(text, i); {
		case inside > i:
			i = skipQuote(text, closingQuote(text, i, inside)) - 1
		case text[i] == '\\':
			i = skip(text, i, isBackslash) - 1
		case isOneOf(text[i], "[{"):
			depth++
		case isOneOf(text[i], "]}"):
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// bareEnd finds the end of an unquoted value. A password may hold punctuation,
// so that ends it only before white space or the next name.
func bareEnd(text string, i int) int {
	isPunctuation := func(c byte) bool { return isOneOf(c, `,;&)]}\`) || isQuote(c) }
	for i < len(text) && !isSpace(text[i]) {
		after := skip(text, i, isPunctuation)
		if after == i {
			i++
			continue
		}
		if after == len(text) || isSpace(text[after]) {
			return i
		}
		nameEnd := skip(text, after, isNameByte)
		isQuery := isOneOf(text[after-1], "&;") && at(text, nameEnd) == '='
		isMember := isQuote(text[after-1]) && skipQuote(text, nameEnd) > nameEnd
		if nameEnd > after && (isQuery || isMember) {
			return i
		}
		i = after
	}
	return i
}

// headerEnd finds the end of a header: that of the line, or of the JSON string that holds it.
func headerEnd(text string, i int) int {
	for ; i < len(text); i++ {
		if text[i] == '"' && text[i-1] != '\\' && (strings.HasPrefix(text[i:], `","`) || text[i:] == `"}`) {
			break
		}
	}
	return i
}

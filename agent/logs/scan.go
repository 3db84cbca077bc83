package logs

import "strings"

// Text is scanned by hand because every status command redacts a little of it,
// and has no time to compile regular expressions.

func isDigit(c byte) bool     { return '0' <= c && c <= '9' }
func isUpper(c byte) bool     { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool     { return 'a' <= c && c <= 'z' }
func isAlnum(c byte) bool     { return isLower(c) || isUpper(c) || isDigit(c) }
func isSpace(c byte) bool     { return c == ' ' || ('\t' <= c && c <= '\r') }
func isNotSpace(c byte) bool  { return !isSpace(c) }
func isQuote(c byte) bool     { return c == '"' || c == '\'' || c == '`' }
func isBackslash(c byte) bool { return c == '\\' }
func isNameByte(c byte) bool  { return isAlnum(c) || c == '_' || c == '-' }
func isBase64(c byte) bool    { return isAlnum(c) || c == '+' || c == '/' || c == '=' }
func isTokenByte(c byte) bool { return isNameByte(c) || isBase64(c) || c == '.' || c == '~' }

func isBlank(line string) bool { return skip(line, 0, isSpace) == len(line) }

func lower(c byte) byte {
	if isUpper(c) {
		return c + 'a' - 'A'
	}
	return c
}

// at is text[i], or 0 outside the text.
func at(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

// skip returns the end of the run of bytes in class that starts at i.
func skip(text string, i int, class func(byte) bool) int {
	for i < len(text) && class(text[i]) {
		i++
	}
	return i
}

// skipEscape passes over a colour sequence, or white space written as \n, \r or \t, at i.
func skipEscape(text string, i int) int {
	if at(text, i) == '\\' && isOneOf(at(text, i+1), "nrt") {
		return i + 2
	}
	return skipColour(text, i)
}

// skipColour passes over a colour sequence at i, raw or escaped.
func skipColour(text string, i int) int {
	if c := at(text, i); c != '\x1b' && c != '\\' {
		return i
	}
	for _, opening := range [...]string{"\x1b[", `\u001b[`, `\x1b[`} {
		if hasPrefixFold(text[i:], opening) {
			end := skip(text, i+len(opening), func(c byte) bool { return isDigit(c) || c == ';' })
			if at(text, end) == 'm' {
				return end + 1
			}
		}
	}
	return i
}

// skipGap passes over white space and escapes.
func skipGap(text string, i int) int {
	for {
		next := skipEscape(text, skip(text, i, isSpace))
		if next == i {
			return i
		}
		i = next
	}
}

// skipQuote passes over one quotation mark at i, however often it was escaped.
func skipQuote(text string, i int) int {
	if end := skip(text, i, isBackslash); isQuote(at(text, end)) {
		return end + 1
	}
	return i
}

// nextWord finds the next run of bytes in class, which is empty at the end of
// the text. The letter that ends a colour sequence or a \n belongs to no word.
func nextWord(text string, i int, class func(byte) bool) (start, end int) {
	for i < len(text) && !class(text[i]) {
		i = max(i+1, skipEscape(text, i))
	}
	return i, skip(text, i, class)
}

// hasPrefixFold ignores the case of ASCII letters in text. The prefix is in lower case.
func hasPrefixFold(text, prefix string) bool {
	if len(text) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if lower(text[i]) != prefix[i] {
			return false
		}
	}
	return true
}

// indexFold is to strings.Index as hasPrefixFold is to strings.HasPrefix.
func indexFold(text, part string) int {
	for i := 0; i+len(part) <= len(text); i++ {
		if lower(text[i]) == part[0] && hasPrefixFold(text[i:], part) {
			return i
		}
	}
	return -1
}

func isOneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

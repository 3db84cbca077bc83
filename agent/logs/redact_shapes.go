package logs

import (
	"bytes"
	"encoding/base64"
	"strings"
)

// scanScheme masks what follows the word at text[start:end], if that is Bearer or Basic.
func (s *findings) scanScheme(start, end int) {
	word := s.text[start:end]
	isBearer := strings.EqualFold(word, "bearer")
	if !isBearer && !strings.EqualFold(word, "basic") {
		return
	}
	from := skipGap(s.text, end)
	if from == end {
		return
	}
	from = skipQuote(s.text, from)
	if isBearer {
		if to := skip(s.text, from, isTokenByte); to-from >= 8 {
			s.add(from, to)
		}
		return
	}
	// "Basic" is an ordinary word, unless user:password follows.
	to := skip(s.text, from, isBase64)
	pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(s.text[from:to], "="))
	if err == nil && bytes.Contains(pair, []byte(":")) {
		s.add(from, to)
	}
}

// scanURL masks the credentials of a URL whose scheme ends at schemeEnd.
func (s *findings) scanURL(schemeEnd int) {
	if !strings.HasPrefix(s.text[schemeEnd:], "://") {
		return
	}
	const longestURL = 2 << 10
	start := schemeEnd + len("://")
	url := s.text[start:min(len(s.text), start+longestURL)]
	url = url[:skip(url, 0, func(c byte) bool { return !isSpace(c) && c != '"' })]

	for _, webhook := range [...]string{"hooks.slack.com/services/", "discord.com/api/webhooks/", "discordapp.com/api/webhooks/"} {
		if strings.HasPrefix(url, webhook) {
			s.add(start+len(webhook), start+skip(url, len(webhook), isTokenByte))
		}
	}

	if strings.HasSuffix(s.text[:schemeEnd], "wss") {
		s.scanStreamURL(start, start+len(url))
	}

	authority, _, _ := strings.Cut(url, "/")
	user, afterColon, hasColon := strings.Cut(authority, ":")
	userinfoEnd := strings.LastIndexByte(authority, '@')
	isPort := afterColon == "" || skip(afterColon, 0, isDigit) == len(afterColon)
	if userinfoEnd < 0 && hasColon && !isPort && at(url, 0) != '[' {
		userinfoEnd = strings.LastIndexByte(url, '@') // the password holds a slash
	}
	const shortestToken = 20 // a longer user name is a token, as Git hosts take them
	if min(len(user), userinfoEnd) >= shortestToken {
		s.add(start, start+userinfoEnd)
	} else {
		s.add(start+len(user)+1, start+userinfoEnd)
	}
}

// scanShape masks a token that shows what it is by how it starts, at text[start:end].
func (s *findings) scanShape(start, end int) {
	text := s.text
	if n := len(s.spans); n > 0 && s.spans[n-1].start <= start && end < s.spans[n-1].end {
		return // part of a token that is masked already
	}
	if prefix, least := issuerPrefix(text[start:end], at(text, end)); prefix > 0 {
		if to := skip(text, start, isNameByte); to-start-prefix >= least {
			s.add(start, to)
		}
	}
	if strings.HasPrefix(text[start:end], "eyJ") { // JSON in base64, as a web token is
		to := skip(text, start, func(c byte) bool { return isNameByte(c) || c == '.' })
		if to-start >= 24 {
			s.add(start, to)
		}
	}
	if at(text, end) == ':' { // a Telegram bot's number, and then its token
		number := strings.TrimPrefix(text[start:end], "bot")
		if len(number) >= 6 && skip(number, 0, isDigit) == len(number) {
			if to := skip(text, end+1, isNameByte); to-end > 30 {
				s.add(end-len(number), to)
			}
		}
	}
}

// issuerPrefix recognises the first word of a well-known kind of token, and
// returns the length of its prefix and the least that must follow.
func issuerPrefix(word string, next byte) (prefix, least int) {
	switch next {
	case '-':
		switch word {
		case "sk":
			return len(word) + 1, 12
		case "glpat", "xoxa", "xoxb", "xoxp", "xoxr", "xoxs", "xapp":
			return len(word) + 1, 16
		case "xai", "pplx", "tvly", "tskey":
			return len(word) + 1, 30
		}
	case '_':
		switch word {
		case "ghp", "gho", "ghr", "ghs", "ghu", "gsk", "whsec", "sk", "rk":
			return len(word) + 1, 20
		case "hf", "npm":
			return len(word) + 1, 34
		case "github":
			return len(word) + 1, 40
		}
	}
	switch word[:min(4, len(word))] {
	case "AKIA", "ASIA":
		if len(word) == 20 {
			return 4, 16
		}
	case "AIza":
		return 4, 30
	}
	if isAlpacaKey(word) {
		return 2, 18
	}
	return 0, 0
}

// isAlpacaKey recognises the id of a paper, live or broker key.
func isAlpacaKey(word string) bool {
	if len(word) != 20 && len(word) != 26 {
		return false
	}
	return isOneOf(word[0], "PAC") && word[1] == 'K' && word == strings.ToUpper(word) && strings.ContainsAny(word, "0123456789")
}

// scanLoneKey masks a line that is nothing but an admin token or a full row of
// a key, in case the line that announced it has been lost.
func (s *findings) scanLoneKey() {
	const adminToken, pemRow, openSSHRow = 43, 64, 70
	start := skip(s.text, 0, isSpace)
	word := strings.TrimRight(s.text[start:], " \t")
	var class func(byte) bool
	switch len(word) {
	case adminToken:
		class = isNameByte
	case pemRow, openSSHRow:
		class = isBase64
	default:
		return
	}
	isHashOrName := word == strings.ToLower(word) || word == strings.ToUpper(word)
	if skip(word, 0, class) == len(word) && !isHashOrName {
		s.add(start, start+len(word))
	}
}

package logs

import "strings"

// The rules here are for the places where a broker's secret has no telling name. OpenAlice trades through Alpaca,
// Interactive Brokers, Longbridge, LeverUp, and any exchange of ccxt.

// lastName is the whole name that text ends in, in lower case, or "" if that is longer than any broker's.
func lastName(text string) string {
	const longest = len("x-authentication")
	start := len(text)
	for isNameByte(at(text, start-1)) {
		start--
		if len(text)-start > longest {
			return ""
		}
	}
	return strings.ToLower(text[start:])
}

// isBrokerField reports whether a whole name is one that a broker gives a secret. For an ordinary word, the value at i decides.
// Gate sends KEY and SIGN, Alpaca's stream key, OKX's and Bitget's sign, and Interactive Brokers answers with session.
func isBrokerField(text string, nameEnd, i int) bool {
	const shortestKey, shortestSession = 16, 32
	switch lastName(text[:nameEnd]) {
	case "x-authentication", "x-pck", "request-api", "tapi-id", "tapi-mac", "orderly-key", "orderly_key", "tfa", "tfacode", "l1sig":
		return true
	case "key", "sign", "sig", "bearer", "publickey":
		return isRandom(text, i, shortestKey)
	case "session", "session_id":
		return isRandom(text, i, shortestSession)
	default:
		return false
	}
}

// isRandom reports whether a long word of hex or base64 stands at i. A name, a symbol or a UUID is none.
func isRandom(text string, i, shortest int) bool {
	const enough = 256
	text = text[:min(len(text), i+enough)]
	end := skip(text, i, isBase64)
	word := text[i:end]
	return len(word) >= shortest && word[0] != '/' && !isTokenByte(at(text, end)) &&
		strings.ContainsAny(word, "0123456789") && strings.ToLower(word) != strings.ToUpper(word)
}

// scanBybit masks the API key that Bybit repeats when it refuses a signature, and the bare list that logs in to its stream.
func (s *findings) scanBybit(start, end int) {
	text := s.text
	switch text[start:end] {
	case "origin":
		const rest = "_string["
		if strings.HasPrefix(text[end:], rest) {
			from := end + len(rest)
			s.add(from, skip(text, from, isAlnum))
		}
	case "auth":
		next, nextEnd := nextWord(text[:min(len(text), end+32)], end, isAlnum)
		list := skip(text, nextEnd, func(c byte) bool { return isQuote(c) || isSpace(c) || isOneOf(c, `\:`) })
		if isQuote(at(text, start-1)) && next < nextEnd && text[next:nextEnd] == "args" && at(text, list) == '[' {
			s.add(list, closingBracket(text, list))
		}
	}
}

// scanStreamURL masks the listen key in the address of a private stream, as Binance's has it. The address is text[start:end].
func (s *findings) scanStreamURL(start, end int) {
	const shortest = 40
	address := s.text[:end]
	for from, to := nextWord(address, start, isAlnum); from < to; from, to = nextWord(address, to, isAlnum) {
		if to-from >= shortest {
			s.add(from, to)
		}
	}
}

package service

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"alicectl/registry/file"
)

// assignment is one KEY=value line of a unit file.
type assignment struct {
	section, key, value string
	// line is the last of those that it spans.
	line int
}

const blanks = " \t\r\n"

// assignments joins continued lines and drops comments, which are whole lines only.
// It keeps any other line that is not UTF-8, since systemd refuses a file for it.
func assignments(content string) []assignment {
	var all []assignment
	var section string
	var continued []string
	// systemd takes each of these for the end of a line.
	content = strings.NewReplacer("\r\n", "\n", "\n\r", "\n", "\r", "\n").Replace(file.TrimBOM(content))
	for i, line := range strings.Split(content+"\n", "\n") {
		if start := strings.TrimLeft(line, blanks); strings.HasPrefix(start, "#") || strings.HasPrefix(start, ";") {
			continue
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			continued = append(continued, line[:len(line)-1])
			continue
		}
		line, continued = strings.Trim(strings.Join(append(continued, line), " "), blanks), nil
		if strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") {
			section = line[1 : len(line)-1]
		} else if key, value, found := strings.Cut(line, "="); found || !utf8.ValidString(line) {
			all = append(all, assignment{section, strings.Trim(key, blanks), strings.Trim(value, blanks), i + 1})
		}
	}
	return all
}

// splitWords undoes quotes and C escapes. After an open quote it returns the words before it, and false.
func splitWords(value string) (words []string, whole bool) {
	var word strings.Builder
	var quote byte
	inWord := false
	for value != "" {
		next, rest := value[0], value[1:]
		switch {
		case next == '\\' && rest != "":
			var text string
			text, rest = unescape(value)
			word.WriteString(text)
		case quote != 0 && next == quote:
			quote = 0
		case quote == 0 && (next == '"' || next == '\''):
			quote = next
		case quote == 0 && strings.IndexByte(blanks, next) >= 0:
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			value, inWord = rest, false
			continue
		default:
			word.WriteByte(next)
		}
		value, inWord = rest, true
	}
	if inWord && quote == 0 {
		words = append(words, word.String())
	}
	return words, quote == 0
}

// unescape reads the escape that value begins with. One that systemd does not know stays as it is.
func unescape(value string) (text, rest string) {
	switch value[1] {
	case 's':
		return " ", value[2:]
	case '"', '\'', ';':
		return value[1:2], value[2:]
	}
	r, multibyte, rest, err := strconv.UnquoteChar(value, 0)
	switch {
	case err != nil:
		return value[:2], value[2:]
	case multibyte:
		return string(r), rest
	default:
		return string([]byte{byte(r)}), rest
	}
}

// specifiers are the values of the % escapes that are known for one unit.
type specifiers map[byte]string

func (s specifiers) expand(text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "%")
		if !found || after == "" {
			return out.String() + text
		}
		value, known := s[after[0]]
		switch {
		case after[0] == '%':
			value = "%"
		case !known:
			value = unresolved
		}
		out.WriteString(before + value)
		text = after[1:]
	}
}

func (s specifiers) words(value string) ([]string, bool) {
	words, whole := splitWords(value)
	for i, word := range words {
		words[i] = s.expand(word)
	}
	return words, whole
}

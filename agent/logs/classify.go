package logs

import (
	"strings"

	"alicectl/agent/api"
)

// class is the level and component of a line, as far as they are known.
type class struct {
	level     api.LogLevel
	component string
}

// classify reads a redacted line. One that continues the line before it, as a stack trace does, shares its class.
func classify(text string, previous class) class {
	body := text[skipGap(text, 0):]
	switch {
	case body == "":
		return class{}
	case isSpace(text[0]) || body == "}" || body == "]":
		if previous.level == "" && strings.HasPrefix(body, "at ") {
			previous.level = api.LevelError
		}
		return previous
	case strings.HasPrefix(body, `{"`):
		return class{level: levelNamed(member(body, "level")), component: componentNamed(member(body, "scope"))}
	default:
		return classifyText(body)
	}
}

// member finds a plain value in a JSON line. A decoder would refuse a line that was cut.
func member(line, name string) string {
	_, value, _ := strings.Cut(line, `"`+name+`":`)
	start := skipQuote(value, skip(value, 0, isSpace))
	return value[start:skip(value, start, isTagByte)]
}

// classifyText reads the prefixes of a line: a time, and then tags in any order.
func classifyText(text string) class {
	var c class
	if isTime := at(text, 4) == '-' && at(text, 10) == 'T' && isDigit(text[0]); isTime || strings.HasPrefix(text, "(node:") {
		text = text[skip(text, 0, isNotSpace):]
	}
	for {
		tag, rest := cutTag(text[skipGap(text, 0):])
		level := levelNamed(tag)
		if tag == "" || (level == "" && c.component != "") {
			break
		}
		if level == "" {
			c.component = componentNamed(tag)
		} else if c.level == "" {
			c.level = level
		}
		text = rest
	}
	if c.level == "" && (strings.Contains(text, "Error: ") || strings.Contains(text, "Error [")) {
		c.level = api.LevelError
	}
	if c.level == "" && c.component == "guardian" {
		c.level = guardianLevel(text)
	}
	return c
}

// cutTag takes `[tag]`, `tag:`, `TAG[account]:` or a level in capitals from the start of text.
func cutTag(text string) (tag, rest string) {
	if at(text, 0) == '[' {
		end := skip(text, 1, isTagByte)
		if at(text, end) != ']' || strings.HasPrefix(text, redacted) {
			return "", text
		}
		return text[1:end], text[end+1:]
	}
	end := skip(text, 0, isNameByte)
	tag, rest = text[:end], text[skipColour(text, end):]
	isLevel := levelNamed(tag) != ""
	switch {
	case strings.HasPrefix(rest, ": ") && (isLevel || (isLower(at(tag, 0)) && tag == strings.ToLower(tag))):
		return tag, rest[1:]
	case at(rest, 0) == ' ' && isLevel && tag == strings.ToUpper(tag):
		return tag, rest
	case at(rest, 0) == '[':
		if account := skip(rest, 1, isTagByte); strings.HasPrefix(rest[account:], "]:") {
			return tag, rest[account+len("]:"):]
		}
	}
	return "", text
}

func isTagByte(c byte) bool { return isNameByte(c) || c == '/' || c == '.' || c == ':' }

// levelNamed also knows the numbers that pino writes, and JavaScript's errors and warnings.
func levelNamed(name string) api.LogLevel {
	switch strings.ToLower(name) {
	case "trace", "debug", "10", "20":
		return api.LevelDebug
	case "info", "notice", "30":
		return api.LevelInfo
	case "warn", "warning", "40":
		return api.LevelWarn
	case "error", "fatal", "panic", "50", "60":
		return api.LevelError
	}
	switch {
	case strings.HasSuffix(name, "Error"):
		return api.LevelError
	case strings.HasSuffix(name, "Warning"):
		return api.LevelWarn
	}
	return ""
}

// componentNamed gives one name to [guardian/prod] and [guardian], and to UTA and uta.
func componentNamed(tag string) string {
	name, _, _ := strings.Cut(tag, "/")
	return strings.ToLower(name)
}

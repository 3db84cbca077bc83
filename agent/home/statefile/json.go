package statefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"unicode/utf8"
)

// MaxDepth bounds nesting, which costs stack to read and indentation to write back.
const MaxDepth = 64

// ReadJSON fills value from a file. If there is none, it leaves value as it is.
func ReadJSON[T any](path string, limit int64, value *T) error {
	data, err := Read(path, limit)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return Decode(path, data, value)
}

// Decode fills value from the JSON that was read from path.
func Decode[T any](path string, data []byte, value *T) error {
	data = bytes.TrimPrefix(data, []byte(ByteOrderMark))
	switch {
	case !utf8.Valid(data): // encoding/json would put U+FFFD in place of each accent
		return Invalid(path, "not UTF-8 text").WithHint("save it as UTF-8")
	case TooDeep(data):
		return Invalid(path, "nested over %d deep", MaxDepth)
	}
	err := json.Unmarshal(data, value)
	if line := SyntaxLine(data, err); line > 0 {
		return Invalid(path, "not valid JSON (line %d)", line).WithHint("JSON allows no comment, and no comma before } or ]")
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return Invalid(path, "%s has the wrong type", mismatch.Field)
	}
	if err != nil {
		return Invalid(path, "not of the expected shape")
	}
	return nil
}

// Compact is value as one line of JSON, with <, > and & left as they are.
func Compact[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// WriteJSON replaces a file with value, laid out as OpenAlice does. It refuses
// to write what could not be read again under limit.
func WriteJSON[T any](path string, limit int64, value T) error {
	data, err := layOut(path, limit, value)
	if err != nil {
		return err
	}
	return Write(path, data)
}

func layOut[T any](path string, limit int64, value T) ([]byte, error) {
	data, err := Compact(value)
	if err != nil {
		return nil, err
	}
	if TooDeep(data) {
		return nil, Invalid(path, "with this change it would be nested over %d deep", MaxDepth)
	}
	var laidOut bytes.Buffer
	if err := json.Indent(&laidOut, append(data, '\n'), "", "  "); err != nil {
		return nil, err
	}
	if int64(laidOut.Len()) > limit {
		return nil, TooLarge("with this change, "+path, limit)
	}
	return laidOut.Bytes(), nil
}

// TooDeep reports whether JSON, valid or not, is nested past MaxDepth.
func TooDeep[Text string | []byte](text Text) bool {
	depth, inString := 0, false
	for i := 0; i < len(text) && depth <= MaxDepth; i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case inString:
		case c == '[', c == '{':
			depth++
		case c == ']', c == '}':
			depth--
		}
	}
	return depth > MaxDepth
}

// SyntaxLine is the line of data that an error of encoding/json is about, or 0 unless it is one of syntax.
func SyntaxLine(data []byte, err error) int {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return 1 + bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n"))
	}
	return 0
}

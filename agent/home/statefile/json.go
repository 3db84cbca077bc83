package statefile

import (
	"encoding/json"
	"errors"
	"io/fs"
	"unicode/utf8"

	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// ReadJSON fills value from a file. If there is none, it leaves value as it is.
func ReadJSON[T any](path string, limit int64, value *T) error {
	data, err := file.Read(path, limit)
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
	data = file.TrimBOM(data)
	switch {
	case !utf8.Valid(data): // encoding/json would put U+FFFD in place of each accent
		return Invalid(path, "not UTF-8 text").WithHint("save it as UTF-8")
	case jsontree.TooDeep(data):
		return Invalid(path, "nested over %d deep", jsontree.MaxDepth)
	}
	err := json.Unmarshal(data, value)
	if line := jsontree.SyntaxLine(data, err); line > 0 {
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

// WriteJSON replaces a file with value, laid out as OpenAlice does. It refuses
// to write what could not be read again under limit.
func WriteJSON[T any](path string, limit int64, value T) error {
	data, err := layOut(path, limit, value)
	if err != nil {
		return err
	}
	return file.Write(path, data)
}

func layOut[T any](path string, limit int64, value T) ([]byte, error) {
	data, err := jsontree.Compact(value)
	if err != nil {
		return nil, err
	}
	if jsontree.TooDeep(data) {
		return nil, Invalid(path, "with this change it would be nested over %d deep", jsontree.MaxDepth)
	}
	data, err = jsontree.Indent(data)
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, file.TooLarge("with this change, "+path, limit)
	}
	return data, nil
}

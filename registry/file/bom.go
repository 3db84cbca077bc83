package file

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// BOM is the byte order mark that some editors put at the start of UTF-8 text.
const BOM = "\uFEFF"

// TrimBOM removes a leading byte order mark.
func TrimBOM[Text string | []byte](text Text) Text {
	if len(text) >= len(BOM) && string(text[:len(BOM)]) == BOM {
		return text[len(BOM):]
	}
	return text
}

// DecodeBOM is TrimBOM for a stream. It also converts text that is marked as UTF-16.
func DecodeBOM() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

const (
	identityPrefix = "OpenAlice Bun native release payload v1\n"
	maxDepth       = 32
)

// Identity computes the content identity of a release.json, which must be valid JSON. It is a hash of every other
// field, unknown ones included, as JavaScript would write them with all keys and the list of files sorted.
func Identity(document []byte) (string, error) {
	fields := gjson.ParseBytes(document).Map()
	delete(fields, "contentIdentity")
	text := canonical{out: []byte(identityPrefix)}
	text.object(fields, 0)
	if text.tooDeep {
		return "", refuse("%s is nested more than %d deep", ManifestName, maxDepth)
	}
	sum := sha256.Sum256(text.out)
	return hex.EncodeToString(sum[:8]), nil
}

// canonical builds the one spelling of a document.
type canonical struct {
	out     []byte
	tooDeep bool
}

func (c *canonical) value(value gjson.Result, depth int) {
	switch {
	case depth > maxDepth:
		c.tooDeep = true
	case value.IsObject():
		c.object(value.Map(), depth)
	case value.IsArray():
		c.array(value.Array(), depth)
	case value.Type == gjson.String:
		c.text(value.Str)
	case value.Type == gjson.Number:
		c.out = strconv.AppendFloat(c.out, value.Num, 'f', -1, 64)
	default:
		c.out = append(c.out, value.Raw...)
	}
}

func (c *canonical) object(fields map[string]gjson.Result, depth int) {
	c.out = append(c.out, '{')
	for i, key := range slices.SortedFunc(maps.Keys(fields), compareUTF16) {
		c.separate(i)
		c.text(key)
		c.out = append(c.out, ':')
		if depth == 0 && key == "files" {
			c.array(sortedByPath(fields[key].Array()), depth+1)
		} else {
			c.value(fields[key], depth+1)
		}
	}
	c.out = append(c.out, '}')
}

func (c *canonical) array(items []gjson.Result, depth int) {
	c.out = append(c.out, '[')
	for i, item := range items {
		c.separate(i)
		c.value(item, depth+1)
	}
	c.out = append(c.out, ']')
}

func (c *canonical) separate(index int) {
	if index > 0 {
		c.out = append(c.out, ',')
	}
}

// text escapes less than encoding/json can be made to: JavaScript leaves U+2028 and U+2029 as they are.
func (c *canonical) text(text string) {
	c.out = append(c.out, '"')
	for _, b := range []byte(text) {
		switch {
		case b == '"' || b == '\\':
			c.out = append(c.out, '\\', b)
		case b >= '\b' && b <= '\r' && b != '\v':
			c.out = append(c.out, '\\', "btn-fr"[b-'\b'])
		case b < ' ':
			c.out = fmt.Appendf(c.out, `\u%04x`, b)
		default:
			c.out = append(c.out, b)
		}
	}
	c.out = append(c.out, '"')
}

func sortedByPath(files []gjson.Result) []gjson.Result {
	slices.SortStableFunc(files, func(a, b gjson.Result) int { return compareUTF16(a.Get("path").Str, b.Get("path").Str) })
	return files
}

func compareUTF16(a, b string) int {
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}

package invocation

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// Flag is one property of a command's JSON Schema.
type Flag struct {
	// Property is its name in the arguments.
	Property    string
	Description string
	Required    bool
	// Types are those that JSON Schema allows it, less null. None means any.
	Types []string
	// Choices are the values it may have, if they are listed.
	Choices []string
}

// Name is how the flag is best typed, without its dashes.
func (f Flag) Name() string {
	var dashed strings.Builder
	for _, r := range f.Property {
		if unicode.IsUpper(r) {
			dashed.WriteByte('-')
		}
		dashed.WriteRune(unicode.ToLower(r))
	}
	if name := dashed.String(); name[0] != '-' && camelCase(name) == f.Property {
		return name
	}
	return f.Property
}

// Is reports whether the flag has that type and no other.
func (f Flag) Is(kind string) bool { return slices.Equal(f.Types, []string{kind}) }

func camelCase(name string) string {
	words := strings.Split(name, "-")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// Flags are a schema's properties, in its own order.
func Flags(schema json.RawMessage) []Flag {
	required := texts(gjson.GetBytes(schema, "required"))
	var flags []Flag
	for name, property := range gjson.GetBytes(schema, "properties").ForEach {
		if name.Str == "" {
			continue
		}
		flag := Flag{Property: name.Str, Required: slices.Contains(required, name.Str)}
		for _, form := range slices.Concat([]gjson.Result{property}, property.Get("anyOf").Array(), property.Get("oneOf").Array()) {
			flag.Description = cmp.Or(flag.Description, form.Get("description").Str)
			flag.Types = append(flag.Types, texts(form.Get("type"))...)
			flag.Choices = append(flag.Choices, texts(form.Get("enum"))...)
		}
		slices.Sort(flag.Types)
		flag.Types = slices.DeleteFunc(slices.Compact(flag.Types), func(kind string) bool { return kind == "null" })
		flags = append(flags, flag)
	}
	return flags
}

// texts reads one value or a list of them.
func texts(value gjson.Result) []string {
	var all []string
	for _, one := range value.Array() {
		all = append(all, one.String())
	}
	return all
}

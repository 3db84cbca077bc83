// Package invocation turns the words typed after exec into a command's JSON arguments, using the command's own schema. The
// command may be a trade, so an ambiguous word is refused and never ignored.
package invocation

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"alicectl/agent/api/fault"
	"alicectl/registry"
	"alicectl/registry/file"
)

// metadataProperty collects the pairs of --meta.
const metadataProperty = "metadataFilter"

// Line is the words after the CLI's name, parsed as far as is possible without a manifest.
type Line struct {
	Group, Verb string
	Help        bool
	// Output is the file that --output names.
	Output string
	// Flags are the words that Arguments reads.
	Flags []string
}

// Scan finds the group, the verb, and the flags that are not the command's.
func Scan(words []string) (Line, error) {
	var line Line
	for i := 0; i < len(words); i++ {
		name, value, hasValue := strings.Cut(words[i], "=")
		switch word := words[i]; {
		case word == "--help" || word == "-h":
			line.Help = true
		case name == "--output":
			if !hasValue && takesNext(words, i) {
				i++
				value = words[i]
			}
			if value == "" || line.Output != "" {
				return line, usage("--output needs one file")
			}
			if value == "-" {
				return line, usage("--output needs a file's name, not -").WithHint("without --output, the result goes to standard output")
			}
			line.Output = value
		case line.Verb != "":
			line.Flags = append(line.Flags, word)
		case strings.HasPrefix(word, "-") || word == "":
			return line, usage("expected a group or a verb, but got %q", name).WithHint(selectorsHint)
		case line.Group == "":
			line.Group = word
		default:
			line.Verb = word
		}
	}
	return line, nil
}

const selectorsHint = "put alicectl's own flags before the CLI's name, and the command's flags after its verb"

func takesNext(words []string, i int) bool {
	return i+1 < len(words) && !strings.HasPrefix(words[i+1], "--")
}

func usage(format string, args ...any) *fault.Error {
	return fault.Errorf(fault.CodeUsage, format, args...)
}

// ReadFile gives the content of the file that a flag names, which is "-" for standard input.
type ReadFile func(path string) ([]byte, error)

// arguments are those of one command, while its flags are being read.
type arguments struct {
	flags    []Flag
	readFile ReadFile

	values    map[string]json.RawMessage
	lists     map[string][]json.RawMessage
	metadata  map[string]string
	stdinUsed bool
}

// Arguments maps flags to the properties of a schema. Numbers stay text, for the gateway to convert.
func Arguments(schema json.RawMessage, words []string, readFile ReadFile) (json.RawMessage, error) {
	a := arguments{
		flags: Flags(schema), readFile: readFile,
		values: map[string]json.RawMessage{}, lists: map[string][]json.RawMessage{}, metadata: map[string]string{},
	}
	previous := "the verb"
	for i := 0; i < len(words); i++ {
		word, isFlag := strings.CutPrefix(words[i], "--")
		if !isFlag {
			// The word is not repeated: it may be the rest of a secret that lacked its quotes.
			return nil, usage("a stray word follows %s", previous).WithHint("put each value after its --flag, in quotes if it has spaces")
		}
		name, value, hasValue := strings.Cut(word, "=")
		if !hasValue && takesNext(words, i) {
			i++
			value, hasValue = words[i], true
		}
		if err := a.add(name, value, hasValue); err != nil {
			return nil, err
		}
		previous = "--" + name
	}
	for property, list := range a.lists {
		a.values[property] = encode(list)
	}
	if len(a.metadata) > 0 {
		if a.values[metadataProperty] != nil {
			return nil, usage("--meta and --metadata-filter cannot both be given")
		}
		a.values[metadataProperty] = encode(a.metadata)
	}
	return encode(a.values), nil
}

// encode cannot fail, because it is given only text and JSON that has been checked.
func encode[T any](value T) json.RawMessage {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return json.RawMessage(strings.TrimSpace(out.String()))
}

func (a *arguments) find(name string) (Flag, bool) {
	for _, property := range []string{name, camelCase(name)} {
		if at := slices.IndexFunc(a.flags, func(f Flag) bool { return f.Property == property }); at >= 0 {
			return a.flags[at], true
		}
	}
	return Flag{}, false
}

func (a *arguments) add(name, value string, hasValue bool) error {
	if !utf8.ValidString(value) {
		return usage("the value of --%s is not UTF-8 text", name)
	}
	if flag, known := a.find(name); known {
		// An unset shell variable must not turn a symbol, or the text that is replaced, into "true".
		if !hasValue && flag.Is("string") && !slices.Contains(flag.Choices, "true") {
			return usage("--%s needs a value", name).WithHint("write one that begins with -- as --%s=VALUE", name)
		}
		if !hasValue {
			value = "true"
		}
		a.set(flag, value)
		return nil
	}
	base, fromFile := strings.CutSuffix(name, "-file")
	if flag, known := a.find(base); known && fromFile && slices.Contains(flag.Types, "string") {
		return a.setFromFile(flag, value)
	}
	if _, known := a.find(metadataProperty); known && name == "meta" {
		key, wanted, isPair := strings.Cut(value, "=")
		if !isPair || key == "" {
			return usage("--meta takes NAME=VALUE")
		}
		a.metadata[key] = wanted
		return nil
	}
	return a.unknown(name)
}

func (a *arguments) set(flag Flag, text string) {
	value := encode(text)
	switch {
	case flag.Is("string"): // a title such as [2026] is not a list
	case slices.Contains(flag.Types, "boolean") && (text == "true" || text == "false"),
		(strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && json.Valid([]byte(text)):
		value = json.RawMessage(text)
	}
	if !flag.Is("array") {
		a.values[flag.Property] = value
		return
	}
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		items = []json.RawMessage{value}
	}
	a.lists[flag.Property] = append(append([]json.RawMessage{}, a.lists[flag.Property]...), items...)
}

func (a *arguments) setFromFile(flag Flag, path string) error {
	switch {
	case path == "":
		return usage("--%s-file needs a file, or - for standard input", flag.Name())
	case path == "-" && a.stdinUsed:
		return usage("only one flag can read standard input")
	}
	a.stdinUsed = a.stdinUsed || path == "-"
	content, err := a.readFile(path)
	if err != nil {
		return fault.Wrap(err, "--%s-file", flag.Name())
	}
	if !utf8.Valid(content) || slices.Contains(content, 0) { // UTF-16 can pass for UTF-8 with NULs
		return usage("--%s-file: %s is not UTF-8 text", flag.Name(), path)
	}
	text := file.TrimBOM(string(content))
	if cut, hadNewline := strings.CutSuffix(text, "\n"); hadNewline && flag.Property != "body" {
		text = strings.TrimSuffix(cut, "\r")
	}
	a.values[flag.Property] = encode(text)
	return nil
}

func (a *arguments) unknown(name string) error {
	failure := usage("the command has no flag --%s", name)
	if slices.Contains([]string{"machine", "project", "home", "ssh-config", "json"}, name) {
		return failure.WithHint(selectorsHint)
	}
	names := make([]string, len(a.flags))
	for i, flag := range a.flags {
		names[i] = flag.Name()
	}
	if meant := registry.Suggest(name, names); meant != "" {
		return failure.WithHint("did you mean --%s?", meant)
	}
	return failure
}

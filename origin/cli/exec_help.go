package cli

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin/invocation"
)

// execHelp shows as much of the manifest as the words have narrowed it to.
func (a *app) execHelp(cli string, manifest api.Manifest, line invocation.Line) error {
	verbs := manifest.Groups[line.Group]
	verb := verbs[line.Verb]
	if a.flags.json {
		if line.Verb != "" {
			verbs = map[string]api.Verb{line.Verb: verb}
		}
		if line.Group != "" {
			manifest.Groups = map[string]map[string]api.Verb{line.Group: verbs}
		}
		return emit(a, manifest)
	}

	var description, heading string
	var rows [][]string
	switch {
	case line.Group == "":
		description, heading = manifest.Description, "Groups:"
		for _, group := range slices.Sorted(maps.Keys(manifest.Groups)) {
			rows = append(rows, []string{"", group, firstLine(manifest.GroupDescriptions[group])})
		}
	case line.Verb == "":
		description, heading = manifest.GroupDescriptions[line.Group], "Verbs:"
		for _, name := range slices.Sorted(maps.Keys(verbs)) {
			rows = append(rows, []string{"", name, firstLine(verbs[name].Description)})
		}
	default:
		description, heading, rows = verb.Description, "Flags:", flagRows(invocation.Flags(verb.Schema))
	}
	a.printf("Usage: %s exec %s %s %s [flags]", a.name, cli, cmp.Or(line.Group, "GROUP"), cmp.Or(line.Verb, "VERB"))
	if description != "" {
		a.printLines("\n" + strings.TrimSpace(description))
	}
	if len(rows) > 0 {
		a.printLines("\n" + heading)
		a.table(rows)
	}
	return nil
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}

func flagRows(flags []invocation.Flag) [][]string {
	var rows [][]string
	for _, flag := range flags {
		value := cmp.Or(strings.ToUpper(strings.Join(flag.Types, "|")), "VALUE")
		notes := strings.Fields(flag.Description)
		switch {
		case flag.Is("boolean"):
			value = ""
		case flag.Is("array"):
			value, notes = "VALUE", append(notes, "(repeatable)")
		case flag.Is("object"):
			value = "JSON"
		}
		if len(flag.Choices) > 0 {
			notes = append(notes, "("+strings.Join(flag.Choices, ", ")+")")
		}
		if flag.Required {
			notes = append(notes, "(required)")
		}
		rows = append(rows, []string{"", "--" + flag.Name() + " " + value, strings.Join(notes, " ")})
	}
	return append(rows,
		[]string{"", "--NAME-file FILE", "read the text of --NAME from a file, or for - from standard input"},
		[]string{"", "--output FILE", "write the result to a new file"})
}

package cli

import (
	"context"
	"flag"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/registry"
)

// completions is what could stand at the end of a command line.
type completions struct {
	candidates []candidate
	// paths is "files" or "directories" where the shell should offer those.
	paths string
}

type candidate struct{ word, about string }

func (o *completions) add(word, about string) {
	o.candidates = append(o.candidates, candidate{word, about})
}

// completions works out the candidates without reaching another machine.
func (a *app) completions(ctx context.Context, before []string, typed string) (completions, error) {
	line := a.scan(before)
	if line.shellWords != nil {
		return completions{}, nil // the programs and files are those of the project's machine
	}
	a.takeSelectors(line)
	if err := a.openOrigin(); err != nil {
		return completions{}, err
	}
	defer a.origin.Close()
	_ = a.splitProject(ctx) // a name that leads nowhere only means fewer candidates
	if line.command.Name == execName && len(line.arguments) > 0 {
		return a.execCompletions(ctx, line.arguments, typed), nil
	}

	// Before any command, the flags are those that choose a project.
	flags := line.command
	if flags == a.root {
		flags = subcommand(a.root, "status")
	}
	placeholderOf := func(name string) (placeholder string) {
		if name == "remote" {
			return "HOST"
		}
		if known := flags.FlagSet.Lookup(name); known != nil && !isSwitch(known) {
			placeholder, _ = flag.UnquoteUsage(known)
		}
		return placeholder
	}
	var offered completions
	name, value, hasValue := strings.Cut(strings.TrimLeft(typed, "-"), "=")
	var awaited string // the placeholder of a flag that stands just before the typed word
	if last := len(line.flags) - 1; last >= 0 && !line.flags[last].hasValue && before[len(before)-1] == dashed(line.flags[last].name) {
		awaited = placeholderOf(line.flags[last].name)
	}
	switch {
	case awaited != "":
		return a.values(ctx, awaited, "", typed), nil
	case strings.HasPrefix(typed, "-") && hasValue:
		return a.values(ctx, placeholderOf(name), dashed(name)+"=", value), nil
	case strings.HasPrefix(typed, "-"):
		visibleFlags(flags, func(f *flag.Flag) {
			_, about := describeFlag(f)
			offered.add(dashed(f.Name), about)
		})
		offered.add("--help", "explain the command")
	case line.command.Name == "help":
		line.command = a.scan(line.arguments).command
		fallthrough
	case len(line.command.Subcommands) > 0:
		for _, sub := range visibleCommands(line.command) {
			offered.add(sub.Name, sub.ShortHelp)
		}
	default:
		if placeholders := strings.Fields(line.command.ShortUsage); len(line.arguments) < len(placeholders) {
			return a.values(ctx, strings.Trim(placeholders[len(line.arguments)], "[]."), "", typed), nil
		}
	}
	return offered, nil
}

// takeSelectors reads them from a line that is too unfinished to parse.
func (a *app) takeSelectors(line commandLine) {
	for _, given := range line.flags {
		switch given.name {
		case "machine":
			a.flags.machine = given.value
		case "project", "instance":
			a.flags.project = given.value
		case "home":
			a.flags.home = given.value
		case "ssh-config":
			a.flags.sshConfig = given.value
		}
	}
}

// values offers what a placeholder stands for, each after prefix. What cannot be read is not offered.
func (a *app) values(ctx context.Context, placeholder, prefix, typed string) completions {
	var offered completions
	add := func(word, about string) { offered.add(prefix+word, about) }
	machines, _ := a.origin.Fleet(ctx, "")
	switch placeholder {
	case "FILE":
		offered.paths = "files"
	case "DIRECTORY":
		offered.paths = "directories"
	case "CLI":
		for _, cli := range []string{"alice", "alice-uta", "traderhub"} {
			add(cli, "")
		}
	case "SETTING":
		for _, key := range registry.SettingKeys() {
			add(key, "")
		}
	case "HOST":
		user := typed[:strings.LastIndexByte(typed, '@')+1]
		for _, alias := range a.origin.SSHAliases() {
			add(user+alias, "")
		}
	case "MACHINE":
		for _, one := range machines {
			add(one.Selector(), one.Target)
		}
	case "TARGET", "PROJECT":
		for _, name := range a.projectNames(ctx, machines) {
			add(name, "")
		}
	case "TARGET|DIRECTORY":
		offered = a.values(ctx, "TARGET", prefix, typed)
		if !slices.ContainsFunc(offered.candidates, func(c candidate) bool { return strings.HasPrefix(c.word, typed) }) {
			offered = completions{paths: "directories"}
		}
	default:
		for word := range strings.SplitSeq(placeholder, "|") {
			if word != placeholder {
				add(word, "")
			}
		}
	}
	return offered
}

// projectNames are the keys of the machine that --machine names, or else this machine's keys and every MACHINE/KEY.
func (a *app) projectNames(ctx context.Context, machines []origin.Machine) []string {
	machine, _ := a.origin.Machine(ctx, a.flags.machine)
	names := a.knownProjects(ctx, machine)
	if a.flags.machine != "" {
		return names
	}
	for _, one := range machines {
		for _, key := range a.knownProjects(ctx, one) {
			names = append(names, one.Selector()+"/"+key)
		}
	}
	return names
}

// knownProjects are all of this machine's, and of another those of its last reading.
func (a *app) knownProjects(ctx context.Context, machine origin.Machine) (keys []string) {
	if machine.IsLocal() {
		projects, _ := a.origin.Projects(ctx, machine, nil)
		for _, project := range origin.Shown(projects) {
			keys = append(keys, project.Key)
		}
		return keys
	}
	keys = a.origin.KnownProjects(machine)
	if pair, _, _ := a.origin.Default(ctx); pair.Machine == machine.Key && !slices.Contains(keys, pair.Project) {
		keys = append(keys, pair.Project)
	}
	if len(keys) == 0 {
		return []string{api.DefaultProject}
	}
	return keys
}

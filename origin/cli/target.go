package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/registry"
)

const (
	// targetArgument is given by define to each command that has --project and takes no other argument.
	targetArgument = "[TARGET]"
	// targetOrCheckout is the argument of the commands that start a Runtime.
	targetOrCheckout = "[TARGET|DIRECTORY]"
)

// takeTarget moves a project that is named by an argument, or as MACHINE/KEY, into the selector flags, so that a command
// sees only --machine and --project KEY. It returns the arguments that are left.
func (a *app) takeTarget(ctx context.Context, usage string, arguments []string) ([]string, error) {
	named := a.flags.selectors()
	isTarget := len(arguments) > 0 && usage == targetArgument
	if len(arguments) > 0 && usage == targetOrCheckout && named.Project == "" && named.Home == "" {
		var err error
		if isTarget, err = a.meansProject(ctx, arguments[0]); err != nil {
			return nil, err
		}
	}
	if isTarget {
		if named.Project != "" || named.Home != "" {
			return nil, a.usage("name the project with TARGET or with --project and --home, not with both")
		}
		if err := a.refuseMachine(ctx, arguments[0]); err != nil {
			return nil, err
		}
		a.flags.project, arguments = arguments[0], nil
	}
	return arguments, a.splitProject(ctx)
}

// refuseMachine explains an argument that is the name of a machine, and of no project here.
func (a *app) refuseMachine(ctx context.Context, word string) error {
	machine, unknown := a.origin.Machine(ctx, word)
	if unknown != nil || a.flags.machine != "" {
		return nil //nolint:nilerr // it is not a machine's name
	}
	if _, exists := a.localHome(ctx, word); exists {
		return nil
	}
	failure := fault.Errorf(fault.CodeUsage, "%s is a machine, not a project", word).
		WithHint("write %[1]s/KEY for one of its projects, or --machine %[1]s", word)
	const maxSuggestions = 3
	keys := a.knownProjects(ctx, machine)
	for _, key := range keys[:min(len(keys), maxSuggestions)] {
		failure = failure.Try(fault.Command(append(strings.Fields(a.command), word+"/"+key)...))
	}
	return failure
}

// splitProject turns --project MACHINE/KEY into --machine MACHINE --project KEY.
func (a *app) splitProject(ctx context.Context) (err error) {
	a.flags.machine, a.flags.project, err = a.splitName(ctx, a.flags.machine, a.flags.selectors().Project)
	a.flags.instance = ""
	return err
}

// splitName reads KEY or MACHINE/KEY beside a flag that may name the machine too. With an error, it returns what it was given.
func (a *app) splitName(ctx context.Context, machineFlag, name string) (machine, key string, err error) {
	if !strings.Contains(name, "/") {
		return machineFlag, name, nil
	}
	target, err := a.origin.ParseProject(ctx, machineFlag, name)
	if err != nil && strings.ContainsAny(name[:1], "/~.") {
		err = a.usage("%s is a path, and a project is named as KEY or MACHINE/KEY", name).WithHint("--home takes the path of a home")
	}
	if err != nil {
		return machineFlag, name, err
	}
	return strings.TrimSuffix(name, "/"+target.Selection.Project), target.Selection.Project, nil
}

// meansProject tells a project's name from the path of a checkout. A word that is both is refused, since
// either guess could restart the wrong project.
func (a *app) meansProject(ctx context.Context, word string) (bool, error) {
	slash := strings.LastIndexByte(word, '/')
	if !registry.ValidKey(word[slash+1:]) || strings.ContainsAny(word[:1], "/~.") {
		return false, nil
	}
	directory, err := os.Stat(word)
	if errors.Is(err, os.ErrNotExist) || (err == nil && !directory.IsDir()) {
		return true, nil
	}
	target, err := a.origin.ParseProject(ctx, a.flags.machine, word)
	if err != nil {
		return false, nil //nolint:nilerr // it names no machine, so it is a path
	}
	if slash < 0 && !target.Machine.IsLocal() {
		return true, nil // a relative path means nothing on another machine
	}
	if target.Machine.IsLocal() {
		home, exists := a.localHome(ctx, target.Selection.Project)
		if !exists {
			return false, nil
		}
		if found, err := os.Stat(home); err == nil && os.SameFile(found, directory) {
			return true, nil
		}
	}
	return false, fault.Errorf(fault.CodeUsage, "%s is both a project and a directory here", word).
		WithHint("write --project %[1]s for the project, or ./%[1]s for the checkout", word)
}

// localHome is the home of one of this machine's projects.
func (a *app) localHome(ctx context.Context, key string) (home string, exists bool) {
	projects, _ := a.origin.Projects(ctx, origin.Local(), nil) // the command itself reports a broken configuration
	for _, project := range projects {
		if project.Key == key {
			return project.Home, true
		}
	}
	return "", false
}

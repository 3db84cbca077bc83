package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/invocation"
)

// manifestLimit is how long a key press may wait for a Runtime.
const manifestLimit = 2 * time.Second

// execCompletions completes the words after a CLI's name from the manifest, if the project runs on this machine.
func (a *app) execCompletions(ctx context.Context, words []string, typed string) (offered completions) {
	previous := words[len(words)-1]
	if previous == "--output" || (isFlag(previous) && strings.HasSuffix(previous, "-file")) {
		return completions{paths: "files"}
	}
	cli, rest := splitCLI(words)
	line, err := invocation.Scan(rest)
	if err != nil {
		return offered
	}
	manifest := a.localManifest(ctx, cli)
	verbs := manifest.Groups[line.Group]
	switch {
	case line.Group == "":
		for _, group := range slices.Sorted(maps.Keys(manifest.Groups)) {
			offered.add(group, firstLine(manifest.GroupDescriptions[group]))
		}
	case line.Verb == "":
		for _, name := range slices.Sorted(maps.Keys(verbs)) {
			offered.add(name, firstLine(verbs[name].Description))
		}
	default:
		for _, flag := range invocation.Flags(verbs[line.Verb].Schema) {
			name := "--" + flag.Name()
			if strings.HasPrefix(typed, "-") {
				offered.add(name, firstLine(flag.Description))
			} else if name == previous {
				for _, choice := range flag.Choices {
					offered.add(choice, "")
				}
			}
		}
	}
	return offered
}

// localManifest is empty for a project that is elsewhere, or does not answer.
func (a *app) localManifest(ctx context.Context, cli string) api.Manifest {
	ctx, cancel := context.WithTimeout(ctx, manifestLimit)
	defer cancel()
	target, err := a.resolve(ctx)
	if err != nil || !target.Machine.IsLocal() {
		return api.Manifest{}
	}
	gateway, _ := a.origin.OpenGateway(ctx, target, a.flags.selectors(), cli, nil)
	return gateway.Manifest
}

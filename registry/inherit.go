package registry

import (
	"fmt"
	"path/filepath"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// legacyChoice is the Default according to one file from before schema 3.
type legacyChoice struct {
	file string
	pair api.Pair // zero if the file makes no choice
	err  error
}

// inheritDefault works out the Default from before schema 3, when the CLI, the
// relay and the desktop app each kept their own. They have to agree. The CLI's
// is defaultProject, or "" if it has none.
func (r *Registry) inheritDefault(c *config, defaultProject string) savedDefault {
	var first legacyChoice
	for _, v := range r.legacyChoices(c, defaultProject) {
		switch {
		case v.err != nil:
			return savedDefault{conflict: v.err.Error()}
		case v.pair == api.Pair{}:
		case first.pair == api.Pair{}:
			first = v
		case v.pair != first.pair:
			return savedDefault{conflict: fmt.Sprintf("%s chose %s, but %s chose %s", first.file, first.pair, v.file, v.pair)}
		}
	}
	return savedDefault{pair: first.pair}
}

func (r *Registry) legacyChoices(c *config, defaultProject string) []legacyChoice {
	base, err := r.userConfigDir()
	if err != nil {
		return []legacyChoice{{err: err}}
	}
	readDesktop := func(root field) api.Pair { return r.readDesktopChoice(c, root) }
	choices := []legacyChoice{
		readLegacyChoice(filepath.Join(r.root, "startup-target.json"), readRelayChoice),
		readLegacyChoice(filepath.Join(base, "OpenAlice", "openalice-data-home.json"), readDesktop),
		readLegacyChoice(filepath.Join(base, "open-alice", "openalice-data-home.json"), readDesktop),
	}
	if defaultProject != "" {
		choices = append(choices, legacyChoice{file: r.ConfigPath(), pair: localPair(defaultProject)})
	}
	return choices
}

func readLegacyChoice(path string, read func(field) api.Pair) legacyChoice {
	v := legacyChoice{file: path}
	_, v.err = store{path: path, invalid: fault.CodeConfig, newer: fault.CodeConfig}.load(func(root field) { v.pair = read(root) })
	return v
}

func readRelayChoice(root field) api.Pair {
	root.get(fieldSchema).version(1)
	return readPair(root.get("target"))
}

func (r *Registry) readDesktopChoice(c *config, root field) api.Pair {
	selected := root.get("selectedHome")
	if !selected.present() || selected.isNull() {
		return api.Pair{}
	}
	home := selected.text(r.absolutePath)
	var owners []string
	for key := range c.projects {
		if r.homeOf(c, key).Value == home {
			owners = append(owners, key)
		}
	}
	if len(owners) != 1 {
		selected.fail("names %s, which is not the home of exactly one project", home)
		return api.Pair{}
	}
	return localPair(owners[0])
}

package registry

import (
	"bytes"
	"fmt"
	"path/filepath"

	"alicectl/agent/api"
)

const backupName = "config.pre-default-target.json"

// migrate brings c's tree, in memory, to the newest schema.
func (r *Registry) migrate(c *config) {
	switch c.schema {
	case configSchema:
		return
	case 0:
		c.root = newObject()
	case 1:
		if entries := c.root.get(fieldSchema1Entries); entries != nil {
			c.root.set(fieldProjects, entries)
		}
		c.root.remove(fieldSchema1Entries)
		c.root.remove(fieldSchema1Default)
	case 2:
		c.root.remove(fieldSchema2Default)
	}
	c.root.set(fieldSchema, newInteger(configSchema))
	r.inheritDefault(c).write(c.root)
}

// backUp keeps a copy of a file that is about to be migrated. It returns what
// to tell the user once that has happened.
func (r *Registry) backUp(c *config) (announce func(api.Watcher), err error) {
	if c.schema == 0 || c.schema == configSchema {
		return func(api.Watcher) {}, nil
	}
	path := filepath.Join(r.root, backupName)
	if err := ensureFile(path, c.source); err != nil {
		return nil, api.Wrap(withoutPath(err), "cannot write the backup %s", path)
	}
	backup := "the old file is kept as " + path
	if kept, _ := readFile(path); !bytes.Equal(kept, c.source) {
		backup = "the earlier backup " + path + " was left as it is"
	}
	return func(watch api.Watcher) {
		watch.Notice(api.Advice{Hint: "older releases of openalice cannot read the new schema"},
			"migrated %s from schema %d to %d; %s", r.ConfigPath(), c.schema, configSchema, backup)
	}, nil
}

// vote is the Default according to one file from before schema 3.
type vote struct {
	file string
	pair api.Pair // zero if the file makes no choice
	err  error
}

// inheritDefault works out the Default from before schema 3, when the CLI, the
// relay and the desktop app each kept their own. They have to agree.
func (r *Registry) inheritDefault(c *config) savedDefault {
	var first vote
	for _, v := range r.collectVotes(c) {
		switch {
		case v.err != nil:
			return savedDefault{doubt: v.err.Error()}
		case v.pair == api.Pair{}:
		case first.pair == api.Pair{}:
			first = v
		case v.pair != first.pair:
			return savedDefault{doubt: fmt.Sprintf("%s chose %s, but %s chose %s", first.file, first.pair, v.file, v.pair)}
		}
	}
	return savedDefault{pair: first.pair}
}

func (r *Registry) collectVotes(c *config) []vote {
	base, err := r.userConfigDir()
	if err != nil {
		return []vote{{err: err}}
	}
	readDesktop := func(root field) api.Pair { return r.readDesktopChoice(c, root) }
	votes := []vote{
		readVote(filepath.Join(r.root, "startup-target.json"), readRelayChoice),
		readVote(filepath.Join(base, "OpenAlice", "openalice-data-home.json"), readDesktop),
		readVote(filepath.Join(base, "open-alice", "openalice-data-home.json"), readDesktop),
	}
	if c.oldDefault != "" {
		votes = append(votes, vote{file: r.ConfigPath(), pair: api.Pair{Machine: api.LocalMachine, Project: c.oldDefault}})
	}
	return votes
}

func readVote(path string, read func(field) api.Pair) vote {
	v := vote{file: path}
	_, v.err = store{path: path, invalid: api.CodeConfig, newer: api.CodeConfig}.load(func(root field) { v.pair = read(root) })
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
	return api.Pair{Machine: api.LocalMachine, Project: owners[0]}
}

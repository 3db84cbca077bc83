package registry

import (
	"context"

	"alicectl/agent/api"
)

// savedDefault is the Default as schema 3 records it.
type savedDefault struct {
	pair api.Pair // zero if there is none
	// doubt says why a migration could not tell what the Default was.
	doubt string
}

// Default returns the project that commands act on when none is named. With
// none saved, that is local/default. The pair is not checked to exist.
func (r *Registry) Default(ctx context.Context) (pair api.Pair, saved bool, err error) {
	c, err := r.loadConfig(ctx)
	if err != nil {
		return api.Pair{}, false, err
	}
	found := c.saved
	if c.schema < configSchema {
		found = r.inheritDefault(c)
	}
	switch {
	case found.doubt != "":
		return api.Pair{}, false, api.Errorf(api.CodeConfig, "cannot tell which project is the Default: %s", found.doubt).
			WithHint("choose the Default again").
			Try(api.Command("project", "list"), api.Command("project", "use", "KEY"))
	case found.pair == api.Pair{}:
		return api.Pair{Machine: api.LocalMachine, Project: api.DefaultProject}, false, nil
	default:
		return found.pair, true, nil
	}
}

// SetDefault saves the Default, which also settles a doubtful migration. The
// caller has checked that the pair exists.
func (r *Registry) SetDefault(ctx context.Context, pair api.Pair, watch api.Watcher) error {
	if !ValidKey(pair.Machine) || !ValidKey(pair.Project) {
		return api.Errorf(api.CodeUsage, "%q is not a machine's key and a project's key", pair.String())
	}
	return r.updateConfig(ctx, watch, func(c *config) error {
		savedDefault{pair: pair}.write(c.root)
		return nil
	})
}

func readSavedDefault(root field) savedDefault {
	saved := savedDefault{pair: readPair(root.get(fieldTarget))}
	if doubt := root.get(fieldMigrationError); doubt.present() {
		saved.doubt, _ = doubt.node.token.(string) // OpenAlice ignores any other type
	}
	return saved
}

// readPair reads a field that must be there, as a pair or as null.
func readPair(f field) api.Pair {
	if f.required().isNull() {
		return api.Pair{}
	}
	return api.Pair{
		Machine: f.get("machine").required().text(keyText),
		Project: f.get("project").required().text(keyText),
	}
}

func (d savedDefault) write(root *node) {
	if d.pair == (api.Pair{}) {
		root.set(fieldTarget, newNull())
	} else {
		target := root.object(fieldTarget)
		target.set("machine", newString(d.pair.Machine))
		target.set("project", newString(d.pair.Project))
	}
	if d.doubt == "" {
		root.remove(fieldMigrationError)
	} else {
		root.set(fieldMigrationError, newString(d.doubt))
	}
}

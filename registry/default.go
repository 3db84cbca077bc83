package registry

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// savedDefault is a Default in the form that schema 3 gives it.
type savedDefault struct {
	pair api.Pair // zero if there is none
	// conflict says why the Default could not be worked out from the files that came before schema 3.
	conflict string
}

// ownDefault is a Default that schemas 1 and 2 cannot hold, and that is kept under our key.
type ownDefault struct {
	savedDefault
	// defaultProject is what OpenAlice's Default was at the time, or "". A change to that is the later choice.
	defaultProject string
}

func localPair(project string) api.Pair { return api.Pair{Machine: api.LocalMachine, Project: project} }

// Default returns the project that commands act on when none is named. With
// none saved, that is local/default. The pair is not checked to exist.
func (r *Registry) Default(ctx context.Context) (pair api.Pair, saved bool, err error) {
	c, err := r.loadConfig(ctx)
	if err != nil {
		return api.Pair{}, false, err
	}
	if c.own != nil && !r.ownDefaultIsLatest(c) {
		r.markOverruled(*c.own)
	}
	switch found := r.currentDefault(c); {
	case found.conflict != "":
		return api.Pair{}, false, fault.Errorf(fault.CodeConfig, "cannot tell which project is the Default: %s", found.conflict).
			WithHint("choose the Default again").
			Try(fault.Command("project", "list"), fault.Command("project", "use", "KEY"))
	case found.pair == api.Pair{}:
		return localPair(api.DefaultProject), false, nil
	default:
		return found.pair, true, nil
	}
}

// SetDefault saves the Default, which also resolves a conflict between older files. The caller has checked that the pair exists.
func (r *Registry) SetDefault(ctx context.Context, pair api.Pair) error {
	if !ValidKey(pair.Machine) || !ValidKey(pair.Project) {
		return fault.Errorf(fault.CodeUsage, "%q is not a machine's key and a project's key", pair.String())
	}
	return r.updateConfig(ctx, func(c *config) error {
		r.writeDefault(c, savedDefault{pair: pair})
		return os.RemoveAll(r.overruledFile())
	})
}

// currentDefault is the later of our choice and OpenAlice's.
func (r *Registry) currentDefault(c *config) savedDefault {
	switch {
	case c.own != nil && r.ownDefaultIsLatest(c):
		return c.own.savedDefault
	case c.schema == newestSchema:
		return c.target
	case c.own != nil:
		return savedDefault{pair: localPair(cmp.Or(c.defaultProject, api.DefaultProject))}
	default:
		return r.inheritDefault(c, c.defaultProject)
	}
}

// ownDefaultIsLatest reports whether OpenAlice has chosen no other Default since ours was saved.
func (r *Registry) ownDefaultIsLatest(c *config) bool {
	if r.wasOverruled(*c.own) {
		return false
	}
	// OpenAlice chooses the default project by leaving the field out.
	recorded := cmp.Or(c.own.defaultProject, api.DefaultProject)
	if c.schema < newestSchema {
		return recorded == cmp.Or(c.defaultProject, api.DefaultProject)
	}
	// OpenAlice has migrated the file. What that made of the recorded value is not a new choice.
	switch {
	case c.target.conflict != "":
		return r.inheritDefault(c, c.own.defaultProject).conflict != ""
	case c.target.pair == api.Pair{}:
		return recorded == api.DefaultProject
	default:
		return c.target.pair == localPair(c.own.defaultProject) || c.target == r.inheritDefault(c, c.own.defaultProject)
	}
}

// overruledFile names a Default of ours that OpenAlice was seen to overrule. Without it,
// ours would come back when OpenAlice chose its earlier Default again.
func (r *Registry) overruledFile() string {
	return filepath.Join(r.Root(), "alicectl", "overruled-default")
}

func (r *Registry) wasOverruled(own ownDefault) bool {
	text, err := os.ReadFile(r.overruledFile())
	return err == nil && string(text) == own.pair.String()
}

func (r *Registry) markOverruled(own ownDefault) {
	if !r.wasOverruled(own) {
		_ = file.Write(r.overruledFile(), []byte(own.pair.String())) // a read must work on a full disk too
	}
}

// writeDefault puts the Default into the tree: in OpenAlice's field if that can hold it, and under our key otherwise.
func (r *Registry) writeDefault(c *config, chosen savedDefault) {
	if c.schema == newestSchema {
		c.removeOwnDefault()
		c.target = chosen
		chosen.write(c.root)
		return
	}
	fits := chosen.pair.Machine == api.LocalMachine && c.has(chosen.pair.Project)
	if fits {
		c.setDefaultProject(chosen.pair.Project)
	}
	// Our key also overrules the files in which the relay and the desktop app keep their choices.
	noOtherChoice := r.inheritDefault(c, "") == savedDefault{}
	noneChosen := chosen == savedDefault{} && c.defaultProject == ""
	if noOtherChoice && (fits || noneChosen) {
		c.removeOwnDefault()
		return
	}
	c.own = &ownDefault{savedDefault: chosen, defaultProject: c.defaultProject}
	c.own.write(c.root.Object(ourSection))
}

// setDefaultProject sets OpenAlice's Default in schema 1 or 2, or removes it for "".
func (c *config) setDefaultProject(key string) {
	c.defaultProject = key
	if key == "" {
		c.root.Remove(defaultProjectField(c.schema))
		return
	}
	c.root.SetText(defaultProjectField(c.schema), key)
}

func (c *config) removeOwnDefault() {
	c.own = nil
	for _, name := range []string{fieldTarget, fieldMigrationError, fieldSchema2Default} {
		c.root.Remove(ourSection, name)
	}
}

func readOwnDefault(section field) *ownDefault {
	if !section.get(fieldTarget).present() {
		return nil
	}
	own := &ownDefault{savedDefault: readSavedDefault(section)}
	if recorded := section.get(fieldSchema2Default); !recorded.isNull() {
		own.defaultProject = recorded.text(keyText)
	}
	return own
}

func readSavedDefault(holder field) savedDefault {
	saved := savedDefault{pair: readPair(holder.get(fieldTarget))}
	if conflict := holder.get(fieldMigrationError); conflict.present() {
		saved.conflict, _ = conflict.node.Token().(string) // OpenAlice ignores any other type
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

func (d ownDefault) write(section *jsontree.Node) {
	d.savedDefault.write(section)
	if d.defaultProject == "" {
		section.Set(fieldSchema2Default, jsontree.Null())
	} else {
		section.SetText(fieldSchema2Default, d.defaultProject)
	}
}

func (d savedDefault) write(holder *jsontree.Node) {
	if d.pair == (api.Pair{}) {
		holder.Set(fieldTarget, jsontree.Null())
	} else {
		target := holder.Object(fieldTarget)
		target.SetText("machine", d.pair.Machine)
		target.SetText("project", d.pair.Project)
	}
	if d.conflict == "" {
		holder.Remove(fieldMigrationError)
	} else {
		holder.SetText(fieldMigrationError, d.conflict)
	}
}

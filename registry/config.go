package registry

import (
	"context"
	"maps"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/jsontree"
)

// The schemas of config.json. OpenAlice refuses one that is newer than its own,
// so a file keeps the schema that it has, and a new one gets that of the reference release.
const (
	newestSchema  = 3
	newFileSchema = 2
)

// Fields of config.json that are both read and written.
const (
	fieldSchema         = "schemaVersion"
	fieldTarget         = "defaultTarget"
	fieldMigrationError = "defaultTargetMigrationError"
	fieldDefaults       = "defaults"
	fieldProjects       = "projects"
	fieldSchema2Default = "defaultProject"
	fieldSchema1Default = "defaultInstance"
	fieldSchema1Entries = "instances"
)

// config is what config.json says, in any schema.
type config struct {
	document
	// extras is what is kept beside a file of schema 1. Its fields are in root too.
	extras   document
	schema   int
	defaults layer
	projects map[string]project // with default, whether or not it has an entry
	// target is OpenAlice's Default in schema 3, and defaultProject in the earlier schemas.
	target         savedDefault
	defaultProject string
	// own is the Default under our key, if there is one.
	own *ownDefault
}

// projectsField is the name of the projects' map in a schema.
func projectsField(schema int) string {
	if schema == 1 {
		return fieldSchema1Entries
	}
	return fieldProjects
}

// defaultProjectField is the name of OpenAlice's Default in schema 1 or 2.
func defaultProjectField(schema int) string {
	if schema == 1 {
		return fieldSchema1Default
	}
	return fieldSchema2Default
}

// project is one entry of config.json.
type project struct {
	product  api.Product
	settings layer
}

func emptyConfig() *config {
	return &config{projects: map[string]project{api.DefaultProject: {product: api.ProductTrader}}}
}

// keys lists the projects: default, and then the rest in order.
func (c *config) keys() []string {
	keys := slices.Sorted(maps.Keys(c.projects))
	if i := slices.Index(keys, api.DefaultProject); i > 0 {
		keys = slices.Insert(slices.Delete(keys, i, i+1), 0, api.DefaultProject)
	}
	return keys
}

func (c *config) has(key string) bool {
	_, listed := c.projects[key]
	return listed
}

// stored is what the file gives a project: its own settings over the machine's defaults.
func (c *config) stored(key string) layer {
	inherited := merge(layer{keyDisplayName: sourced(nameFromKey(key), api.LayerDerived, "")}, c.defaults)
	if key != api.DefaultProject {
		// Two projects cannot share a home, so only one can inherit it.
		inherited.put(keyHome, "", api.LayerDefault, "")
	}
	return merge(inherited, c.projects[key].settings)
}

// homeOf is a project's home whatever the flags and variables say, or "" if it has none.
func (r *Registry) homeOf(c *config, key string) Value[string] {
	if home, stored := c.stored(key)[keyHome]; stored {
		return home
	}
	return r.builtInLayer()[keyHome]
}

func (r *Registry) configStore() store {
	return store{path: r.ConfigPath(), invalid: fault.CodeConfig, newer: fault.CodeConfigSchema}
}

func (r *Registry) loadConfig(ctx context.Context) (*config, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	// A writer takes a field out of the extras only once config.json has it,
	// so a reader that has no lock misses nothing in this order.
	extras, err := r.extrasStore().load(r.checkExtras)
	if err != nil {
		return nil, err
	}
	c := emptyConfig()
	c.document, err = r.configStore().load(r.configReader(c))
	if err != nil {
		return nil, err
	}
	if c.root == nil {
		c.root = &jsontree.Node{}
		c.schema = newFileSchema
		c.root.Set(fieldSchema, jsontree.Int(c.schema))
	}
	if extras.root == nil {
		return c, nil
	}
	c.addExtras(extras)
	return r.edited(c)
}

// edited is what c says now that its tree has been changed.
func (r *Registry) edited(c *config) (*config, error) {
	after := emptyConfig()
	after.document = c.document
	after.extras = c.extras
	return after, r.configStore().interpret(c.root, r.configReader(after))
}

// updateConfig calls edit to change the tree, and saves it. If edit fails, nothing is written.
func (r *Registry) updateConfig(ctx context.Context, edit func(*config) error) error {
	return r.withWriteLock(ctx, func() error {
		c, err := r.loadConfig(ctx)
		if err != nil {
			return err
		}
		if c.own != nil && !r.ownDefaultIsLatest(c) {
			// Left in the file, it would come back if openalice returned to its earlier choice.
			r.writeDefault(c, r.currentDefault(c))
		}
		if err := edit(c); err != nil {
			return err
		}
		return r.saveConfig(c)
	})
}

// saveConfig needs the write lock.
func (r *Registry) saveConfig(c *config) error {
	c.root.PutFirst(fieldSchema, fieldTarget, fieldMigrationError, defaultProjectField(c.schema), fieldDefaults, projectsField(c.schema))
	data, err := r.configStore().encode(c.root, r.configReader(emptyConfig()))
	if err != nil {
		return err
	}
	if c.schema == 1 {
		return r.saveSchema1(c)
	}
	if err := r.configStore().write(data); err != nil {
		return err
	}
	return r.saveExtras(&jsontree.Node{})
}

// configReader fills c from a tree.
func (r *Registry) configReader(c *config) func(field) {
	return func(root field) {
		c.schema = root.get(fieldSchema).version(newestSchema)
		switch c.schema {
		case 1:
			refuseLaterFields(root, fieldProjects, fieldSchema2Default, fieldTarget, fieldMigrationError)
		case 2:
			refuseLaterFields(root, fieldTarget)
		}
		ourFile := r.ConfigPath()
		if c.extras.root != nil {
			ourFile = r.extrasStore().path
		}
		c.defaults = r.readLayer(root.get(fieldDefaults), api.LayerMachine, ourFile)
		entries := root.get(projectsField(c.schema))
		for key, entry := range entries.members() {
			c.projects[key] = r.readProject(key, entry, ourFile)
		}
		c.own = readOwnDefault(root.get(ourSection))
		if c.schema == newestSchema {
			c.target = readSavedDefault(root)
			return
		}
		defaultProject := root.get(defaultProjectField(c.schema))
		c.defaultProject = defaultProject.text(keyText)
		if c.defaultProject != "" && !c.has(c.defaultProject) {
			defaultProject.fail("names %q, which is not in %s", c.defaultProject, entries.path)
		}
	}
}

// refuseLaterFields guards fields that would be ignored now and overwritten by a migration.
func refuseLaterFields(root field, names ...string) {
	for _, name := range names {
		if f := root.get(name); f.present() {
			f.fail("belongs to a later %s", fieldSchema)
		}
	}
}

func (r *Registry) readProject(key string, entry field, ourFile string) project {
	if _, err := keyText(key); err != nil {
		entry.fail("has a bad key: it %w", err)
	}
	if name := entry.get("name"); name.present() && name.text(anyText) != key {
		name.fail("must equal the key %q", key)
	}
	p := project{product: api.ProductTrader, settings: r.readLayer(entry, api.LayerProject, ourFile)}
	if product := entry.get("product"); product.present() {
		p.product = api.Product(product.text(productName))
	}
	return p
}

// readLayer reads the settings in defaults, or in a project's entry. ourFile is where those under our key are stored.
func (r *Registry) readLayer(section field, from api.Layer, ourFile string) layer {
	l := layer{}
	ours := section.get(ourSection)
	for _, s := range r.settings() {
		holder, file := section, r.ConfigPath()
		if s.ours {
			holder, file = ours, ourFile
		}
		if f := holder.get(s.key); f.present() && (from == api.LayerProject || !s.perProject) {
			l.put(s.key, s.read(f), from, f.path+" in "+file)
		}
	}
	env := ours.get("env")
	for name, f := range env.members() {
		if err := checkEnvName(name); err != nil {
			env.fail("%w", err)
		}
		s := envSetting(name)
		l.put(s.key, s.read(f), from, f.path+" in "+ourFile)
	}
	return l
}

// entry returns a project's object in the tree, made if need be.
func (c *config) entry(key string) *jsontree.Node {
	entry := c.root.Object(projectsField(c.schema), key)
	entry.SetText("name", key)
	return entry
}

// register adds a new project to the tree.
func (c *config) register(key, name, home string, product api.Product) {
	entry := c.entry(key)
	entry.SetText(keyDisplayName, name)
	entry.SetText(keyHome, home)
	if product != api.ProductTrader {
		entry.SetText("product", string(product))
	}
}

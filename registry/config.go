package registry

import (
	"context"
	"maps"
	"slices"

	"alicectl/agent/api"
)

const configSchema = 3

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
	schema   int // 0 if there is no file
	defaults layer
	projects map[string]project // with default, whether or not it has an entry
	// saved is the Default of schema 3. Earlier schemas have at most oldDefault.
	saved      savedDefault
	oldDefault string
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
	return store{path: r.ConfigPath(), invalid: api.CodeConfig, newer: api.CodeConfigSchema}
}

func (r *Registry) loadConfig(ctx context.Context) (*config, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	c := emptyConfig()
	var err error
	if c.document, err = r.configStore().load(r.configReader(c)); err != nil {
		return nil, err
	}
	return c, nil
}

// edited is what c says now that its tree has been changed.
func (r *Registry) edited(c *config) (*config, error) {
	after := emptyConfig()
	return after, r.configStore().interpret(c.root, r.configReader(after))
}

// updateConfig has edit change the tree, which is of the newest schema by then,
// and saves it. If edit fails, nothing is written or migrated.
func (r *Registry) updateConfig(ctx context.Context, watch api.Watcher, edit func(*config) error) error {
	var announce func(api.Watcher)
	err := r.withWriteLock(ctx, func() error {
		c, err := r.loadConfig(ctx)
		if err != nil {
			return err
		}
		r.migrate(c)
		if err := edit(c); err != nil {
			return err
		}
		if announce, err = r.backUp(c); err != nil {
			return err
		}
		c.root.putFirst(fieldSchema, fieldTarget, fieldMigrationError, fieldDefaults, fieldProjects)
		return r.configStore().save(c.root, r.configReader(emptyConfig()))
	})
	if err == nil {
		announce(watch) // outside the lock, since a watcher may be at the far end of a frozen link
	}
	return err
}

// configReader fills c from a tree.
func (r *Registry) configReader(c *config) func(field) {
	return func(root field) {
		c.schema = root.get(fieldSchema).version(configSchema)
		entries, oldDefault := root.get(fieldProjects), root.get(fieldSchema2Default)
		switch c.schema {
		case 1:
			refuseLaterFields(root, fieldProjects, fieldSchema2Default, fieldTarget, fieldMigrationError)
			entries, oldDefault = root.get(fieldSchema1Entries), root.get(fieldSchema1Default)
		case 2:
			refuseLaterFields(root, fieldTarget)
		}
		c.defaults = r.readLayer(root.get(fieldDefaults), api.LayerMachine)
		for key, entry := range entries.members() {
			c.projects[key] = r.readProject(key, entry)
		}
		if c.schema == configSchema {
			c.saved = readSavedDefault(root)
		} else if c.oldDefault = oldDefault.text(keyText); c.oldDefault != "" && !c.has(c.oldDefault) {
			oldDefault.fail("names %q, which is not in %s", c.oldDefault, entries.path)
		}
	}
}

// refuseLaterFields guards fields that would be ignored now and overwritten by the migration.
func refuseLaterFields(root field, names ...string) {
	for _, name := range names {
		if f := root.get(name); f.present() {
			f.fail("belongs to a later %s", fieldSchema)
		}
	}
}

func (r *Registry) readProject(key string, entry field) project {
	if _, err := keyText(key); err != nil {
		entry.fail("has a bad key: it %w", err)
	}
	if name := entry.get("name"); name.present() && name.text(anyText) != key {
		name.fail("must equal the key %q", key)
	}
	p := project{product: api.ProductTrader, settings: r.readLayer(entry, api.LayerProject)}
	if product := entry.get("product"); product.present() {
		p.product = api.Product(product.text(productName))
	}
	return p
}

// readLayer reads the settings in defaults, or in a project's entry.
func (r *Registry) readLayer(section field, from api.Layer) layer {
	l, inFile := layer{}, " in "+r.ConfigPath()
	ours := section.get(ourSection)
	for _, s := range r.settings() {
		holder := section
		if s.ours {
			holder = ours
		}
		if f := holder.get(s.key); f.present() && (from == api.LayerProject || !s.perProject) {
			l.put(s.key, s.read(f), from, f.path+inFile)
		}
	}
	env := ours.get("env")
	for name, f := range env.members() {
		if err := checkEnvName(name); err != nil {
			env.fail("%w", err)
		}
		s := envSetting(name)
		l.put(s.key, s.read(f), from, f.path+inFile)
	}
	return l
}

// entry returns a project's object in the tree, made if need be.
func (c *config) entry(key string) *node {
	entry := c.root.object(fieldProjects, key)
	entry.set("name", newString(key))
	return entry
}

// register adds a new project to the tree.
func (c *config) register(key, name, home string, product api.Product) {
	entry := c.entry(key)
	entry.set(keyDisplayName, newString(name))
	entry.set(keyHome, newString(home))
	if product != api.ProductTrader {
		entry.set("product", newString(string(product)))
	}
}

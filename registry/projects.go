package registry

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

// setupRequest asks OpenAlice to make its standard Workspaces when it next starts.
const setupRequest = `{
  "schemaVersion": 1,
  "pending": [
    "chat",
    "auto-quant",
    "auto-prediction"
  ]
}
`

// Projects lists default and then the rest by key, as config.json alone
// describes them. An entry that names no home has no ID either. Projects fails
// if two homes overlap.
func (r *Registry) Projects(ctx context.Context) ([]api.Project, error) {
	c, err := r.loadConfig(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.checkAllSeparate(c); err != nil {
		return nil, err
	}
	var projects []api.Project
	for _, key := range c.keys() {
		projects = append(projects, r.describe(c, key))
	}
	return projects, nil
}

// CreateProject registers a project and prepares its home. It neither starts it nor makes it the Default.
func (r *Registry) CreateProject(ctx context.Context, params api.CreateParams, _ api.Watcher) (api.Project, error) {
	key, product := params.Key, cmp.Or(params.Product, api.ProductTrader)
	if _, err := keyText(key); err != nil {
		return api.Project{}, fault.Errorf(fault.CodeUsage, "the project key %q %w", key, err)
	}
	if _, err := productName(string(product)); err != nil {
		return api.Project{}, fault.Errorf(fault.CodeUsage, "the product %w, not %q", err, product)
	}
	home, err := r.Path(cmp.Or(params.Home, "~/.openalice-"+key))
	if err != nil {
		return api.Project{}, err
	}
	var after *config
	err = r.updateConfig(ctx, func(c *config) (err error) {
		if c.has(key) {
			return fault.Errorf(fault.CodeConfig, "project %q already exists", key).Try(fault.OnMachine("project", "list"))
		}
		home = realPath(home)
		c.register(key, nameFromKey(key), home, product)
		if after, err = r.edited(c); err != nil {
			return err
		}
		if err := r.claimHome(after, key, home, product, params.RequireEmpty); err != nil {
			return err
		}
		return requestSetup(home)
	})
	if err != nil {
		return api.Project{}, err
	}
	return r.describe(after, key), nil
}

// RemoveProject unregisters a project and returns what it was. Its home stays,
// and so does our Default, even if it is this project.
func (r *Registry) RemoveProject(ctx context.Context, key string, watch api.Watcher) (api.Project, error) {
	if key == api.DefaultProject {
		return api.Project{}, fault.Errorf(fault.CodeUsage, "project %q always exists and cannot be removed", key)
	}
	var removed api.Project
	var wasTheirDefault bool
	err := r.updateConfig(ctx, func(c *config) error {
		if !c.has(key) {
			return c.unknownProject(key)
		}
		removed = r.describe(c, key)
		chosen := r.currentDefault(c)
		c.root.Remove(projectsField(c.schema), key)
		delete(c.projects, key)
		wasTheirDefault = c.defaultProject == key
		if wasTheirDefault {
			// OpenAlice refuses the whole file if its Default is not registered.
			c.setDefaultProject("")
			r.writeDefault(c, chosen)
		}
		return nil
	})
	if err != nil {
		return api.Project{}, err
	}
	if wasTheirDefault {
		watch.Notice(fault.Advice{}, "openalice had %s as its Default, and now acts on project %s when none is named", key,
			api.DefaultProject)
	}
	return removed, nil
}

func (r *Registry) describe(c *config, key string) api.Project {
	launch := r.storedLaunch(c, key)
	info, err := os.Stat(launch.Home.Value)
	return api.Project{
		ID:            launch.ID,
		Key:           key,
		DisplayName:   launch.DisplayName,
		Home:          launch.Home.Value,
		Port:          launch.Port.Value,
		PortAutomatic: launch.Port.Layer == api.LayerDefault,
		Product:       c.projects[key].product,
		Available:     err == nil && info.IsDir(),
	}
}

func requestSetup(home string) error {
	path := filepath.Join(home, "workspace-setup.json")
	if err := ensureFile(path, []byte(setupRequest)); err != nil {
		return fault.Wrap(file.WithoutPath(err), "cannot write %s", path)
	}
	return nil
}

// StoredLaunches are the launch contexts of the projects that have a home, as config.json alone describes them.
func (r *Registry) StoredLaunches(ctx context.Context) ([]Launch, error) {
	c, err := r.loadConfig(ctx)
	if err != nil {
		return nil, err
	}
	return r.storedLaunches(c), nil
}

func (r *Registry) storedLaunches(c *config) []Launch {
	var launches []Launch
	for _, key := range c.keys() {
		if launch := r.storedLaunch(c, key); launch.Home.Value != "" {
			launches = append(launches, launch)
		}
	}
	return launches
}

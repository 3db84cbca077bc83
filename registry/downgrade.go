package registry

import (
	"context"
	"path/filepath"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/jsontree"
)

// backupName is the copy of config.json that was made when it was migrated to schema 3.
const backupName = "config.pre-default-target.json"

// Downgrade moves config.json back to schema 1 or 2, for an OpenAlice that reads no later one.
// Every setting and the Default stay in force. A file that is not newer is left as it is.
func (r *Registry) Downgrade(ctx context.Context, schema int) (api.Downgraded, error) {
	if schema < 1 || schema >= newestSchema {
		return api.Downgraded{}, fault.Errorf(fault.CodeUsage, "the schema must be 1 or 2, not %d", schema)
	}
	result := api.Downgraded{File: r.ConfigPath()}
	err := r.withWriteLock(ctx, func() error {
		c, err := r.loadConfig(ctx)
		if err != nil {
			return err
		}
		result.From = c.schema
		result.To = min(c.schema, schema)
		if result.From == result.To {
			return nil
		}
		if err := r.downgrade(c, schema); err != nil {
			return err
		}
		return r.saveConfig(c)
	})
	if err != nil {
		return api.Downgraded{}, err
	}
	return result, nil
}

func (r *Registry) downgrade(c *config, schema int) error {
	for _, name := range []string{fieldSchema1Entries, fieldSchema1Default} {
		if schema == 1 && c.root.Get(name) != nil {
			return fault.Errorf(fault.CodeConfig, "%s has a field %s, which has another meaning in schema 1", r.ConfigPath(), name).
				WithHint("remove or rename that field")
		}
	}
	chosen := r.currentDefault(c)
	theirs := c.defaultProject
	if c.schema == newestSchema {
		theirs = r.earlierDefaultProject(c)
	}
	if target := c.root.Get(fieldTarget); target != nil {
		c.root.Object(ourSection).Set(fieldTarget, target) // with any fields that we do not know
	}
	for _, name := range []string{fieldTarget, fieldMigrationError, fieldSchema2Default} {
		c.root.Remove(name)
	}
	c.schema = schema
	c.root.Set(fieldSchema, jsontree.Int(schema))
	c.root.Rename(fieldProjects, projectsField(schema))
	c.setDefaultProject(theirs)
	r.writeDefault(c, chosen)
	return nil
}

// earlierDefaultProject is the Default that OpenAlice gets back from schema 3, or "". If the file names
// no project of this machine, that is the one which OpenAlice had before the migration.
func (r *Registry) earlierDefaultProject(c *config) string {
	key := c.target.pair.Project
	if c.target.pair.Machine != api.LocalMachine {
		backup := emptyConfig()
		file := store{path: filepath.Join(r.root, backupName), invalid: fault.CodeConfig, newer: fault.CodeConfigSchema}
		if _, err := file.load(r.configReader(backup)); err != nil {
			return ""
		}
		key = backup.defaultProject
	}
	if !c.has(key) {
		return ""
	}
	return key
}

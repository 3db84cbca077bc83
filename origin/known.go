package origin

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/registry"
	"alicectl/registry/file"
)

// maxKnownProjects bounds what is remembered of one machine.
const maxKnownProjects = 1000

// knownFile lists the keys in a remote machine's last reading. It only lets a name be completed
// or suggested without a login, so a failure to read or write it is never reported.
func (o *Origin) knownFile(machine Machine) string {
	return filepath.Join(o.knownDir(), machine.Key)
}

func (o *Origin) knownDir() string {
	return filepath.Join(o.registry.Root(), "alicectl", "known-projects")
}

// KnownProjects are the keys of a remote machine's projects, as they were when it was last read. It reaches no machine.
func (o *Origin) KnownProjects(machine Machine) []string {
	text, _ := file.Read(o.knownFile(machine), 64<<10)
	return usableKeys(strings.Fields(string(text)))
}

func usableKeys(keys []string) []string {
	keys = slices.DeleteFunc(keys, func(key string) bool { return !registry.ValidKey(key) })
	slices.Sort(keys)
	keys = slices.Compact(keys)
	return keys[:min(len(keys), maxKnownProjects)]
}

// mayRemember is true for a registered remote machine, unless the command has promised to change nothing.
func (o *Origin) mayRemember(machine Machine) bool {
	return !machine.IsLocal() && registry.ValidKey(machine.Key) && !machine.noUpload && !o.options.ReadOnly
}

// rememberKeys writes nothing if nothing is new.
func (o *Origin) rememberKeys(machine Machine, keys []string) {
	if !o.mayRemember(machine) {
		return
	}
	keys = usableKeys(keys)
	path := o.knownFile(machine)
	if !slices.Equal(keys, o.KnownProjects(machine)) && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, []byte(strings.Join(keys, "\n")+"\n"), 0o600)
	}
}

func (o *Origin) rememberProjects(machine Machine, projects []api.Project) {
	var keys []string
	for _, project := range projects {
		if !project.Unused {
			keys = append(keys, project.Key)
		}
	}
	o.rememberKeys(machine, keys)
}

func (o *Origin) rememberInventory(machine Machine, inventory api.Inventory) {
	var projects []api.Project
	for _, row := range inventory.Projects {
		projects = append(projects, row.Project)
		o.rememberStatus(machine, row.Status)
	}
	o.rememberProjects(machine, projects)
}

// RememberProject adds a project that has just been made to KnownProjects.
func (o *Origin) RememberProject(machine Machine, key string) {
	o.rememberKeys(machine, append(o.KnownProjects(machine), key))
}

func (o *Origin) forgetProject(machine Machine, key string) {
	o.rememberKeys(machine, slices.DeleteFunc(o.KnownProjects(machine), func(known string) bool { return known == key }))
}

func (o *Origin) forgetProjects(machine Machine) { _ = os.Remove(o.knownFile(machine)) }

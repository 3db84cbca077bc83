package workspace

import (
	"github.com/tidwall/gjson"

	"alicectl/registry/file"
)

// NamedDirs is every directory that the registry or the catalog names. Unlike List, it also
// reads a damaged row and a file of another version, since it is for deciding what must not be deleted.
func (s Store) NamedDirs() (dirs []string) {
	for _, path := range []string{s.RegistryFile(), s.CatalogFile()} {
		text, _ := file.Read(path, MaxTableSize) // a home need not have either
		for _, field := range []string{"dir", "activeDir", "departedDir"} {
			for _, dir := range gjson.GetBytes(file.TrimBOM(text), "workspaces.#."+field).Array() {
				dirs = append(dirs, dir.Str)
			}
		}
	}
	return dirs
}

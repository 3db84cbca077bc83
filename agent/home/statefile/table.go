package statefile

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// Table is a file of the shape {"version": 1, NAME: [{...}, ...]}, as the
// Workspace registry, the catalog and an Issue's comments are.
type Table struct {
	Path string
	// Root holds the file's other members.
	Root jsontree.Node
	Rows []jsontree.Node

	name    string
	limit   int64
	version file.Version
}

// ReadTable reads the rows under name. A file that is absent has none.
func ReadTable(path, name string, limit int64) (*Table, error) {
	table := &Table{Path: path, name: name, limit: limit, version: file.VersionOf(path)}
	table.Root.Set("version", jsontree.Int(1))
	if err := ReadJSON(path, limit, &table.Root); err != nil {
		return nil, err
	}
	if version := table.Root.Get("version"); version == nil || gjson.ParseBytes(version.JSON()).Num != 1 {
		return nil, Invalid(path, "its version is not 1, the only one that this alicectl can read")
	}
	if rows := table.Root.Get(name); rows != nil && json.Unmarshal(rows.JSON(), &table.Rows) != nil {
		return nil, Invalid(path, "%s is not a list of objects", name)
	}
	return table, nil
}

// Save replaces the file, unless another program has changed it since it was read.
func (t *Table) Save() error {
	if err := jsontree.SetEncoded(&t.Root, t.name, append([]jsontree.Node{}, t.Rows...)); err != nil {
		return err
	}
	data, err := layOut(t.Path, t.limit, t.Root)
	if err != nil {
		return err
	}
	if err := t.version.Write(data); err != nil {
		return err
	}
	t.version = file.VersionOf(t.Path)
	return nil
}

package statefile

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// Table is a file of the shape {"version": 1, NAME: [{...}, ...]}, as the
// Workspace registry, the catalog and an Issue's comments are.
type Table struct {
	Path string
	// Root holds the file's other members.
	Root Object
	Rows []Object

	name    string
	limit   int64
	version Version
}

// ReadTable reads the rows under name. A file that is absent has none.
func ReadTable(path, name string, limit int64) (*Table, error) {
	table := &Table{Path: path, Root: Object{{"version", json.RawMessage("1")}}, name: name, limit: limit, version: VersionOf(path)}
	if err := ReadJSON(path, limit, &table.Root); err != nil {
		return nil, err
	}
	if gjson.ParseBytes(table.Root.Get("version")).Num != 1 {
		return nil, Invalid(path, "its version is not 1, the only one that is known here")
	}
	if rows := table.Root.Get(name); rows != nil && json.Unmarshal(rows, &table.Rows) != nil {
		return nil, Invalid(path, "%s is not a list of objects", name)
	}
	return table, nil
}

// Save replaces the file, unless another program has changed it since it was read.
func (t *Table) Save() error {
	if err := Set(&t.Root, t.name, append([]Object{}, t.Rows...)); err != nil {
		return err
	}
	data, err := layOut(t.Path, t.limit, t.Root)
	if err != nil {
		return err
	}
	if err := t.version.Write(data); err != nil {
		return err
	}
	t.version = VersionOf(t.Path)
	return nil
}

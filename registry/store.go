package registry

import (
	"errors"
	"io/fs"

	"alicectl/agent/api/fault"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// store is one JSON file, with the codes of its errors.
type store struct {
	path           string
	invalid, newer fault.Code
}

// document is what a store held when it was read. It is zero if the file was absent.
type document struct {
	root   *jsontree.Node
	source []byte
}

// load reads the file and, if there is one, calls read on its fields.
func (s store) load(read func(field)) (document, error) {
	source, err := readFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return document{}, nil
	}
	if err != nil {
		return document{}, fault.Errorf(s.invalid, "cannot read %s: %w", s.path, err)
	}
	root, err := jsontree.Parse(source)
	if err != nil {
		return document{}, fault.Errorf(s.invalid, "%s: %w", s.path, err).
			WithHint("fix the file; it must be plain JSON in UTF-8, with no comments or trailing commas")
	}
	return document{root: root, source: source}, s.interpret(root, read)
}

func (s store) interpret(root *jsontree.Node, read func(field)) error {
	switch err := readFields(root, read); {
	case errors.Is(err, errNewerSchema):
		return fault.Errorf(s.newer, "%s: %w", s.path, err).WithHint("a newer version wrote the file; upgrade alicectl")
	case err != nil:
		return fault.Errorf(s.invalid, "%s: %w", s.path, err).WithHint("fix that field in the file")
	}
	return nil
}

// save replaces the file, but never with one that load would refuse. It needs the write lock.
func (s store) save(root *jsontree.Node, read func(field)) error {
	data, err := s.encode(root, read)
	if err != nil {
		return err
	}
	return s.write(data)
}

// encode fails if load would refuse the result.
func (s store) encode(root *jsontree.Node, read func(field)) ([]byte, error) {
	if err := readFields(root, read); err != nil {
		return nil, fault.Errorf(s.invalid, "the change was not saved, since it would make %s invalid: %w", s.path, err)
	}
	data, err := jsontree.Indent(root.JSON())
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fault.Errorf(s.invalid, "the change was not saved, since it would make %s invalid: %w", s.path,
			file.TooLarge("the file", maxFileSize))
	}
	return data, nil
}

func (s store) write(data []byte) error {
	if err := replaceFile(s.path, data); err != nil {
		return fault.Wrap(file.WithoutPath(err), "cannot write %s", s.path)
	}
	return nil
}

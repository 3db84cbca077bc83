package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"alicectl/registry/file"
)

// install puts the package under root, and removes what only an earlier one had.
func install(ctx context.Context, root string) error {
	files, err := contents(ctx, programPath)
	if err != nil {
		return err
	}
	earlier, err := installed(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := write(root, files); errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; choose a PREFIX that you can write to, such as ~/.local", err)
	} else if err != nil {
		return err
	}
	return remove(root, slices.DeleteFunc(earlier, func(path string) bool {
		return slices.ContainsFunc(files, func(f packageFile) bool { return f.path == path })
	}))
}

// uninstall removes a package from root, whether install or tar put it there.
func uninstall(root string) error {
	paths, err := installed(root)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("alicectl is not installed in %s; give the PREFIX that it was installed with", root)
	} else if err != nil {
		return err
	}
	if err := remove(root, append(paths, checksumsPath)); err != nil {
		return err
	}
	for _, dir := range []string{agentDir, docDir + "/docs/recipes", docDir + "/docs/contributing", docDir + "/docs", docDir} {
		_ = os.Remove(filepath.Join(root, dir)) // one that holds a file of the user's stays
	}
	return nil
}

func installed(root string) ([]string, error) {
	list := filepath.Join(root, checksumsPath)
	sums, err := os.ReadFile(list)
	paths := listed(sums)
	if bad := slices.IndexFunc(paths, func(path string) bool { return !filepath.IsLocal(path) }); bad >= 0 {
		return nil, fmt.Errorf("line %d of %s names no file of the package; delete that list, and install again", bad+1, list)
	}
	return paths, err
}

// write renames each file into place, which does not disturb a program that is running.
func write(root string, files []packageFile) error {
	for _, f := range files {
		path := filepath.Join(root, f.path)
		dir := filepath.Dir(path)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		if err := file.WriteMode(path, f.content, f.mode); err != nil {
			return err
		}
	}
	return nil
}

func remove(root string, paths []string) error {
	for _, path := range paths {
		if err := os.Remove(filepath.Join(root, path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

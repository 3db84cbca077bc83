package logs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

const (
	liveName = "server.log"
	// rotateBytes is the size over which a log is rotated.
	rotateBytes = 10 << 20
	// keptFiles counts the live log and its rotations.
	keptFiles = 10
)

// Path is the live log of a home.
func Path(home string) string { return filepath.Join(home, "logs", liveName) }

func rotationPath(path string, number int) string { return path + "." + strconv.Itoa(number) }

// RotateIfLarge renames a log of over 10 MiB to path.1, moves the older ones up
// as far as path.9, and drops the oldest. It leaves alone whatever is not a
// regular file. Only the log's one writer may call it.
func RotateIfLarge(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || !info.Mode().IsRegular() || info.Size() <= rotateBytes {
		return err
	}
	// Each file of the chain moves to the next name; the first free name ends it.
	chain := []string{path}
	for number := 1; number < keptFiles; number++ {
		name := rotationPath(path, number)
		info, err := os.Lstat(name)
		if errors.Is(err, fs.ErrNotExist) {
			chain = append(chain, name)
			break
		}
		if err != nil {
			return err
		}
		if info.Mode().IsRegular() {
			chain = append(chain, name)
		}
	}
	for i := len(chain) - 1; i > 0; i-- {
		if err := os.Rename(chain[i-1], chain[i]); err != nil {
			return err
		}
	}
	return nil
}

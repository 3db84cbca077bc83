package bench

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"alicectl/testenv/need"
)

// eachFile visits the files under dir, and numbers them.
func (t trial) eachFile(dir string, visit func(n int, path string, size int64) error) {
	t.Helper()
	n := 0
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		n++
		return visit(n, path, info.Size())
	})
	if err != nil {
		t.Fatal(err)
	}
}

func (t trial) sizeOf(dir string) (total float64) {
	t.eachFile(dir, func(_ int, _ string, size int64) error {
		total += float64(size)
		return nil
	})
	return total
}

// resticRepeat backs a running project up again after 1% of its files have been rewritten, beside restic alone on the same home.
func resticRepeat(t trial) {
	need.Program(t, "restic")
	u := t.newUser()
	home := u.Home + "/.openalice"
	writeTree(u, home, treeFiles*t.scale)
	yesterday := time.Now().Add(-24 * time.Hour)
	t.eachFile(home, func(_ int, path string, _ int64) error { return os.Chtimes(path, yesterday, yesterday) })
	u.Write(u.Home+"/pass", "passphrase")
	u.Must("up")
	guardian := u.Process("owner.pid")
	ours := []string{"project", "backup", "--repo", "ours", "--passphrase-file", "pass"}
	theirs := []string{"-r", "theirs", "-p", "pass", "backup", "--quiet", ".openalice"}
	var untimed, repeat, alone series
	first := t.peakMemory(&untimed, u, "alicectl", ours...)
	// With the same key, the two take equally long to open.
	t.run(&untimed, u, "sh", "-c", "cp -r ours theirs")
	t.run(&untimed, u, "restic", theirs...)

	var stored, memory []float64
	for round := range t.rounds(5, 2) {
		t.eachFile(home+"/data/research", func(n int, path string, size int64) error {
			if n%101 != round { // a prime, so that large files have their share
				return nil
			}
			content := make([]byte, size)
			_, _ = rand.Read(content)
			return os.WriteFile(path, content, 0o600)
		})
		before := t.sizeOf(u.Home + "/ours")
		memory = append(memory, t.peakMemory(&repeat, u, "alicectl", ours...).value)
		t.peakMemory(&alone, u, "restic", theirs...)
		stored = append(stored, 100*(t.sizeOf(u.Home+"/ours")-before)/t.sizeOf(home))
	}
	var stops float64
	if !guardian.Alive() {
		stops++
	}
	what := t.sized("restic backup of %d files, running", treeFiles)
	t.atAnySize().within(what+": stops of the Runtime", figure{value: stops}, 0)
	t.atAnySize().versus(what+", after 1% changed", &repeat, "`restic backup`", &alone, new(1.5))
	t.atAnySize().within(what+", after 1% changed: share of the home that is stored", figure{slices.Max(stored), "%"}, 3)
	t.within(what+", after 1% changed: memory of the larger of alicectl and restic", mib(slices.Max(memory)), 150)
	t.within(what+", the first: memory of the larger of alicectl and restic", first, 150)
}

package purge

import (
	"archive/tar"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// checkNoBackup knows backups by their form, since only the machine of their project has a record of them.
func (t *Tree) checkNoBackup(path, name string) error {
	var what string
	switch dir := filepath.Dir(path); {
	case strings.HasPrefix(name, t.copies+"/"):
		return nil
	case filepath.Base(path) == "config" && isDir(dir+"/keys") && isDir(dir+"/snapshots") && isDir(dir+"/index"):
		what = "a restic repository, " + dir
	case strings.HasSuffix(name, ".tar.zst.age"), strings.HasSuffix(name, ".tar.zst") && isOurArchive(path):
		what = "a backup, " + path
	default:
		return nil
	}
	return refuse("%s holds %s", t.Dir, what).WithHint("move that out, or delete it yourself")
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// isOurArchive tells a backup from other data in that format by its first member.
func isOurArchive(path string) bool {
	compressed, err := os.Open(path)
	if err != nil {
		return true // it may be one
	}
	defer compressed.Close()
	plain, err := zstd.NewReader(compressed, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return true
	}
	defer plain.Close()
	member, err := tar.NewReader(plain).Next()
	return err == nil && member.Name == "alicectl-backup.jsonl"
}

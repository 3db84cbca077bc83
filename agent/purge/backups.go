package purge

import (
	"archive/tar"
	"bufio"
	"bytes"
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
	case mayBeBackup(path):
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

// mayBeBackup goes by a file's first bytes, since a backup can have any name. What age has encrypted cannot be told from one.
func mayBeBackup(path string) bool {
	const ageMagic, zstdMagic = "age-encryption.org/", "\x28\xb5\x2f\xfd"
	file, err := os.Open(path)
	if err != nil {
		return strings.Contains(filepath.Base(path), ".tar.zst")
	}
	defer file.Close()
	content := bufio.NewReaderSize(file, len(ageMagic))
	head, _ := content.Peek(len(ageMagic)) // a short file has a short head
	if !bytes.HasPrefix(head, []byte(zstdMagic)) {
		return string(head) == ageMagic
	}
	plain, err := zstd.NewReader(content, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return true
	}
	defer plain.Close()
	member, err := tar.NewReader(plain).Next()
	return err == nil && member.Name == "alicectl-backup.jsonl"
}

package purge

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"io/fs"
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
	default:
		kind := backupKind(path)
		if kind == "" {
			return nil
		}
		what = kind + ", " + path
	}
	return refuse("%s holds %s", t.Dir, what).WithHint("move that out, or delete it yourself")
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// backupKind says in what way a file is or may be a backup, or is "". It goes by the first bytes, since a backup can have any name.
func backupKind(path string) string {
	const unreadable = "a file that cannot be read, and may be a backup"
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "" // a running project has just removed it
	} else if err != nil {
		return unreadable
	}
	defer file.Close()
	const headSize = 32
	content := bufio.NewReaderSize(file, headSize)
	head, _ := content.Peek(headSize) // a short file has a short head
	switch begins := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }; {
	case begins("age-encryption.org/"), begins("-----BEGIN AGE ENCRYPTED FILE"):
		return "a file that is encrypted with age, and may be a backup"
	case !begins("\x28\xb5\x2f\xfd"):
		return ""
	}
	plain, err := zstd.NewReader(content, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return unreadable
	}
	defer plain.Close()
	if member, err := tar.NewReader(plain).Next(); err != nil || member.Name != "alicectl-backup.jsonl" {
		return ""
	}
	return "a backup"
}

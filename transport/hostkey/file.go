package hostkey

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"
)

const (
	markerAuthority = "@cert-authority"
	markerRevoked   = "@revoked"

	maxFileSize = 64 << 20
)

// entry is one line of a known_hosts file.
type entry struct {
	marker string
	key    ssh.PublicKey
	file   string
	line   int
}

func (e entry) location() string { return fmt.Sprintf("%s:%d", e.file, e.line) }

func (e entry) holds(key ssh.PublicKey) bool { return bytes.Equal(e.key.Marshal(), key.Marshal()) }

// readEntries returns the lines about one name. Like ssh, it passes over
// malformed lines and files that it cannot read, but it reports the first of those that exists.
func readEntries(files []string, name string) (entries []entry, unread error) {
	for _, file := range files {
		content, err := readFile(file)
		if unread == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			unread = err
		}
		for index, line := range strings.Split(string(content), "\n") {
			fields, marker := strings.Fields(line), ""
			if len(fields) > 0 && strings.HasPrefix(fields[0], "@") {
				marker, fields = fields[0], fields[1:]
			}
			if len(fields) < 3 || strings.HasPrefix(fields[0], "#") || !namesHost(fields[0], name) {
				continue
			}
			if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(fields[1] + " " + fields[2])); err == nil {
				entries = append(entries, entry{marker: marker, key: key, file: file, line: index + 1})
			}
		}
	}
	return entries, unread
}

// readFile takes a device, such as /dev/null, for an empty file, and refuses whatever else might block.
func readFile(file string) ([]byte, error) {
	switch info, err := os.Stat(file); {
	case err != nil, info.Mode()&fs.ModeCharDevice != 0:
		return nil, err
	case !info.Mode().IsRegular(), info.Size() > maxFileSize:
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", file, maxFileSize>>20)
	}
	return os.ReadFile(file)
}

// namesHost matches against the whole of "[host]:port", so that * covers every port, as it does for ssh.
func namesHost(field, name string) bool {
	if hashed, found := strings.CutPrefix(field, "|1|"); found {
		encodedSalt, sum, _ := strings.Cut(hashed, "|")
		salt, err := base64.StdEncoding.DecodeString(encodedSalt)
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(name))
		return err == nil && base64.StdEncoding.EncodeToString(mac.Sum(nil)) == sum
	}
	// Only * and ? are special here, and they match a slash too.
	field = strings.ReplaceAll(strings.ReplaceAll(field, `\`, `\\`), "[", `\[`)
	field, name = strings.ReplaceAll(field, "/", "\n"), strings.ReplaceAll(name, "/", "\n")
	named := false
	for pattern := range strings.SplitSeq(strings.ToLower(field), ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matched, _ := path.Match(pattern, name); matched {
			if negated {
				return false
			}
			named = true
		}
	}
	return named
}

// appendLine adds a line in one write, so that other writers cannot tear it.
func appendLine(file, line string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	if content, err := readFile(file); err == nil && len(content) > 0 && !bytes.HasSuffix(content, []byte("\n")) {
		line = "\n" + line
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = out.WriteString(line + "\n")
	return errors.Join(err, out.Close())
}

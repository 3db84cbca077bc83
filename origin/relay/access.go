package relay

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe"
)

// secret is the token of one run, or the key of one project.
type secret string

func (s secret) equals(given string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(s)) == 1
}

// derive is a value for one purpose, from which neither the secret nor another such value can be found.
func (s secret) derive(purpose string) string {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(purpose))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// isIn reports whether a request bears the token.
func (s secret) isIn(r *http.Request) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && s.equals(given)
}

// Access is the owner-private files that hold the token for as long as the relay runs.
type Access struct {
	// File is JSON, for scripts.
	File string
	// Launcher is a page that takes a browser to the dashboard with the token.
	// Opening that address itself would put the token on a command line, which other users can read.
	Launcher string
	// signIn is the same for the selected project. It holds that project's key, and not the token.
	signIn string
}

// LauncherURL is the launcher as a browser takes it.
func (a Access) LauncherURL() string { return fileURL(a.Launcher) }

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

func launcherPage(address string) []byte {
	return fmt.Appendf(nil, `<!doctype html><title>alicectl</title><meta http-equiv="refresh" content="0;url=%s">`, address)
}

func accessIn(dir string, port int) Access {
	name := filepath.Join(dir, strconv.Itoa(port))
	return Access{File: name + ".json", Launcher: name + ".html", signIn: name + "-project.html"}
}

func grantAccess(ctx context.Context, dir string, port int, token secret) (Access, error) {
	access, address := accessIn(dir, port), api.LoopbackURL(port)
	file, err := json.Marshal(struct {
		URL   string `json:"url"`
		Token secret `json:"token"`
		PID   int    `json:"pid"`
	}{address, token, os.Getpid()})
	launcher := launcherPage(address + "/#token=" + string(token))
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	for path, content := range map[string][]byte{access.File: file, access.Launcher: launcher} {
		if err == nil {
			err = writePrivate(path, append(content, '\n'))
		}
	}
	if err != nil {
		access.revoke()
		return Access{}, fault.Wrap(err, "cannot write the relay's token")
	}
	revokeDead(ctx, dir)
	return access, nil
}

// writePrivate makes a file appear whole. It is not synced: a token ends with its process, and a busy disk would hold up the start.
func writePrivate(path string, content []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".token-*")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // the first failure is the one to report
	}
	return err
}

// revokeDead clears the files of relays that were killed, so that no script finds them.
func revokeDead(ctx context.Context, dir string) {
	entries, _ := os.ReadDir(dir) // what stays is a token that opens nothing
	for _, entry := range entries {
		port, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".json"))
		if err == nil && probe.Port(ctx, port) == nil {
			accessIn(dir, port).revoke()
		}
	}
}

func (a Access) revoke() {
	_ = os.Remove(a.File) // as above
	_ = os.Remove(a.Launcher)
	_ = os.Remove(a.signIn)
}

// Package admintoken finds and replaces the token that signs in to OpenAlice's Web UI. OpenAlice keeps only its
// hash, and prints the token once, so it is looked for in the logs. A token is returned only if it has that hash.
package admintoken

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/scrypt"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/home/statefile"
	"alicectl/agent/logs"
	"alicectl/registry/file"
)

const (
	maxFileSize = 64 << 10
	tokenBytes  = 32
	// maxWork bounds the time and memory that a home's file can ask of scrypt. OpenAlice asks for an eighth of it.
	maxWork = 1 << 20
)

// Store is where one project's token may be.
type Store struct {
	Home home.Home
	// Saved is the file, outside the home, that holds a token which Replace made.
	Saved string
	// Log is the running Guardian's log, which need not be in the home.
	Log string
}

// record is data/config/auth.json.
type record struct {
	Version int    `json:"version"`
	Scheme  string `json:"scheme"`
	Salt    []byte `json:"salt"`
	Hash    []byte `json:"hash"`
	Params  struct {
		N         int `json:"N"`
		R         int `json:"r"`
		P         int `json:"p"`
		KeyLength int `json:"keyLen"`
	} `json:"params"`
	CreatedAt     string `json:"createdAt"`
	LastRotatedAt string `json:"lastRotatedAt"`
}

func (s Store) recordFile() string { return s.Home.Config("auth.json") }

func (s Store) readRecord() (*record, error) {
	var found *record
	if err := statefile.ReadJSON(s.recordFile(), maxFileSize, &found); err != nil {
		return nil, err
	}
	if found == nil {
		return nil, fault.Errorf(api.CodeNoToken, "OpenAlice has made no admin token in %s", s.Home.Dir).
			WithHint("OpenAlice makes one at its first start; the built-in Runtime has none").Try(fault.OnProject("status"))
	}
	if !found.isUsable() {
		return nil, statefile.Invalid(s.recordFile(), "its hash is of a kind that this alicectl does not know")
	}
	return found, nil
}

func (r *record) isUsable() bool {
	p := r.Params
	isBounded := min(p.N, p.R, p.P) > 0 && max(p.N, p.R, p.P) <= maxWork && p.N*p.R*p.P <= maxWork
	return r.Version == 1 && r.Scheme == "scrypt" && isBounded && p.KeyLength > 0 && p.KeyLength == len(r.Hash)
}

func (r *record) hashOf(token string) ([]byte, error) {
	return scrypt.Key([]byte(token), r.Salt, r.Params.N, r.Params.R, r.Params.P, r.Params.KeyLength)
}

func (r *record) accepts(token string) bool {
	hash, err := r.hashOf(token)
	return err == nil && subtle.ConstantTimeCompare(hash, r.Hash) == 1
}

// Find returns the token that OpenAlice accepts now.
func (s Store) Find(ctx context.Context) (string, error) {
	current, err := s.readRecord()
	if err != nil {
		return "", err
	}
	saved, _ := file.Read(s.Saved, maxFileSize) // few projects have one
	if token := strings.TrimSpace(string(saved)); token != "" && current.accepts(token) {
		return token, nil
	}
	paths, unread := s.logPaths()
	for _, path := range paths {
		token, err := searchLog(ctx, path, current.accepts)
		if token != "" || ctx.Err() != nil {
			return token, ctx.Err()
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			unread = err
		}
	}
	lost := fault.Errorf(api.CodeNoToken, "OpenAlice keeps only a hash of its admin token, and no log of %s has the token", s.Home.Dir)
	if unread != nil {
		lost = fault.Errorf(api.CodeNoToken, "the admin token was not found, and a log could not be read: %w", unread)
	}
	return "", lost.WithHint("--new makes another, which needs no restart").Try(fault.OnProject("token", "--new"))
}

// logPaths are the logs to search, the newest first.
func (s Store) logPaths() ([]string, error) {
	files, err := logs.Files(s.Home.Dir)
	var paths []string
	if s.Log != logs.Path(s.Home.Dir) {
		paths = append(paths, s.Log)
	}
	for _, log := range slices.Backward(files) {
		paths = append(paths, filepath.Join(filepath.Dir(logs.Path(s.Home.Dir)), log.Name))
	}
	return paths, err
}

// Replace makes a new token, and ends the old one. OpenAlice reads the hash at each sign-in, so it need not restart.
func (s Store) Replace() error {
	next, err := s.readRecord()
	if err != nil {
		return err
	}
	token := base64.RawURLEncoding.EncodeToString(randomBytes(tokenBytes))
	next.Salt, next.LastRotatedAt = randomBytes(16), api.Timestamp(time.Now())
	if next.Hash, err = next.hashOf(token); err != nil {
		return statefile.Invalid(s.recordFile(), "%v", err)
	}
	// The token is saved first, since a hash without its token would lock the user out.
	before, beforeErr := os.ReadFile(s.Saved)
	if err := file.WriteMode(s.Saved, []byte(token+"\n"), 0o600); err != nil {
		return err
	}
	err = statefile.WriteJSON(s.recordFile(), maxFileSize, next)
	if err != nil && beforeErr == nil {
		err = errors.Join(err, file.WriteMode(s.Saved, before, 0o600))
	}
	return err
}

func randomBytes(count int) []byte {
	random := make([]byte, count)
	_, _ = rand.Read(random) // it never fails
	return random
}

package logins

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/renameio/v2"
)

const maxFileSize = 1 << 20

// Store holds a Record for each server, in files that all of a user's commands share. It is safe for concurrent use.
// It never fails: a damaged file counts as empty, and what cannot be saved is kept for as long as the process runs.
type Store struct {
	dir     string
	mutex   sync.Mutex
	unsaved map[string]Record
}

// NewStore keeps its files in dir, or none for "". It does no I/O.
func NewStore(dir string) *Store { return &Store{dir: dir, unsaved: map[string]Record{}} }

// Read is what is known of a server now.
func (s *Store) Read(server string) Record {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.read(server)
}

// Update changes a server's Record.
func (s *Store) Update(server string, change func(*Record)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	record := s.read(server)
	change(&record)
	if s.dir != "" && s.save(server, record) == nil {
		delete(s.unsaved, server)
		return
	}
	s.unsaved[server] = record
}

func (s *Store) read(server string) Record {
	record, found := s.unsaved[server]
	if !found && s.dir != "" {
		record = load(s.path(server))
	}
	return record.current(time.Now())
}

func load(path string) Record {
	file, err := os.Open(path)
	if err != nil {
		return Record{}
	}
	defer file.Close()
	var record Record
	if json.NewDecoder(io.LimitReader(file, maxFileSize)).Decode(&record) != nil {
		return Record{}
	}
	return record
}

func (s *Store) save(server string, record Record) error {
	if record.isEmpty() {
		return os.RemoveAll(s.path(server))
	}
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(s.path(server), data, 0o600, renameio.WithTempDir(s.dir))
}

// path does not show the server's name, which may hold a ProxyCommand with a token.
func (s *Store) path(server string) string {
	sum := sha256.Sum256([]byte(server))
	return filepath.Join(s.dir, hex.EncodeToString(sum[:12])+".json")
}

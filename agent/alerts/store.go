// Package alerts keeps a machine's alert destinations, and delivers to them. Every supervisor of the account shares
// one Store on disk, and any of them sends what another has left. A destination is a directory:
//
//	NAME/destination.json   its URL, which is a secret, and its format
//	NAME/outbox/            a file for each message that waits, named so that they sort in order
//	NAME/done/              the latest messages that have left the outbox, so that none is queued twice
//	NAME/dropped            a byte for each message that was given up since the last delivery
//	NAME/failure.json       why the latest attempt failed, and how long the service asked us to wait
//	NAME/delivered, pinged  empty files, whose times are those of the last success and of the last ping
//
// A message leaves the outbox by a rename or a removal, which a full disk still allows. What cannot be written is kept in memory.
package alerts

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// timing is how long a Store waits. Tests shorten it.
type timing struct {
	// poll is how often the disk is checked for what another process has done.
	poll time.Duration
	// firstRetry doubles with each failure up to lastRetry, or up to lastRefusedRetry for a destination that refuses.
	firstRetry, lastRetry, lastRefusedRetry time.Duration
	// stuck is how long another process may hold a destination's lock over one message before it is taken to be frozen.
	stuck time.Duration
	// ping is the time between pings, and pingRetry that after one which did not get through.
	ping, pingRetry time.Duration
}

// Store is the destinations and the outbox of one account. It is safe for concurrent use.
type Store struct {
	dir    string
	timing timing
	// posted wakes Deliver.
	posted chan struct{}

	mu    sync.Mutex
	known map[string]*destination
}

// In is the Store under our directory in the Supervisor root. It touches no file.
func In(stateDir string) *Store {
	return &Store{
		dir: filepath.Join(stateDir, "alerts"), posted: make(chan struct{}, 1), known: map[string]*destination{},
		timing: timing{
			poll: 3 * time.Second, firstRetry: time.Second, lastRetry: 20 * time.Second, lastRefusedRetry: 5 * time.Minute,
			stuck: 20 * time.Second,
			// A little under a minute, so that a monitor which expects a ping every 60 s never finds one late.
			ping: 55 * time.Second, pingRetry: 15 * time.Second,
		},
	}
}

// destinations lists them by name. If the directory cannot be read, it gives those that were last seen as well as the error.
func (s *Store) destinations() ([]*destination, error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		current := map[string]*destination{}
		for _, entry := range entries {
			d := s.known[entry.Name()]
			if d == nil {
				d = s.destination(entry.Name())
			}
			if api.CheckAlertName(d.name) == nil && d.exists() {
				current[d.name] = d
			}
		}
		s.known = current
	}
	var all []*destination
	for _, d := range s.known {
		all = append(all, d)
	}
	slices.SortFunc(all, func(a, b *destination) int { return strings.Compare(a.name, b.name) })
	if err != nil {
		return all, fault.Wrap(err, "cannot list the alert destinations")
	}
	return all, nil
}

func (s *Store) destination(name string) *destination {
	return &destination{name: name, dir: filepath.Join(s.dir, name)}
}

// Reach says whether anyone would be told of an incident. It only reads.
func (s *Store) Reach() api.AlertReach {
	reach := api.AlertReach{Destinations: []string{}, Heartbeats: []string{}}
	all, err := s.destinations()
	var failures []string
	if err != nil {
		failures = append(failures, err.Error())
	}
	waiting := map[string]bool{}
	for _, d := range all {
		described := d.describe()
		switch described.Format {
		case "":
		case api.FormatHeartbeat:
			reach.Heartbeats = append(reach.Heartbeats, d.name)
		default:
			reach.Destinations = append(reach.Destinations, d.name)
		}
		if described.Failure != "" {
			failures = append(failures, d.name+": "+described.Failure)
		}
		for _, queued := range d.queue() {
			waiting[queued.key()] = true
		}
	}
	reach.Waiting, reach.Failure = len(waiting), strings.Join(failures, "; ")
	return reach
}

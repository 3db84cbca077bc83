package alerts

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe/notify"
	"alicectl/registry/file"
)

const (
	settingsFile  = "destination.json"
	failureFile   = "failure.json"
	deliveredFile = "delivered"
	pingedFile    = "pinged"

	maxFileSize = 256 << 10
)

// destination is one directory of the Store, and what this process could not write there.
type destination struct {
	name, dir string

	mu      sync.Mutex
	unsaved unsaved
}

// unsaved is what a full or read-only disk would not take.
type unsaved struct {
	messages map[entry][]byte
	// done holds the keys of messages that have left the outbox.
	done    []string
	dropped int
	failure *lastFailure
}

// settings are what alerts add has saved.
type settings struct {
	URL    string          `json:"url"`
	Format api.AlertFormat `json:"format"`
	// Machine is the value of --machine that selects this machine on the user's computer.
	Machine string `json:"machine"`
	// Proxy is the one through which the test went. A service does not have the variables of a login.
	Proxy string `json:"proxy,omitempty"`
}

func (s settings) target() (notify.Destination, error) {
	target, err := notify.Parse(s.URL, s.Format)
	if proxy, proxyErr := url.Parse(s.Proxy); s.Proxy != "" && proxyErr == nil {
		target.Proxy = proxy
	}
	return target, err
}

// lastFailure is how the latest attempt failed.
type lastFailure struct {
	At        time.Time `json:"at"`
	Text      string    `json:"text"`
	Transient bool      `json:"transient"`
	// NotBefore is the end of the wait that the service asked for.
	NotBefore time.Time `json:"notBefore,omitzero"`
}

// wait is what is left of the wait that the service asked for. A clock that was set back does not lengthen it.
func (f *lastFailure) wait(now time.Time) time.Duration {
	if f == nil || now.Before(f.At) || now.After(f.NotBefore) {
		return 0
	}
	return f.NotBefore.Sub(now)
}

func (d *destination) path(names ...string) string {
	return filepath.Join(d.dir, filepath.Join(names...))
}

// exists is also true if that cannot be checked, so that the failure is reported.
func (d *destination) exists() bool { return file.MayExist(d.path(settingsFile)) }

func (d *destination) settings() (settings, error) {
	data, err := file.Read(d.path(settingsFile), maxFileSize)
	if err != nil {
		return settings{}, err
	}
	var saved settings
	// The decoder's own error could quote the URL.
	if json.Unmarshal(data, &saved) != nil || saved.URL == "" || saved.Format == "" {
		return settings{}, fault.Errorf(api.CodeHomeFile, "%s is damaged; add the destination again", d.path(settingsFile))
	}
	return saved, nil
}

// open reads the settings afresh, so that a supervisor follows alerts add without a restart.
func (d *destination) open() (settings, notify.Destination, error) {
	saved, err := d.settings()
	if err != nil {
		return saved, notify.Destination{}, err
	}
	target, err := saved.target()
	return saved, target, err
}

func (d *destination) describe() api.AlertDestination {
	saved, _, err := d.open()
	described := api.AlertDestination{
		Name: d.name, Format: saved.Format, Waiting: len(d.queue()), DeliveredAt: d.timeOf(deliveredFile).UTC(),
	}
	if err != nil {
		described.Failure = err.Error()
	} else if failure := d.lastFailure(); failure != nil {
		described.Failure = failure.Text
	}
	return described
}

func (d *destination) lastFailure() *lastFailure {
	d.mu.Lock()
	failure := d.unsaved.failure
	d.mu.Unlock()
	if failure != nil && failure.At.After(d.timeOf(deliveredFile)) {
		return failure
	}
	var saved *lastFailure
	data, _ := file.Read(d.path(failureFile), maxFileSize)
	if json.Unmarshal(data, &saved) != nil {
		return nil
	}
	return saved
}

// record notes how an attempt ended, and reports whether that differs from the attempt before.
func (d *destination) record(failure *notify.Failure) (changed bool) {
	before := d.lastFailure()
	var unsavedFailure *lastFailure
	if failure == nil {
		_ = os.Remove(d.path(failureFile)) // there is usually none
		_ = d.touch(deliveredFile)         // it only informs alerts list
		changed = before != nil
	} else {
		now := time.Now().UTC()
		latest := lastFailure{At: now, Text: failure.Text, Transient: failure.Kind == notify.Unavailable}
		if failure.RetryAfter > 0 {
			latest.NotBefore = now.Add(failure.RetryAfter)
		}
		data, _ := json.Marshal(latest) // it always encodes
		if d.exists() && file.WriteMode(d.path(failureFile), data, file.Private) != nil {
			unsavedFailure = &latest
		}
		changed = before == nil || before.Text != latest.Text
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unsaved.failure = unsavedFailure
	return changed
}

// timeOf is zero for a file that is not there.
func (d *destination) timeOf(name string) time.Time {
	info, err := os.Stat(d.path(name))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (d *destination) touch(name string) error {
	if err := os.Chtimes(d.path(name), time.Time{}, time.Now()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(d.path(name), nil, file.Private)
}

// tryLock locks the directory itself, which takes no room on the disk. busy says that another process has the lock.
// Where there are no locks it goes ahead without one, since a message that comes twice is better than none.
func (d *destination) tryLock() (unlock func(), busy bool) {
	lock := flock.New(d.dir, flock.SetFlag(os.O_RDONLY))
	locked, err := lock.TryLock()
	return func() { lock.Close() }, err == nil && !locked
}

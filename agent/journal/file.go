package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	// generationSize bounds the journal, which keeps two generations: at least 1,000 operations.
	generationSize = 2 << 20
	lockWait       = 5 * time.Second
	lockPoll       = 2 * time.Millisecond
)

// operation is an operation's two records together.
type operation struct {
	id string
	at time.Time
	accepted
	finishedAt time.Time
	finished   *finished
}

func (j Journal) current() string  { return filepath.Join(j.dir, "journal.jsonl") }
func (j Journal) previous() string { return j.current() + ".1" }

// accept appends entry and marks it as running, unless its id is known: then it returns the earlier operation.
func (j Journal) accept(ctx context.Context, entry record) (earlier *operation, unmark func(), err error) {
	unmark = func() {}
	err = j.locked(ctx, func() (err error) {
		if earlier, err = j.find(ctx, entry.ID); earlier != nil || err != nil {
			return err
		}
		// Without a marker the operation is still done once, which is what matters.
		if release, err := j.mark(*entry.Accepted); err == nil {
			unmark = release
		} else {
			entry.Accepted.Untracked = true
		}
		return j.append(entry)
	})
	return earlier, unmark, err
}

func (j Journal) finish(ctx context.Context, entry record) error {
	return j.locked(ctx, func() error { return j.append(entry) })
}

func (j Journal) locked(ctx context.Context, change func() error) error {
	if err := os.MkdirAll(j.dir, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(filepath.Join(j.dir, "journal.lock"))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer lock.Close()
	return change()
}

func (j Journal) append(entry record) error {
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return appendLines(j.current(), append(line, '\n'))
}

func appendLines(path string, lines []byte) error {
	if info, err := os.Stat(path); err == nil && info.Size() >= generationSize {
		if err := os.Rename(path, path+".1"); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if endsTorn(file) {
		lines = append([]byte("\n"), lines...)
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Sync(), file.Close())
}

// endsTorn reports whether a crash cut the last line, which must not swallow the next.
func endsTorn(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	last := []byte{0}
	_, _ = file.ReadAt(last, info.Size()-1) // if it cannot be read, a blank line does no harm
	return last[0] != '\n'
}

func (j Journal) find(ctx context.Context, id string) (*operation, error) {
	operations, err := j.read(ctx, id)
	if len(operations) == 0 {
		return nil, err
	}
	return operations[0], nil
}

// read takes no lock. It lists the operation with that id or, for "", all of them.
func (j Journal) read(ctx context.Context, id string) ([]*operation, error) {
	// In this order, a rotation between the two reads repeats records and loses none.
	newer, errNewer := readIfPresent(j.current())
	older, errOlder := readIfPresent(j.previous())
	if err := errors.Join(errNewer, errOlder, ctx.Err()); err != nil {
		return nil, err
	}
	var operations []*operation
	byID := map[string]*operation{}
	for _, generation := range [][]byte{older, newer} {
		for line := range bytes.Lines(generation) {
			var entry record
			if !bytes.Contains(line, []byte(id)) || json.Unmarshal(line, &entry) != nil || (id != "" && entry.ID != id) {
				continue
			}
			switch op := byID[entry.ID]; {
			case op == nil && entry.Accepted != nil:
				byID[entry.ID] = &operation{id: entry.ID, at: entry.At, accepted: *entry.Accepted}
				operations = append(operations, byID[entry.ID])
			case op != nil && entry.Finished != nil:
				op.finishedAt, op.finished = entry.At, entry.Finished
			}
		}
	}
	return operations, nil
}

func readIfPresent(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

package alerts

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/logs"
	"alicectl/registry/file"
)

const (
	outboxDir   = "outbox"
	doneDir     = "done"
	droppedFile = "dropped"

	// maxWaiting bounds a destination's outbox, and maxDone the messages that it remembers having finished with.
	maxWaiting = 500
	maxDone    = 1000
)

// entry is the name of a message in an outbox: ORDER-KEY, and for a reminder ORDER-KEY-INCIDENT. The last two are hashes of ids.
type entry string

func newEntry(order int64, alert api.Alert) entry {
	name := fmt.Sprintf("%019d-%s", order, hash(alert.ID))
	if alert.Phase == api.AlertReminder {
		name += "-" + hash(alert.Project+"\x00"+alert.Incident.ID)
	}
	return entry(name)
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:12])
}

func (e entry) field(index int) string {
	if fields := strings.Split(string(e), "-"); index < len(fields) {
		return fields[index]
	}
	return ""
}

func (e entry) order() int64 {
	order, _ := strconv.ParseInt(e.field(0), 10, 64) // queue lists no other name
	return order
}

func (e entry) key() string { return e.field(1) }

// reminds is "" unless the message is a reminder.
func (e entry) reminds() string { return e.field(2) }

// Post queues an alert for every destination that takes messages, unless it has been posted before. It never waits
// for the network or for another process, and so it works even after ctx has ended. Deliver sends it.
func (s *Store) Post(_ context.Context, alert api.Alert) {
	if alert.ID == "" {
		alert.ID = rand.Text()
	}
	if alert.At.IsZero() {
		alert.At = time.Now()
	}
	// The caller has masked the project's own secrets. This catches whatever else looks like one.
	for _, text := range []*string{&alert.Incident.Problem, &alert.Incident.Done, &alert.Outcome} {
		*text = logs.Redact(*text)
	}
	all, _ := s.destinations() // Deliver and Reach report it
	for _, d := range all {
		// One whose file cannot be read gets the message too, for when it has been mended.
		if saved, _ := d.settings(); saved.Format != api.FormatHeartbeat {
			d.enqueue(alert)
		}
	}
	select {
	case s.posted <- struct{}{}:
	default:
	}
}

func (d *destination) enqueue(alert api.Alert) {
	d.mu.Lock()
	defer d.mu.Unlock()
	queue, key := d.queueLocked(), hash(alert.ID)
	if d.isDoneLocked(key) || slices.ContainsFunc(queue, func(e entry) bool { return e.key() == key }) {
		return
	}
	order := time.Now().UnixNano()
	if len(queue) > 0 {
		order = max(order, queue[len(queue)-1].order()+1) // the clock may have been set back
	}
	added := newEntry(order, alert)
	// Of the reminders of one incident only the latest is worth reading.
	outdated := slices.IndexFunc(queue, func(e entry) bool { return e.reminds() != "" && e.reminds() == added.reminds() })
	if outdated >= 0 {
		d.finishLocked(queue[outdated])
	} else if len(queue) >= maxWaiting {
		oldestReminder := slices.IndexFunc(queue, func(e entry) bool { return e.reminds() != "" })
		d.dropLocked(queue[max(oldestReminder, 0)])
	}
	data, _ := json.Marshal(alert) // it always encodes
	if d.unsaved.messages == nil {
		d.unsaved.messages = map[entry][]byte{}
	}
	d.unsaved.messages[added] = data
	d.saveLocked()
}

// save writes the messages that are only in memory, if the disk has room by now.
func (d *destination) save() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.saveLocked()
}

func (d *destination) saveLocked() {
	for _, e := range slices.Sorted(maps.Keys(d.unsaved.messages)) {
		if file.WriteMode(d.path(outboxDir, string(e)), d.unsaved.messages[e], file.Private) != nil {
			return
		}
		delete(d.unsaved.messages, e)
	}
}

// queue lists the messages that wait, oldest first.
func (d *destination) queue() []entry {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.queueLocked()
}

func (d *destination) queueLocked() []entry {
	queue := slices.Collect(maps.Keys(d.unsaved.messages))
	files, _ := os.ReadDir(d.path(outboxDir)) // there is none before the first message
	if len(files) > 0 {
		isEntry := regexp.MustCompile(`^\d{19}-[0-9a-f]+(-[0-9a-f]+)?$`)
		for _, f := range files {
			if e := entry(f.Name()); isEntry.MatchString(f.Name()) && !slices.Contains(d.unsaved.done, e.key()) {
				queue = append(queue, e)
			}
		}
	}
	slices.Sort(queue)
	return slices.Compact(queue)
}

func (d *destination) read(e entry) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if data, inMemory := d.unsaved.messages[e]; inMemory {
		return data, nil
	}
	return file.Read(d.path(outboxDir, string(e)), maxFileSize)
}

func (d *destination) isDone(e entry) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.isDoneLocked(e.key())
}

func (d *destination) isDoneLocked(key string) bool {
	_, err := os.Lstat(d.path(doneDir, key))
	return err == nil || slices.Contains(d.unsaved.done, key)
}

// finish takes a message out of the outbox for good.
func (d *destination) finish(e entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.finishLocked(e)
}

func (d *destination) finishLocked(e entry) {
	delete(d.unsaved.messages, e)
	path := d.path(outboxDir, string(e))
	_ = os.Mkdir(d.path(doneDir), 0o700) // it is usually there
	if os.Rename(path, d.path(doneDir, e.key())) == nil {
		d.forgetOldest()
		return
	}
	_ = os.Remove(path) // one that stays is hidden from this process by the next line
	d.unsaved.done = append(d.unsaved.done[max(len(d.unsaved.done)-maxDone+1, 0):], e.key())
}

// forgetOldest halves the record of finished messages once it is full.
func (d *destination) forgetOldest() {
	files, _ := os.ReadDir(d.path(doneDir))
	if len(files) <= maxDone {
		return
	}
	times := map[string]time.Time{}
	for _, f := range files {
		times[f.Name()] = d.timeOf(doneDir + "/" + f.Name())
	}
	slices.SortFunc(files, func(a, b os.DirEntry) int { return times[a.Name()].Compare(times[b.Name()]) })
	for _, f := range files[:len(files)-maxDone/2] {
		_ = os.Remove(d.path(doneDir, f.Name())) // another process may have been first
	}
}

// drop gives a message up. The next one that is delivered says so.
func (d *destination) drop(e entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.dropLocked(e)
}

func (d *destination) dropLocked(e entry) {
	d.finishLocked(e)
	// An append needs no lock against other processes.
	tally, err := os.OpenFile(d.path(droppedFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, file.Private)
	if err == nil {
		defer tally.Close()
		_, err = tally.WriteString(".")
	}
	if err != nil {
		d.unsaved.dropped++
	}
}

func (d *destination) dropped() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	if info, err := os.Stat(d.path(droppedFile)); err == nil {
		return d.unsaved.dropped + int(info.Size())
	}
	return d.unsaved.dropped
}

func (d *destination) clearDropped() {
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = os.Remove(d.path(droppedFile)) // at worst the count is given again
	d.unsaved.dropped = 0
}

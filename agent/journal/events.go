package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"

	"alicectl/agent/api"
)

// Events have a file of their own, so that a Runtime which crashes all night does not push out the ids of operations.
func (j Journal) eventsFile() string { return filepath.Join(j.dir, "events.jsonl") }

// AddEvents records things that have happened to a project.
func (j Journal) AddEvents(ctx context.Context, events []api.HistoryEntry) error {
	var lines []byte
	for _, event := range events {
		line, err := json.Marshal(event)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	if len(lines) == 0 {
		return nil
	}
	return j.locked(ctx, func() error { return appendLines(j.eventsFile(), lines) })
}

// events lists the recorded events, and then those of unrecorded that are not among them. It lists each id once.
func (j Journal) events(unrecorded []api.HistoryEntry) ([]api.HistoryEntry, error) {
	newer, errNewer := readIfPresent(j.eventsFile())
	older, errOlder := readIfPresent(j.eventsFile() + ".1")
	var events []api.HistoryEntry
	listed := map[string]bool{}
	add := func(event api.HistoryEntry) {
		if !listed[event.OperationID] {
			listed[event.OperationID] = true
			events = append(events, event)
		}
	}
	for _, generation := range [][]byte{older, newer} {
		for line := range bytes.Lines(generation) {
			var event api.HistoryEntry
			if json.Unmarshal(line, &event) == nil && event.Event != "" {
				add(event)
			}
		}
	}
	for _, event := range unrecorded {
		add(event)
	}
	return events, errors.Join(errNewer, errOlder)
}

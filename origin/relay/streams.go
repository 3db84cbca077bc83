package relay

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"alicectl/origin/feed"
	"alicectl/origin/fleet"
	"alicectl/probe"
)

const (
	eventStream = "text/event-stream"
	// boardPause bounds the rate of redraws, however many machines are answering.
	boardPause = 200 * time.Millisecond
	// boardRefresh keeps ages moving, and lets readings go stale, while nothing else changes.
	boardRefresh = time.Second
	// writeLimit frees the slot of a reader that has stopped reading.
	writeLimit = 30 * time.Second
)

// sendEvent writes one server-sent event. JSON holds no line break.
func sendEvent(w http.ResponseWriter, data []byte) error {
	response := http.NewResponseController(w)
	if err := response.SetWriteDeadline(time.Now().Add(writeLimit)); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "data: %s\n\n", data); err != nil {
		return err
	}
	return response.Flush()
}

func (c *control) streamStatus(w http.ResponseWriter, r *http.Request) {
	setOwnHeaders(w, eventStream)
	var last []byte
	for state := range c.controller.State().Values(r.Context()) {
		data, err := json.Marshal(StatusOf(state))
		if err != nil || !bytes.Equal(data, last) && sendEvent(w, data) != nil {
			return
		}
		last = data
	}
}

// streamBoard puts the controller and the fleet on one stream, since a browser allows few to one port.
func (c *control) streamBoard(w http.ResponseWriter, r *http.Request) {
	setOwnHeaders(w, eventStream)
	var following sync.WaitGroup
	defer following.Wait()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	var newest feed.Feed[fleet.Snapshot]
	following.Go(func() {
		for snapshot := range c.monitor.Follow(ctx) {
			newest.Update(func(s *fleet.Snapshot) { *s = snapshot })
		}
	})
	for ctx.Err() == nil {
		state, stateChanged := c.controller.State().Next()
		snapshot, fleetChanged := newest.Next()
		reports, reportsChanged := c.reports.list.Next()
		if len(snapshot.Machines) > 0 {
			board := boardOf(viewer{state: state, snapshot: snapshot, reports: reports, commandsFor: c.commandsFor, now: time.Now()})
			board.SignInURL = c.signInFor(r)
			data, err := json.Marshal(board)
			if err != nil || sendEvent(w, data) != nil || probe.Pause(ctx, boardPause) != nil {
				return
			}
		}
		select {
		case <-stateChanged:
		case <-fleetChanged:
		case <-reportsChanged:
		case <-time.After(boardRefresh):
		case <-ctx.Done():
		}
	}
}

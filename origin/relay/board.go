package relay

import (
	"time"

	"alicectl/agent/api"
	"alicectl/origin/fleet"
	"alicectl/origin/tunnel"
)

// board is all that the dashboard draws.
type board struct {
	Status Status         `json:"status"`
	Fleet  fleet.Document `json:"fleet"`
	// SignInURL stands in for the status's address, for a browser that needs it.
	SignInURL string `json:"signInUrl,omitempty"`
	// LatencyMs is that of the latest check, if it passed.
	LatencyMs *float64 `json:"latencyMs"`
	// Work is the latest connect or change, while it is under way.
	Work   *boardWork   `json:"work"`
	Events []boardEvent `json:"events"`
}

type boardWork struct {
	api.Pair
	Action tunnel.Action `json:"action"`
	Stage  string        `json:"stage"`
}

type boardEvent struct {
	api.Pair
	Number int    `json:"number"`
	At     string `json:"at"`
	Text   string `json:"text"`
}

func boardOf(state tunnel.State, snapshot fleet.Snapshot, spell fleet.CommandFormatter) board {
	b := board{Status: StatusOf(state), Fleet: snapshot.Document(spell), Events: []boardEvent{}}
	if now := state.Attachment; now != nil && now.Issue == nil {
		b.LatencyMs = new(float64(now.Latency[len(now.Latency)-1].RoundTrip) / float64(time.Millisecond))
	}
	if work := state.Work; work != nil {
		b.Work = &boardWork{Pair: work.Target.Pair(), Action: tunnel.Action(work.Verb), Stage: work.Stage}
	}
	for _, event := range state.Events {
		b.Events = append(b.Events, boardEvent{Pair: event.Target.Pair(), Number: event.Number, At: api.Timestamp(event.At), Text: event.Text})
	}
	return b
}

package relay

import (
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/fleet"
)

// board is one event of the dashboard's stream.
type board struct {
	Status Status         `json:"status"`
	Fleet  fleet.Document `json:"fleet"`
	// SignInURL replaces the status's address, for a browser that must sign in.
	SignInURL string `json:"signInUrl,omitempty"`
	// LatencyMs is that of the latest check, if it passed.
	LatencyMs *float64 `json:"latencyMs"`
	// Work is the latest connect or operation, while it is under way.
	Work   *boardWork   `json:"work"`
	Events []boardEvent `json:"events"`

	// The page shows View, and SilentView once it has had no board for SilentAfterMs.
	View          view  `json:"view"`
	SilentView    view  `json:"silentView"`
	SilentAfterMs int64 `json:"silentAfterMs"`
}

type boardWork struct {
	api.Pair
	Action string `json:"action"`
	Stage  string `json:"stage"`
}

type boardEvent struct {
	api.Pair
	Number int    `json:"number"`
	At     string `json:"at"`
	Text   string `json:"text"`
}

func boardOf(viewer viewer) board {
	state := viewer.state
	b := board{
		Status: StatusOf(state), Fleet: viewer.snapshot.Document(viewer.commandsFor), Events: []boardEvent{},
		View: viewer.view(), SilentView: viewer.silentView(), SilentAfterMs: fleet.StaleAfter.Milliseconds(),
	}
	if selected := state.Attachment; selected != nil && selected.Issue == nil {
		b.LatencyMs = new(float64(selected.RoundTrip) / float64(time.Millisecond))
	}
	if work := state.Work; work != nil {
		action := strings.ReplaceAll(strings.ToLower(work.Verb), " ", "-")
		b.Work = &boardWork{Pair: work.Target.Pair(), Action: action, Stage: work.Stage}
	}
	for _, event := range state.Events {
		b.Events = append(b.Events, boardEvent{
			Pair: event.Target.Pair(), Number: event.Number, At: api.Timestamp(event.At), Text: event.Text,
		})
	}
	return b
}

package api

import (
	"fmt"
	"sync"

	"alicectl/agent/api/fault"
)

// Event is something that happened while a request was being served.
type Event struct {
	Kind EventKind `json:"kind"`
	Text string    `json:"text,omitempty"`
	fault.Advice
	// Important marks a notice about orders or positions. It is repeated with a change's recorded result,
	// and a surface shows it until the user dismisses it.
	Important bool `json:"important,omitempty"`

	Ready *Started  `json:"ready,omitempty"`
	Log   *LogBatch `json:"log,omitempty"`

	Transfer *TransferEvent `json:"transfer,omitempty"`
}

// EventKind says how a surface should treat an Event. It ignores kinds that it does not know.
type EventKind string

// The kinds of Event.
const (
	// EventStage names the step that has just begun.
	EventStage EventKind = "stage"
	// EventNotice is something that the user should hear even if all goes well.
	EventNotice EventKind = "notice"
	// EventOutput is one redacted line from a program that runs on the user's behalf.
	EventOutput EventKind = "output"
	// EventReady says, in Ready, that a foreground Runtime is up.
	EventReady EventKind = "ready"
	// EventLog carries, in Log, the next lines of a followed log.
	EventLog EventKind = "log"
)

// Watcher receives events. A nil Watcher drops them.
type Watcher func(Event)

// Send passes on one event.
func (w Watcher) Send(event Event) {
	if w != nil {
		w(event)
	}
}

// Stage reports that a step has begun.
func (w Watcher) Stage(format string, args ...any) {
	w.Send(Event{Kind: EventStage, Text: fmt.Sprintf(format, args...)})
}

// Notice reports something that the user should hear.
func (w Watcher) Notice(advice fault.Advice, format string, args ...any) {
	w.Send(Event{Kind: EventNotice, Text: fmt.Sprintf(format, args...), Advice: advice})
}

// Important reports a notice that the user must not miss.
func (w Watcher) Important(advice fault.Advice, format string, args ...any) {
	w.Send(Event{Kind: EventNotice, Text: fmt.Sprintf(format, args...), Advice: advice, Important: true})
}

// Serialized lets several requests share w, by passing it one event at a time.
func (w Watcher) Serialized() Watcher {
	var mu sync.Mutex
	return func(event Event) {
		mu.Lock()
		defer mu.Unlock()
		w.Send(event)
	}
}

// Output passes on one line of a program's output.
func (w Watcher) Output(line string) { w.Send(Event{Kind: EventOutput, Text: line}) }

package workbench

import (
	"slices"
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/tunnel"
)

func TestComponentsAreUnknownOnceTheirReadingIsStale(t *testing.T) {
	for readingAge, want := range map[time.Duration]string{-time.Hour: "ready", time.Hour: "unknown"} {
		b := &ui{state: tunnel.State{Attachment: &tunnel.Attachment{ReadAt: time.Now().Add(-readingAge)}}}
		b.state.Attachment.Runtime.Status.Components.Alice = "ready"
		if got := b.componentLines(false)[0][1].Text; !strings.Contains(got, want) {
			t.Errorf("at an age of %v Alice is %q, and not %s", readingAge, got, want)
		}
	}
}

func TestOnlyAReadingThatChangesAStateIsNews(t *testing.T) {
	p := newFleetPage(&ui{})
	read := func(class api.Class) []string {
		reading := origin.Reading{Machine: origin.Local(), Connection: origin.ConnectionLocal}
		reading.Inventory.Projects = make([]api.ProjectStatus, 1)
		reading.Inventory.Projects[0].Status.Class = class
		p.adopt(fleet.SnapshotOf([]origin.Reading{reading}, api.Pair{}))
		return p.states()
	}
	first := read(api.ClassRunning)
	if again := read(api.ClassRunning); !slices.Equal(first, again) {
		t.Errorf("the same reading gave %q and then %q", first, again)
	}
	if slices.Equal(first, read(api.ClassAbsent)) {
		t.Errorf("a stop left the states at %q", first)
	}
}

func TestOnlyACheckThatBringsAnEventIsNews(t *testing.T) {
	b, lost := &ui{}, []tunnel.Event{{Number: 1, Kind: tunnel.EventLost}}
	if !b.adopt(tunnel.State{Events: lost}) {
		t.Error("a lost link waits for the heartbeat")
	}
	if b.adopt(tunnel.State{Events: lost}) {
		t.Error("the same event is news twice")
	}
}

package workbench

import (
	"slices"
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
	"alicectl/origin/tunnel"
	"alicectl/probe/health"
)

func TestComponentsAreUnknownOnceTheirReadingIsStale(t *testing.T) {
	for readingAge, want := range map[time.Duration]string{-time.Hour: "ready", time.Hour: "unknown"} {
		c := connection{State: tunnel.State{Attachment: &tunnel.Attachment{ReadAt: time.Now().Add(-readingAge)}}}
		c.Attachment.Runtime.Status.Class = api.ClassRunning
		c.Attachment.Runtime.Status.Components.Alice = "ready"
		if got := c.componentLines(false)[0][1].Text; !strings.Contains(got, want) {
			t.Errorf("at an age of %v Alice is %q, and not %s", readingAge, got, want)
		}
	}
}

func TestOnlyAReadingThatChangesAStateIsNews(t *testing.T) {
	p := newFleetPage(nil, &connection{}, nil)
	read := func(class api.Class) []string {
		reading := origin.Reading{Machine: origin.Local(), Connection: health.Local}
		reading.Inventory.Projects = make([]api.ProjectStatus, 1)
		reading.Inventory.Projects[0].Status.Class = class
		p.setSnapshot(fleet.SnapshotOf([]origin.Reading{reading}, api.Pair{}))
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
	u, lost := &ui{}, []tunnel.Event{{Number: 1, Kind: tunnel.EventLost}}
	if !u.setTunnelState(tunnel.State{Events: lost}) {
		t.Error("a lost link waits for the next clock tick")
	}
	if u.setTunnelState(tunnel.State{Events: lost}) {
		t.Error("the same event is news twice")
	}
}

func TestEveryOfferedOperationHasOneKey(t *testing.T) {
	var offered, bound []fleet.Action
	for _, offer := range op.Offers(api.Overrides{}) {
		offered = append(offered, offer.Action)
	}
	for _, row := range operationKeys() {
		bound = append(bound, row.action)
	}
	slices.Sort(offered)
	slices.Sort(bound)
	if !slices.Equal(offered, bound) {
		t.Errorf("op.Offers has %q, but operationKeys has %q", offered, bound)
	}
}

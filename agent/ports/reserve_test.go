package ports

import (
	"maps"
	"slices"
	"testing"

	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
)

func reserve(t *testing.T, request Request) *Reservation {
	t.Helper()
	request.Advise = func(Role, Pin) fault.Advice { return fault.Advice{} }
	reserved, err := request.Reserve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(reserved.Release)
	return reserved
}

// These requests know nothing of each other, as those of different accounts do not, and all want one block.
func TestClaimsKeepStrangersApartBeforeAnythingListens(t *testing.T) {
	var all []int
	for range 20 {
		reserved := reserve(t, Request{ProjectID: t.Name()})
		all = slices.AppendSeq(all, maps.Values(reserved.Ports))
	}
	slices.Sort(all)
	if distinct := slices.Compact(slices.Clone(all)); len(distinct) != 20*len(Roles()) || distinct[0] == 0 {
		t.Fatalf("the ports are %v", all)
	}
}

func TestAProjectGetsItsPortsBackUnlessAnotherHasOne(t *testing.T) {
	noDefault := []Use{{Port: DefaultWeb}}
	first := reserve(t, Request{ProjectID: t.Name(), Others: noDefault})
	first.Release()
	again := reserve(t, Request{ProjectID: "another id", Own: first.Own})
	if !maps.Equal(again.Ports, first.Ports) {
		t.Fatalf("it had %v, and gets %v", first.Ports, again.Ports)
	}
	again.Release()

	for _, role := range Roles() {
		lost := first.Ports[role]
		moved := reserve(t, Request{ProjectID: t.Name(), Own: first.Own, Others: []Use{{Port: lost}}})
		moved.Release()
		if slices.Contains(slices.Collect(maps.Values(moved.Ports)), lost) || (moved.LostWeb != 0) != (role == Web) {
			t.Errorf("with its %s port %d given away: %+v", role, lost, moved)
		}
	}
}

func TestARestartLeavesThePortThatOpenAliceSendsOrdersTo(t *testing.T) {
	reserved := reserve(t, Request{ProjectID: t.Name(), Replaced: Replaced{Ports: Set{Web: DefaultUTA}}})
	if reserved.Ports[Web] == DefaultUTA || reserved.LostWeb != DefaultUTA {
		t.Fatalf("%+v", reserved)
	}
}

func TestOnlyTheUsersOwnVariablesOutliveARun(t *testing.T) {
	given := proc.Environ{"OPENALICE_UTA_PORT=9000"}
	exported := Set{Web: 1, MCP: 2, UTA: 9000, Connector: 4}.Export(given)
	if exported.Get("OPENALICE_MCP_PORT") != "2" || !slices.Equal(WithoutExported(exported), given) {
		t.Fatalf("%q becomes %q", exported, WithoutExported(exported))
	}
}

package provider

import (
	"slices"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/proc"
)

func TestAStandbysForcedModeIsNotPassedOn(t *testing.T) {
	for _, given := range []proc.Environ{{"A=1"}, {"A=1", api.ModeVariable + "=pro"}, {"A=1", api.ModeVariable + "=lite"}} {
		forced := AsStandby(AsStandby(given))
		if forced.Get(api.ModeVariable) != "lite" || !StartedAsStandby(forced) || StartedAsStandby(given) {
			t.Errorf("%q is forced to %q", given, forced)
		}
		if back := WithoutImposedMode(forced); !slices.Equal(back, given) {
			t.Errorf("%q comes back as %q", given, back)
		}
		if carried, _ := CarryOver(forced, nil); carried.Get(api.ModeVariable) != given.Get(api.ModeVariable) {
			t.Errorf("a restart of %q gets %q", given, carried)
		}
	}
}

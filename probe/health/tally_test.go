package health

import "testing"

func TestHealthFollowsTheLatestChecks(t *testing.T) {
	for results, want := range map[string]Level{
		"": Unchecked, "+": Healthy, "+-": Degraded, "+--": Degraded, "+---": Unreachable,
		"-------": Unreachable, "----+": Healthy, "--+--": Degraded,
	} {
		var tally Tally
		for _, result := range results {
			tally = tally.After(result == '+')
		}
		if got := tally.Level(); got != want {
			t.Errorf("after %q the health is %q, want %q", results, got, want)
		}
	}
}

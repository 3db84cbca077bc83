package lifecycle

import (
	"testing"

	"alicectl/agent/api"
)

func TestUTAsOwnAnswerOutranksTheGuardians(t *testing.T) {
	for _, c := range []struct {
		trading        api.TradingState
		reported, want string
	}{
		{api.TradingDown, api.ComponentReady, api.ComponentOffline},
		{api.TradingReady, api.ComponentOffline, api.ComponentReady},
		{api.TradingDegraded, api.ComponentOffline, api.ComponentReady},
		{api.TradingDown, api.ComponentOffline, api.ComponentOffline},
		{api.TradingStateUnknown, api.ComponentOffline, api.ComponentOffline},
		{api.TradingOff, api.ComponentDisabled, api.ComponentDisabled},
	} {
		status := api.Status{Trading: &api.Trading{State: c.trading}}
		status.Components.UTA, status.ComponentDetail.UTA.State = c.reported, c.reported
		correctUTA(&status)
		if status.Components.UTA != c.want || status.ComponentDetail.UTA.State != c.want {
			t.Errorf("with trading %s, a UTA reported as %s is %s, want %s", c.trading, c.reported, status.Components.UTA, c.want)
		}
	}
}

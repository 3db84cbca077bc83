package lifecycle

import (
	"fmt"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/trading"
)

func TestAReleaseMustDoAsWellWithEachAccount(t *testing.T) {
	accounts := func(health api.AccountHealth) []api.TradingAccount {
		return []api.TradingAccount{{ID: "a", Enabled: true, Health: health}}
	}
	reading := func(state api.TradingState, health api.AccountHealth) api.Trading {
		return api.Trading{Mode: api.TradingReadonly, State: state, Accounts: accounts(health)}
	}
	behindLogin := reading(api.TradingStateUnknown, api.AccountUnknown)
	behindLogin.Mode, behindLogin.Detail = api.TradingUnknown, trading.ErrLoginRequired.Error()
	for _, test := range []struct {
		before api.AccountHealth
		now    api.Trading
		want   string
	}{
		{api.AccountHealthy, reading(api.TradingReady, api.AccountHealthy), " false"},
		{api.AccountHealthy, reading(api.TradingDegraded, api.AccountOffline), "account a is offline false"},
		{api.AccountOffline, reading(api.TradingDegraded, api.AccountOffline), " false"},
		{api.AccountOff, reading(api.TradingDegraded, api.AccountMissing), "account a is missing false"},
		{api.AccountMissing, reading(api.TradingDegraded, api.AccountMissing), " false"},
		{api.AccountMissing, reading(api.TradingDown, api.AccountUnknown), "its trading is down:  false"},
		{api.AccountMissing, api.Trading{Mode: api.TradingReadonly, State: api.TradingReady}, "it has lost account a true"},
		{api.AccountHealthy, api.Trading{Mode: api.TradingPro}, "it runs in pro, although it was started in readonly true"},
		{api.AccountUnknown, behindLogin, " false"},
	} {
		problem, final := judgeTrading(test.now, api.TradingReadonly, accounts(test.before))
		if got := fmt.Sprintf("%s %t", problem, final); got != test.want {
			t.Errorf("%s before, and now %+v: got %q, want %q", test.before, test.now, got, test.want)
		}
	}
}

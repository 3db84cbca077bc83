package promote

import (
	"testing"

	"alicectl/agent/api"
)

func TestOnlyACertainRivalIsRetired(t *testing.T) {
	plain := api.TradingAccount{ID: "a", Enabled: true}
	gateway := func(number string) api.TradingAccount {
		return api.TradingAccount{ID: "a", Enabled: true, LocalGateway: true, NumberHash: number}
	}
	for _, test := range []struct {
		name           string
		ours, theirs   api.TradingAccount
		sameHost, want bool
	}{
		{"one id", plain, plain, false, true},
		{"two ids", plain, api.TradingAccount{ID: "b", Enabled: true}, true, false},
		{"disabled there", plain, api.TradingAccount{ID: "a"}, true, false},
		{"one host's gateway", gateway(""), gateway(""), true, true},
		{"two hosts' gateways", gateway(""), gateway(""), false, false},
		{"two gateways with one account number", gateway("n"), gateway("n"), false, true},
		{"two gateways with two account numbers", gateway("n"), gateway("m"), false, false},
	} {
		if got := tradeOnOneAccount([]api.TradingAccount{test.ours}, []api.TradingAccount{test.theirs}, test.sameHost); got != test.want {
			t.Errorf("%s: got %t", test.name, got)
		}
	}
}

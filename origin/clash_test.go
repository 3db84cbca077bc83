package origin

import (
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/registry"
)

// tradingReading is a machine, on a host of its own, whose one project runs in pro with account "acct".
func tradingReading(key string) Reading {
	project := api.ProjectStatus{Project: api.Project{Key: "lab", HomeID: "home of " + key}}
	project.Status = api.Status{Class: api.ClassRunning, Trading: &api.Trading{
		Mode: api.TradingPro, State: api.TradingReady, Accounts: []api.TradingAccount{{ID: "acct", Enabled: true}},
	}}
	return Reading{
		Machine: Machine{MachineEntry: registry.MachineEntry{Key: key, Label: key, Enabled: true}}, Account: key,
		Inventory: api.Inventory{Hello: api.Hello{Host: key}, Projects: []api.ProjectStatus{project}},
	}
}

func TestWhichProjectsClash(t *testing.T) {
	status := func(r *Reading) *api.Status { return &r.Inventory.Projects[0].Status }
	ibkr := func(r *Reading, local bool, number string) {
		account := &status(r).Trading.Accounts[0]
		account.LocalGateway, account.NumberHash = local, number
	}
	gateways := func(local bool, first, second string) func(a, b *Reading) {
		return func(a, b *Reading) {
			ibkr(a, local, first)
			ibkr(b, local, second)
		}
	}
	for name, c := range map[string]struct {
		edit func(a, b *Reading)
		want string
	}{
		"a copy":                {func(_, _ *Reading) {}, "fail"},
		"whose UTA is down":     {func(_, b *Reading) { status(b).Trading.State = api.TradingDown }, "fail"},
		"in readonly":           {func(_, b *Reading) { status(b).Trading.Mode = api.TradingReadonly }, ""},
		"in an unknown mode":    {func(_, b *Reading) { status(b).Trading.Mode = api.TradingUnknown }, "warn"},
		"stopped":               {func(_, b *Reading) { status(b).Class = api.ClassAbsent }, ""},
		"with it disabled":      {func(_, b *Reading) { status(b).Trading.Accounts[0].Enabled = false }, ""},
		"another account":       {func(_, b *Reading) { status(b).Trading.Accounts[0].ID = "other" }, ""},
		"an alias of a machine": {func(a, b *Reading) { b.Account, b.Inventory.Projects[0].Project.HomeID = a.Account, "" }, ""},
		"an alias of a home":    {func(a, b *Reading) { b.Inventory.Projects[0].Project = a.Inventory.Projects[0].Project }, ""},

		"one gateway on the network":       {gateways(false, "", ""), "fail"},
		"two networks, with two numbers":   {gateways(false, "1", "2"), ""},
		"loopback gateways":                {gateways(true, "", ""), "warn"},
		"loopback gateways, one numbered":  {gateways(true, "1", ""), "warn"},
		"loopback gateways with a number":  {gateways(true, "1", "1"), "fail"},
		"loopback gateways of two numbers": {gateways(true, "1", "2"), ""},
		"one host's loopback gateway": {func(a, b *Reading) {
			gateways(true, "", "")(a, b)
			b.Inventory.Hello.Host = a.Inventory.Hello.Host
		}, "fail"},
	} {
		t.Run(name, func(t *testing.T) {
			readings := []Reading{tradingReading("a"), tradingReading("b")}
			c.edit(&readings[0], &readings[1])
			MarkAliases(readings)
			for i, other := range []string{"b/lab", "a/lab"} {
				clash, got := readings[i].Clashes["lab"], ""
				if clash.Certain {
					got = "fail"
				} else if clash.Problem != nil {
					got = "warn"
				}
				if got != c.want || (got != "" && !strings.HasPrefix(clash.Problem.Message, other)) {
					t.Errorf("reading %d has %q (%v), want %q", i, got, clash.Problem, c.want)
				}
			}
		})
	}
}

package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/trading"
)

// brokerPacks checks that each enabled account has the pack that holds its broker's code. It reads files, since
// Alice would ask the download server before she answered.
func (p Project) brokerPacks() api.Check {
	const id = "trading.packs"
	if !p.kind().IsOpenAlice() {
		return api.Pass.Check(id, "no Broker Pack is needed, since the project does not run OpenAlice")
	}
	needs, err := trading.NeededPacks(p.Home)
	if err != nil {
		return api.Unverified.Check(id, "the accounts cannot be read").WithDetail(err.Error())
	}
	if p.kind() == api.ProviderSource && p.runtimeEnviron().Get("OPENALICE_BROKER_PACK_ALLOW_WORKSPACE") == "1" {
		return api.Pass.Check(id, "the checkout's own Broker Packs are used")
	}
	trades := p.Status.Trading == nil || p.Status.Trading.Mode != api.TradingLite
	return judgePacks(needs, trades, func(engine string) (string, error) { return trading.PackVersion(p.Home, engine) })
}

func judgePacks(needs trading.PackNeeds, trades bool, versionOf func(engine string) (string, error)) api.Check {
	const id = "trading.packs"
	var present, absent []string
	verdict := api.Warn
	for _, engine := range slices.Sorted(maps.Keys(needs.Engines)) {
		need := needs.Engines[engine]
		version, err := versionOf(engine)
		if err == nil {
			present = append(present, engine+" "+version)
			continue
		}
		users := cmp.Or(strings.Join(need, ", "), "market data")
		absent = append(absent, fmt.Sprintf("the Broker Pack %s, needed for %s, %v", engine, users, err))
		if trades && len(need) > 0 {
			verdict = api.Fail
		}
	}
	switch {
	case len(absent) > 0:
		return verdict.Check(id, "%s", strings.Join(absent, "; ")).
			WithAdvice("install it in the project's Web UI; its machine needs the internet, or a mirror in OPENALICE_BROKER_PACK_BASE_URL")
	case len(needs.UnknownPresets) > 0:
		return api.Unverified.Check(id, "it is not known which Broker Pack an account of kind %s needs", strings.Join(needs.UnknownPresets, ", "))
	case len(present) > 0:
		return api.Pass.Check(id, "the Broker Packs that are needed are installed: %s", strings.Join(present, ", "))
	default:
		return api.Pass.Check(id, "no enabled account needs a Broker Pack")
	}
}

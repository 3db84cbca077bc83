package trading

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/registry/file"
)

const (
	engineCCXT = "ccxt"
	// engineBuiltIn is the simulator's, which is part of OpenAlice.
	engineBuiltIn = "mock"
)

// engineOf names the Broker Pack behind a kind of account in OpenAlice 0.94.0, or is "".
func engineOf(preset string) string {
	switch preset {
	case "binance", "okx", "bybit", "hyperliquid", "bitget", "ccxt-custom":
		return engineCCXT
	case "alpaca", "longbridge":
		return preset
	case ibkrPreset:
		return "ibkr"
	case "leverup-monad":
		return "leverup"
	case "mock-simulator":
		return engineBuiltIn
	default:
		return ""
	}
}

// PackNeeds are the Broker Packs that a home's settings call for.
type PackNeeds struct {
	// Engines has the enabled accounts that need each pack. One that only supplies market data has none.
	Engines        map[string][]string
	UnknownPresets []string
}

// NeededPacks reads them from a home's files.
func NeededPacks(h home.Home) (PackNeeds, error) {
	needs := PackNeeds{Engines: map[string][]string{}}
	settings, _ := file.Read(ModeFile(h), home.MaxConfigSize) // without it, no market data comes from a broker
	if len(gjson.GetBytes(settings, "keylessDataSources").Array()) > 0 {
		needs.Engines[engineCCXT] = nil
	}
	accounts, err := StoredAccounts(h)
	for _, account := range accounts {
		switch engine := engineOf(account.Preset); {
		case !account.Enabled || engine == engineBuiltIn:
		case engine != "":
			needs.Engines[engine] = append(needs.Engines[engine], cmp.Or(account.Label, account.ID))
		case !slices.Contains(needs.UnknownPresets, account.Preset):
			needs.UnknownPresets = append(needs.UnknownPresets, account.Preset)
		}
	}
	return needs, err
}

// HasPackFor reports whether the home has the Broker Pack that an account needs. That of an unknown kind of account may be there.
func HasPackFor(h home.Home, account api.TradingAccount) bool {
	engine := engineOf(account.Preset)
	if engine == "" || engine == engineBuiltIn {
		return true
	}
	_, err := PackVersion(h, engine)
	return err == nil
}

// PackVersion is the version of an engine's active Broker Pack. The error is in words that follow the pack's name.
func PackVersion(h home.Home, engine string) (string, error) {
	_, version, err := activePack(h, engine)
	return version, err
}

// PackRelease is the path in the home of an engine's active Broker Pack, or "" if that is missing or damaged.
func PackRelease(h home.Home, engine string) string {
	dir, _, _ := activePack(h, engine)
	return dir
}

func activePack(h home.Home, engine string) (dir, version string, err error) {
	dir = filepath.Join("runtime", "broker-packs", engine)
	pointer, err := file.Read(filepath.Join(h.Dir, dir, "active.json"), home.MaxConfigSize)
	if errors.Is(err, fs.ErrNotExist) {
		return "", "", errors.New("is not installed")
	}
	damaged := errors.New("is damaged")
	name := gjson.GetBytes(pointer, "release").Str
	if !filepath.IsLocal(name) {
		return "", "", damaged
	}
	dir = filepath.Join(dir, "releases", name)
	manifest, _ := file.Read(filepath.Join(h.Dir, dir, "broker-pack.json"), home.MaxConfigSize) // one that is missing names no entry
	for _, needed := range []string{gjson.GetBytes(manifest, "entry").Str, "package.json"} {
		if _, err := os.Stat(filepath.Join(h.Dir, dir, needed)); err != nil || !filepath.IsLocal(needed) {
			return "", "", damaged
		}
	}
	return dir, shorten(gjson.GetBytes(manifest, "version").Str), nil
}

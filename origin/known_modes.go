package origin

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"alicectl/agent/api"
	"alicectl/registry"
	"alicectl/registry/file"
)

// This file remembers the remote homes that were last seen below pro, for a promotion that cannot reach its original.
// Each home has a file of its own, since the brake lowers many at once. They outlast machine remove, as a standby does.

func (o *Origin) knownModeFile(machineKey, home string) string {
	return filepath.Join(o.knownDir(), machineKey+".modes", fmt.Sprintf("%x", sha256.Sum256([]byte(home))))
}

// KnownMode is the mode that a remote home had when this computer last read or set it. It is "" unless that was below pro.
func (o *Origin) KnownMode(place api.Place) api.TradingMode {
	if !registry.ValidKey(place.Machine) {
		return ""
	}
	text, _ := file.Read(o.knownModeFile(place.Machine, place.Home), 64) // most homes have none
	mode, _ := api.ParseTradingMode(string(text))
	return mode
}

// RememberMode keeps KnownMode up to date. It reports no failure, since neither a status nor the brake may fail for it.
func (o *Origin) RememberMode(machine Machine, home string, mode api.TradingMode) {
	if !o.mayRemember(machine) || home == "" || mode == api.TradingUnknown {
		return
	}
	if !api.TradingPro.Above(mode) {
		mode = ""
	}
	if mode == o.KnownMode(api.Place{Machine: machine.Key, Home: home}) {
		return
	}
	path := o.knownModeFile(machine.Key, home)
	if mode == "" {
		_ = os.Remove(path)
	} else if others, _ := os.ReadDir(filepath.Dir(path)); len(others) < maxKnownProjects {
		_ = file.Write(path, []byte(mode))
	}
}

func (o *Origin) rememberStatus(machine Machine, status api.Status) {
	switch trading := status.Trading; {
	case trading == nil, trading.Mode == "", trading.ModeSource == api.ModeFromProduct:
	case !trading.Role.MayTrade():
		if trading.Role.Mode != "" { // one that only its setting retires has recorded none
			o.RememberMode(machine, status.Home, trading.Role.Mode)
		}
	case trading.ModeSource != api.ModeAutomatic: // lite for want of an account is nobody's choice
		o.RememberMode(machine, status.Home, trading.Mode)
	default:
		o.RememberMode(machine, status.Home, "")
	}
}

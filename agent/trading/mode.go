// Package trading reads what a project does at its brokers, from the running
// OpenAlice or from the files of a stopped one, and sets OpenAlice's trading mode.
package trading

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/registry"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// Mode is a trading mode, and what decides it.
type Mode struct {
	Value  api.TradingMode
	Source api.ModeSource
	SetBy  string
}

// ModeVariables are all the variables by which OpenAlice takes its mode.
func ModeVariables() []string { return append(api.LiteVariables(), api.ModeVariable) }

// ForcedMode is the mode that a variable in environ forces, whatever the home's files say.
func ForcedMode(environ proc.Environ) (Mode, bool) {
	if mode, valid := api.ParseTradingMode(environ.Get(api.ModeVariable)); valid {
		return Mode{Value: mode, Source: api.ModeFromVariable, SetBy: api.ModeVariable}, true
	}
	for _, name := range api.LiteVariables() {
		if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(environ.Get(name))) {
			return Mode{Value: api.TradingLite, Source: api.ModeFromVariable, SetBy: name}, true
		}
	}
	return Mode{}, false
}

// CheckVariable refuses a misspelt mode, which OpenAlice would ignore, and then trade in pro.
func CheckVariable(environ proc.Environ) *fault.Error {
	text := environ.Get(api.ModeVariable)
	if _, valid := api.ParseTradingMode(text); valid || text == "" {
		return nil
	}
	return fault.Errorf(fault.CodeUsage, "%s is %.40q, and must be lite, readonly or pro", api.ModeVariable, text)
}

// ModeFile is OpenAlice's own setting.
func ModeFile(h home.Home) string { return h.Config("trading.json") }

// NextMode is the mode that OpenAlice would start in, in that home and with that environment.
func NextMode(h home.Home, environ proc.Environ) Mode {
	if product, _ := registry.ReadProduct(h.Dir); product == api.ProductNano {
		return Mode{Value: api.TradingLite, Source: api.ModeFromProduct, SetBy: "the nano product"}
	}
	if forced, found := ForcedMode(environ); found {
		return forced
	}
	switch saved, err := SavedMode(h); {
	case err != nil:
		return Mode{Value: api.TradingUnknown}
	case saved != "":
		return Mode{Value: saved, Source: api.ModeFromFile, SetBy: ModeFile(h)}
	}
	accounts, err := StoredAccounts(h)
	if err != nil {
		return Mode{Value: api.TradingUnknown}
	}
	return automaticMode(len(accounts) > 0)
}

func automaticMode(hasAccount bool) Mode {
	if hasAccount {
		return Mode{Value: api.TradingPro, Source: api.ModeAutomatic, SetBy: "OpenAlice's default for a home with an account"}
	}
	return Mode{Value: api.TradingLite, Source: api.ModeAutomatic, SetBy: "OpenAlice's default for a home with no account"}
}

func readModeFile(h home.Home) (*jsontree.Node, error) {
	data, err := file.Read(ModeFile(h), home.MaxConfigSize)
	if errors.Is(err, fs.ErrNotExist) {
		data, err = []byte("{}"), nil
	}
	if err != nil {
		return nil, err
	}
	section, err := jsontree.Parse(data)
	if err == nil && !section.IsObject() {
		err = errors.New("it is not a JSON object")
	}
	if err != nil {
		return nil, fault.Errorf(fault.CodeProjectConfig, "%s cannot be read: %w", ModeFile(h), err).WithHint("mend or move that file")
	}
	return section, nil
}

// SavedMode is the mode in OpenAlice's own file, or "" if that has none.
func SavedMode(h home.Home) (api.TradingMode, error) {
	section, err := readModeFile(h)
	if err != nil {
		return "", err
	}
	if mode := api.TradingMode(section.Text("mode")); slices.Contains(api.TradingModes(), mode) {
		return mode, nil
	}
	return "", nil
}

// sectionWith is the content of OpenAlice's file with another mode, or with none for "". Its other fields are kept.
func sectionWith(h home.Home, mode api.TradingMode) (json.RawMessage, error) {
	section, err := readModeFile(h)
	if err != nil {
		return nil, err
	}
	if mode == "" {
		section.Remove("mode")
	} else {
		section.SetText("mode", string(mode))
	}
	return jsontree.Indent(section.JSON())
}

// SaveMode writes the mode to OpenAlice's own file, or removes it for "". A running Alice does not notice.
func SaveMode(h home.Home, mode api.TradingMode) error {
	section, err := sectionWith(h, mode)
	if err != nil {
		return err
	}
	return file.Write(ModeFile(h), section)
}

// RequestUTARestart has OpenAlice's Guardian start UTA again, or stop it in lite.
func RequestUTARestart(h home.Home) error {
	return file.Write(h.Data("control", "restart-uta.flag"), []byte(api.Timestamp(time.Now())))
}

// RequestConnectorRestart is RequestUTARestart for the Connector.
func RequestConnectorRestart(h home.Home) error {
	return file.Write(h.Data("control", "restart-connector.flag"), []byte(api.Timestamp(time.Now())))
}

// storedAccount is an account's configuration. Only what describe returns may leave this package.
type storedAccount struct {
	ID     string `json:"id"`
	Label  string `json:"label"`
	Preset string `json:"presetId"`
	// Enabled is true if it is absent.
	Enabled *bool `json:"enabled"`
	// Config is decoded only for IBKR, since that of another broker may have any shape.
	Config json.RawMessage `json:"presetConfig"`
}

func (a storedAccount) describe() api.TradingAccount {
	account := api.TradingAccount{
		ID: shorten(a.ID), Label: shorten(a.Label), Preset: shorten(a.Preset),
		Enabled: a.Enabled == nil || *a.Enabled, Health: api.AccountOff,
	}
	if a.Preset == ibkrPreset {
		account.LocalGateway, account.NumberHash = describeIBKR(a.Config)
	}
	return account
}

func shorten(name string) string {
	const limit = 128
	runes := []rune(name)
	return string(runes[:min(len(runes), limit)])
}

// StoredAccounts lists the accounts in a home's files.
func StoredAccounts(h home.Home) ([]api.TradingAccount, error) {
	path := h.Config("accounts.json")
	secrets, err := h.ReadSecrets(path)
	var stored []storedAccount
	if err == nil && secrets.Document != nil && json.Unmarshal(secrets.Document, &stored) != nil {
		err = fault.Errorf(fault.CodeProjectConfig, "%s is not a list of accounts", path) // the decoder's error might quote a key
	}
	accounts := []api.TradingAccount{}
	for _, account := range stored {
		accounts = append(accounts, account.describe())
	}
	return accounts, err
}

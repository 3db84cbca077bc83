package trading

import (
	"github.com/tidwall/gjson"

	"alicectl/agent/home"
)

// AccountSettings are NAME=value for each text among the settings of a home's broker accounts. Some of them are secret.
// Accounts that cannot be read have none, and OpenAlice cannot print those either.
func AccountSettings(h home.Home) (settings []string) {
	secrets, _ := h.ReadSecrets(h.Config("accounts.json"))
	for _, config := range gjson.GetBytes(secrets.Document, "#.presetConfig").Array() {
		for name, value := range config.Map() {
			if value.Type == gjson.String {
				settings = append(settings, name+"="+value.Str)
			}
		}
	}
	return settings
}

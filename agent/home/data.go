package home

import (
	"path/filepath"

	"alicectl/agent/home/statefile"
)

// Data is a path among the product's portable data.
func (h Home) Data(names ...string) string {
	return filepath.Join(h.Dir, "data", filepath.Join(names...))
}

// ProviderKeysFile holds the market data providers' keys, which homes may share.
func (h Home) ProviderKeysFile(getenv func(string) string) string {
	dir := h.Dir
	if moved := getenv("OPENALICE_GLOBAL_DIR"); filepath.IsAbs(moved) {
		dir = moved
	}
	return filepath.Join(dir, "provider-keys.json")
}

// Preferences are the choices in data/preferences.json that name something else in the home.
type Preferences struct {
	QuickChat struct {
		RecentWorkspace   string            `json:"recentChatWorkspaceId,omitempty"`
		CredentialByAgent map[string]string `json:"lastCredentialByAgent,omitempty"`
	} `json:"quickChat"`
	AutoQuant struct {
		DefaultWorkspace string `json:"defaultWorkspaceId,omitempty"`
	} `json:"autoQuant"`
}

// PreferencesFile holds the Preferences.
func (h Home) PreferencesFile() string { return h.Data("preferences.json") }

// Preferences are the zero value in a home that has none.
func (h Home) Preferences() (preferences Preferences, err error) {
	err = statefile.ReadJSON(h.PreferencesFile(), MaxConfigSize, &preferences)
	return preferences, err
}

// Migrations is OpenAlice's journal of the upgrades that it has made to a home. Only OpenAlice writes it.
type Migrations struct {
	AppVersion string      `json:"appVersion"`
	Applied    []Migration `json:"appliedMigrations"`
}

// Migration is one upgrade.
type Migration struct {
	ID         string `json:"id"`
	AppliedAt  string `json:"appliedAt"`
	AppVersion string `json:"appVersion"`
}

// MigrationsFile holds the Migrations.
func (h Home) MigrationsFile() string { return h.Config("_meta.json") }

// Migrations are the zero value in a home where OpenAlice has never run.
func (h Home) Migrations() (journal Migrations, err error) {
	err = statefile.ReadJSON(h.MigrationsFile(), MaxConfigSize, &journal)
	return journal, err
}

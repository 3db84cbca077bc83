package api

import (
	"encoding/json"

	"alicectl/agent/api/fault"
)

// Codes of a home's files.
const (
	CodeHomeFile fault.Code = "EHOMEFILE" // it is not what its name says
	CodeTooLarge fault.Code = "ETOOLARGE"
	CodeInvalid  fault.Code = "EINVALID" // a value that was asked for is not allowed
	CodeNotFound fault.Code = "ENOTFOUND"
	CodeConflict fault.Code = "ECONFLICT"
	CodeReadOnly fault.Code = "EREADONLY"
	CodeSealed   fault.Code = "ESEALED" // the home's key does not open it
	CodeAIVault  fault.Code = "EAIVAULT"
	CodeGit      fault.Code = "EGIT"
)

// Methods about a project's AI vault. Secrets are in the result of the first
// and the parameters of the second, neither of which the journal keeps.
const (
	MethodReadVault  Method[Selection, Vault]              = "vault.read"
	MethodMergeVault Method[MergeVaultParams, VaultMerged] = "vault.merge"
)

// Vault is the AI credentials of one home, in the order of its file.
type Vault struct {
	Home        string       `json:"home"`
	Credentials []Credential `json:"credentials"`
}

// Credential is one record of a vault, whole and with its secret.
type Credential struct {
	Slug   string          `json:"slug"`
	Record json.RawMessage `json:"record"`
}

// MergeVaultParams adds credentials to a stopped project's vault.
type MergeVaultParams struct {
	Selection   Selection    `json:"selection"`
	Credentials []Credential `json:"credentials"`
	// From names the source for the history.
	From string `json:"from"`
	// FromHome is the source's home, if that is on the same machine.
	FromHome string `json:"fromHome,omitempty"`
}

// VaultMerged says what became of each credential, by its slug.
type VaultMerged struct {
	// Added are slugs in the destination, those of Renamed included.
	Added   []string      `json:"added"`
	Skipped []string      `json:"skipped"`
	Renamed []SlugRenamed `json:"renamed"`
}

// SlugRenamed is a credential whose slug the destination used for another.
type SlugRenamed struct {
	From string `json:"from"`
	To   string `json:"to"`
}

package home

import (
	"encoding/json"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/jsontree"
)

// VaultFile holds the home's AI credentials, among other settings.
func (h Home) VaultFile() string { return h.Config("ai-provider-manager.json") }

// vault is the file, with all that it holds.
type vault struct {
	root, records jsontree.Node
	sealed        bool
	// misshapen says that the file holds no credentials, and has no place for them either.
	misshapen bool
}

// account is what makes two credentials the same.
type account struct{ vendor, authType, apiKey string }

// accountOf reports false for a record that is no credential.
func accountOf(record json.RawMessage) (account, bool) {
	var fields jsontree.Node
	if json.Unmarshal(record, &fields) != nil {
		return account{}, false
	}
	found := account{fields.Text("vendor"), fields.Text("authType"), fields.Text("apiKey")}
	return found, strings.TrimSpace(found.vendor) != ""
}

func (h Home) readVault() (vault, error) {
	secrets, err := h.ReadSecrets(h.VaultFile())
	if err != nil {
		failure := fault.Wrap(err, "the AI vault cannot be read")
		failure.Code = api.CodeAIVault
		return vault{}, failure
	}
	v := vault{sealed: secrets.Sealed}
	v.misshapen = secrets.Document != nil && json.Unmarshal(secrets.Document, &v.root) != nil
	if records := v.root.Get("credentials"); records != nil {
		v.misshapen = json.Unmarshal(records.JSON(), &v.records) != nil
	}
	return v, nil
}

// Credentials are the usable records of the AI vault, in the order of the file.
func (h Home) Credentials() ([]api.Credential, error) {
	v, err := h.readVault()
	var credentials []api.Credential
	for _, record := range v.records.Members {
		if _, usable := accountOf(record.Value.JSON()); usable {
			credentials = append(credentials, api.Credential{Slug: record.Name, Record: record.Value.JSON()})
		}
	}
	return credentials, err
}

// MergeCredentials adds those that the AI vault lacks, and changes nothing
// that is in it. The caller must be the home's only writer.
func (h Home) MergeCredentials(credentials []api.Credential) (api.VaultMerged, error) {
	merged := api.VaultMerged{Added: []string{}, Skipped: []string{}, Renamed: []api.SlugRenamed{}}
	v, err := h.readVault()
	if err != nil {
		return merged, err
	}
	if v.misshapen {
		return merged, fault.Errorf(api.CodeAIVault,
			"%s is not an object with an object of credentials, and will not be overwritten", h.VaultFile()).
			WithHint("fix the file, or move it aside")
	}
	held, taken := map[account]bool{}, map[string]bool{}
	for _, record := range v.records.Members {
		found, _ := accountOf(record.Value.JSON())
		held[found], taken[record.Name] = true, true
	}
	for _, credential := range credentials {
		found, usable := accountOf(credential.Record)
		if !usable || held[found] {
			merged.Skipped = append(merged.Skipped, credential.Slug)
			continue
		}
		slug := credential.Slug
		for n := 1; taken[slug]; n++ {
			slug = found.vendor + "-" + strconv.Itoa(n)
		}
		if slug != credential.Slug {
			merged.Renamed = append(merged.Renamed, api.SlugRenamed{From: credential.Slug, To: slug})
		}
		held[found], taken[slug] = true, true
		merged.Added = append(merged.Added, slug)
		v.records.Set(slug, jsontree.FromJSON(credential.Record))
	}
	if len(merged.Added) == 0 {
		return merged, nil
	}
	return merged, h.writeVault(v)
}

func (h Home) writeVault(v vault) error {
	v.root.Set("credentials", &v.records)
	document, err := jsontree.Compact(v.root)
	if err != nil {
		return err
	}
	return h.WriteSecrets(h.VaultFile(), Secrets{Document: document, Sealed: v.sealed})
}

package transfer

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/home/statefile"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// secretFile is a file of credentials in the clear. It exists only in memory and on the link.
type secretFile struct {
	Path     string          `json:"path"`
	Document json.RawMessage `json:"document"`
	Sealed   bool            `json:"sealed"`
}

func secretPaths() []string {
	return []string{vaultFile, marketFile, accountsFile, connectorsFile, providerKeysFile}
}

func isSealedFile(fullPath string) bool {
	content, err := file.Read(fullPath, home.MaxConfigSize)
	return err == nil && home.IsSealed(content)
}

func secretFailure(err error) *fault.Error {
	failure := fault.Wrap(err, "the credentials cannot be read")
	failure.Code = api.CodeTransferSecret
	return failure
}

// stripped is a file of settings with those members emptied.
func (w *walker) stripped(fullPath string, content []byte, members ...string) (_ []byte, err error) {
	if home.IsSealed(file.TrimBOM(content)) {
		var key home.Key
		if key, err = w.source.Home.Key(); err == nil {
			content, err = key.Unseal(file.TrimBOM(content))
		}
	}
	var root jsontree.Node
	if err == nil {
		err = statefile.Decode(fullPath, content, &root)
	}
	if err != nil {
		return nil, secretFailure(err).WithContentHint("fix %s, or move it aside", fullPath)
	}
	for _, name := range members {
		if root.Get(name) != nil {
			root.Set(name, &jsontree.Node{})
		}
	}
	content, err = json.MarshalIndent(root, "", "  ")
	return append(content, '\n'), err
}

// readSecrets opens the credentials that a transfer carries, and sums them up.
func (w *walker) readSecrets() {
	documents := map[string]gjson.Result{}
	for _, name := range secretPaths() {
		fullPath := filepath.Join(w.source.Home.Dir, name)
		if moved := w.elsewhere[name]; moved != "" {
			fullPath = moved
		}
		if w.source.Packing.WithoutCredentials || !file.MayExist(fullPath) {
			continue
		}
		secrets, err := w.source.Home.ReadSecrets(fullPath)
		if err != nil {
			w.block(secretFailure(err).WithContentHint("fix the file, or leave all credentials behind with --without-credentials"))
			continue
		}
		documents[name] = gjson.ParseBytes(secrets.Document)
		w.secrets = append(w.secrets, secretFile{name, secrets.Document, secrets.Sealed})
	}
	w.HomeScan.Credentials = summarize(documents)
}

func summarize(documents map[string]gjson.Result) (summary api.CredentialSummary) {
	vendors := append(fieldOfEach(documents[vaultFile].Get("credentials"), "vendor"), namesIn(documents[vaultFile].Get("apiKeys"))...)
	summary.AI = api.VendorCount{Count: len(vendors), Vendors: distinct(vendors)}
	// Whatever is in this file counts as an account, since the count decides whether the source is retired.
	presets := fieldOfEach(documents[accountsFile], "presetId")
	summary.Broker.Count, summary.Broker.Presets = len(presets), distinct(presets)
	adapters := distinct(namesIn(documents[connectorsFile].Get("adapters")))
	summary.Connector.Count, summary.Connector.Adapters = len(adapters), adapters
	providers := distinct(append(namesIn(documents[providerKeysFile]), namesIn(documents[marketFile].Get("providerKeys"))...))
	summary.ProviderKeys = api.VendorCount{Count: len(providers), Vendors: providers}
	return summary
}

func fieldOfEach(records gjson.Result, field string) (values []string) {
	if records.IsArray() || records.IsObject() {
		for _, record := range records.ForEach {
			values = append(values, record.Get(field).Str)
		}
	}
	return values
}

// namesIn lists the members of an object that have a value.
func namesIn(object gjson.Result) (names []string) {
	for name, value := range object.ForEach {
		if object.IsObject() && value.String() != "" {
			names = append(names, name.Str)
		}
	}
	return names
}

func distinct(names []string) []string {
	return append([]string{},
		slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })...)
}

// writeSecrets seals the credentials under a key that is made here.
func (s *stage) writeSecrets(secrets []secretFile) error {
	staged := home.Home{Dir: s.root.Name()}
	for _, secret := range secrets {
		if !slices.Contains(secretPaths(), secret.Path) {
			return refused("%.200q is not a file of credentials", secret.Path)
		}
		sealed := secret.Sealed || secret.Path == accountsFile || secret.Path == connectorsFile
		err := s.rewrite(secret.Path, func(fullPath string) error {
			return staged.WriteSecrets(fullPath, home.Secrets{Document: secret.Document, Sealed: sealed})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// setConnectorsAside moves connectors that came without their key. OpenAlice does that
// for accounts that it cannot read, but with such connectors it will not let any be set up.
func (s *stage) setConnectorsAside() error {
	if !slices.Contains(s.Unreadable, connectorsFile) || !file.MayExist(filepath.Join(s.root.Name(), connectorsFile)) {
		return nil
	}
	const aside = connectorsFile + ".sealed"
	s.Watch.Notice(fault.Advice{Hint: "if you put the original sealing.key in the home, give the file its name back"},
		"%s is restored as %s, so that connectors can be set up again", connectorsFile, aside)
	return s.root.Rename(connectorsFile, aside)
}

package api

// Methods about the files that a machine's agent shares with its openalice CLI.
const (
	MethodCheckSharing    Method[None, Sharing]               = "config.sharing"
	MethodDowngradeConfig Method[DowngradeParams, Downgraded] = "config.downgrade"
)

// Sharing is what doctor finds about a machine's config.json and the openalice that is installed there.
type Sharing struct {
	// Readable says whether that openalice can use the file.
	Readable Check `json:"readable"`
	// Default says whether both CLIs act on the same project when none is named.
	Default Check `json:"default"`
}

// DowngradeParams names the schema that config.json is to have at most.
type DowngradeParams struct {
	Schema int `json:"schema"`
}

// Downgraded gives the schema of config.json before and after. They are equal if nothing was done.
type Downgraded struct {
	File string `json:"file"`
	From int    `json:"from"`
	To   int    `json:"to"`
}

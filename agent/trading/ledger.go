package trading

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"alicectl/agent/home"
	"alicectl/registry/file"
)

// OpenAlice writes a ledger in place, all of it for each order, and UTA does not wait for that write when it is told to stop.
// So any stop, a crash or a full disk can leave one torn. The next UTA takes it for empty, and overwrites it with its first order.

const (
	ledgerName = "commit.json"
	// tornPrefix begins the name under which a torn ledger is kept.
	tornPrefix = ledgerName + ".torn-"
)

// Ledger is one account's trade ledger, as its file stood at one moment.
type Ledger struct {
	Account, Path string

	info    fs.FileInfo
	version file.Version
}

// Ledgers lists a home's, without reading them.
func Ledgers(h home.Home) (ledgers []Ledger) {
	accounts, _ := os.ReadDir(h.Data("trading")) // OpenAlice cannot overwrite what cannot be reached
	for _, account := range accounts {
		path := h.Data("trading", account.Name(), ledgerName)
		version := file.VersionOf(path)
		if info, err := os.Stat(path); err == nil {
			ledgers = append(ledgers, Ledger{Account: account.Name(), Path: path, info: info, version: version})
		}
	}
	return ledgers
}

// KeptLedgers are the torn files that Mend has kept, and the user has not deleted.
func KeptLedgers(h home.Home) (paths []string) {
	accounts, _ := os.ReadDir(h.Data("trading")) // as in Ledgers
	for _, account := range accounts {
		files, _ := os.ReadDir(h.Data("trading", account.Name()))
		for _, kept := range files {
			if strings.HasPrefix(kept.Name(), tornPrefix) {
				paths = append(paths, h.Data("trading", account.Name(), kept.Name()))
			}
		}
	}
	return paths
}

// Info is the file's size and time.
func (l Ledger) Info() fs.FileInfo { return l.info }

// Is reports whether nothing was written between two looks at a ledger.
func (l Ledger) Is(other Ledger) bool {
	return other.info != nil && os.SameFile(l.info, other.info) && l.info.Size() == other.info.Size() && l.info.ModTime().Equal(other.info.ModTime())
}

// Content is what a ledger's file holds.
type Content []byte

// Read returns nil for a file that cannot be read, of which nothing is known.
func (l Ledger) Read() Content {
	data, err := file.Read(l.Path, maxLedger)
	if err != nil {
		return nil
	}
	if data == nil {
		return Content{}
	}
	return data
}

// IsTorn is true for what OpenAlice cannot parse. A ledger is also torn for a moment while it is written.
func (c Content) IsTorn() bool { return c != nil && !gjson.ValidBytes(c) }

// FirstHash names the oldest entry, which stays the same for as long as the ledger keeps its history. It is "" if there is none.
func (c Content) FirstHash() string { return gjson.GetBytes(c, "commits.0.hash").Str }

// salvage makes a ledger of the whole entries that c begins with. It is nil if there are none.
func (c Content) salvage() (whole Content, entries int) {
	decoder := json.NewDecoder(bytes.NewReader(c))
	for _, want := range []json.Token{json.Delim('{'), "commits", json.Delim('[')} {
		if token, err := decoder.Token(); err != nil || token != want {
			return nil, 0
		}
	}
	var head string
	var end int64
	for decoder.More() {
		var entry struct{ Hash string }
		if decoder.Decode(&entry) != nil || entry.Hash == "" {
			break
		}
		head, end = entry.Hash, decoder.InputOffset()
		entries++
	}
	if entries == 0 {
		return nil, 0
	}
	quoted, _ := json.Marshal(head) // a string cannot fail
	return fmt.Appendf(c[:end:end], "\n  ],\n  \"head\": %s\n}", quoted), entries
}

// Mended says what has become of a torn ledger.
type Mended struct {
	// Entries is how many it has now. With none, it has no file.
	Entries int
	// Kept is the path of the torn file.
	Kept string
}

// Mend keeps a copy of a torn ledger, and replaces it with its whole entries or, if that has more, with those of an
// earlier content, which may be nil. It fails with api.CodeChanged if the file has been written since it was listed.
func (l Ledger) Mend(torn, earlier Content) (Mended, error) {
	whole, entries := torn.salvage()
	if before, count := earlier.salvage(); count > entries {
		whole, entries = before, count
	}
	name := tornPrefix + l.info.ModTime().UTC().Format("20060102T150405.000Z")
	mended := Mended{Entries: entries, Kept: filepath.Join(filepath.Dir(l.Path), name)}
	if err := file.Write(mended.Kept, torn); err != nil {
		return mended, err
	}
	err := l.replace(whole)
	if err != nil {
		_ = os.Remove(mended.Kept) // the ledger itself still has all of it
	}
	return mended, err
}

// replace leaves no file in place of one without entries, so that putting the project back takes the backup's.
func (l Ledger) replace(whole Content) error {
	if whole != nil {
		return l.version.Write(whole)
	}
	if info, err := os.Stat(l.Path); err != nil || !l.Is(Ledger{info: info}) {
		return file.Changed(l.Path)
	}
	return os.Remove(l.Path)
}

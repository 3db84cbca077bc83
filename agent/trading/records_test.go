package trading

import (
	"testing"

	"alicectl/agent/home"
	"alicectl/registry/file"
)

func TestReadRecords(t *testing.T) {
	h := home.At(t.TempDir(), func(string) string { return "" })
	for path, content := range map[string]string{
		h.Data("trading", "two", "commit.json"):         `{"commits":[{"hash":"a"},{"hash":"b","timestamp":"2026-01-02T03:04:05.000Z"}]}`,
		h.Data("trading", "empty", "commit.json"):       `{"commits":[],"head":null}`,
		h.Data("trading", "torn", "commit.json"):        `{"commits":[{"hash":"a"},`,
		h.Data("trading", "unused", "other"):            "",
		h.Data("trading", ".DS_Store"):                  "",
		h.LauncherRoot + "/state/schedule-markers.json": `{"markers":{"w old":1000,"w new":{"fired":2000},"w held":{"held":3000}}}`,
	} {
		if err := file.Write(path, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	records, err := ReadRecords(h)
	if err != nil {
		t.Fatal(err)
	}
	if two := records.Ledgers["two"]; len(records.Ledgers) != 2 || two.Head != "2:b" || two.LastAt.Second() != 5 || !records.Ledgers["torn"].Damaged {
		t.Errorf("the ledgers are %+v", records.Ledgers)
	}
	if markers := records.Markers; len(markers) != 2 || markers["w old"].Unix() != 1 || markers["w new"].Unix() != 2 {
		t.Errorf("the markers are %v", markers)
	}
}

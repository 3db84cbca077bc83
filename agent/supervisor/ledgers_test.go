package supervisor

import (
	"os"
	"path/filepath"
	"testing"

	"alicectl/agent/home"
	"alicectl/agent/trading"
)

func TestALedgerIsTornOnlyIfItStaysSoAndLostOnlyIfItBeginsAgain(t *testing.T) {
	h := home.Home{Dir: t.TempDir()}
	path := h.Data("trading", "paper", "commit.json")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	var watch ledgerWatch
	for i, step := range []struct {
		// content is "" to leave the file as it is.
		content    string
		torn, lost int
	}{
		{content: `{"commits":[{"hash":"a"}]}`},
		{content: `{"commits":[{"hash":"a"},{`},
		{content: `{"commits":[{"hash":"a"},{"hash":"b"}]}`},
		{},
		{content: `{"commits":[`},
		{torn: 1},
		{torn: 1},
		{content: `{"commits":[{"hash":"c"}]}`, lost: 1},
		{},
	} {
		if step.content != "" {
			if err := os.WriteFile(path, []byte(step.content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if torn, lost := watch.look(trading.Ledgers(h)); len(torn) != step.torn || len(lost) != step.lost {
			t.Errorf("look %d finds %d torn and %d lost", i, len(torn), len(lost))
		}
	}
}

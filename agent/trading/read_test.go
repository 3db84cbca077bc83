package trading

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/registry/file"
)

const (
	statusRoute = "/api/trading/status"
	loadedRoute = "/api/trading/uta"
	walletRoute = "/api/trading/uta/a/wallet/status"
	// hangs is the answer of a route that gives none.
	hangs = "hangs"
)

// wellAnswers are those of a project in pro with one healthy account and one that is disabled.
func wellAnswers() map[string]string {
	return map[string]string{
		statusRoute:           `{"available":true,"mode":"pro","modeSource":"config"}`,
		"/api/trading/config": `{"utas":[{"id":"a","label":"Paper","presetConfig":{"apiKey":"PRIVATE"}},{"id":"b","enabled":false}]}`,
		loadedRoute:           `{"utas":[{"id":"a","health":{"status":"healthy","reach":"readable","lastError":"PRIVATE"}}]}`,
		walletRoute:           `{"staged":[{"symbol":"PRIVATE"},{}],"pendingHash":"1a","pendingMessage":"PRIVATE"}`,
		"/api/headless":       `{"tasks":[{"prompt":"PRIVATE"}],"page":{"total":3}}`,
		"/api/schedule": `{"workspaces":[{"tag":"w","tasks":[{"id":"later","enabled":true,"nextDueAtMs":9000},
			{"id":"off","enabled":false,"nextDueAtMs":1000},{"id":"soon","what":"PRIVATE","enabled":true,"nextDueAtMs":5000}]}]}`,
	}
}

func read(t *testing.T, changed map[string]string) api.Trading {
	t.Helper()
	answers := wellAnswers()
	maps.Copy(answers, changed)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch answer := answers[r.URL.Path]; answer {
		case hangs:
			<-r.Context().Done()
		case "401":
			w.WriteHeader(http.StatusUnauthorized)
		case "502":
			http.Error(w, "PRIVATE", http.StatusBadGateway)
		default:
			fmt.Fprint(w, answer)
		}
	}))
	defer server.Close()
	got := Alice{Web: server.URL, Home: home.Home{Dir: t.TempDir()}}.Read(t.Context())
	if encoded, _ := json.Marshal(got); strings.Contains(string(encoded), "PRIVATE") {
		t.Fatalf("an order, a prompt or a secret would leave the machine: %s", encoded)
	}
	return got
}

func TestAReadingHasCountsAndNames(t *testing.T) {
	got := read(t, nil)
	summary := fmt.Sprintln(got.Mode, got.State, got.Accounts[0].Health, got.Accounts[1].Health,
		*got.StagedOrders, *got.PendingOrders, *got.RunningTasks, got.NextIssue.ID)
	if want := "pro ready healthy off 0 2 3 soon\n"; summary != want {
		t.Fatalf("got %q, want %q", summary, want)
	}
}

func TestWhatCannotBeReadIsNeverReady(t *testing.T) {
	type routes = map[string]string
	loaded := func(health string) routes {
		return routes{loadedRoute: `{"utas":[{"id":"a","health":` + health + `}]}`}
	}
	for name, test := range map[string]struct {
		changed routes
		want    api.TradingState
	}{
		"lite":                       {routes{statusRoute: `{"mode":"lite"}`, loadedRoute: "502"}, api.TradingOff},
		"a dead UTA":                 {routes{statusRoute: `{"mode":"pro","reason":"unreachable"}`, loadedRoute: "502"}, api.TradingDown},
		"a frozen UTA":               {routes{statusRoute: `{"mode":"readonly","reason":"timeout"}`, loadedRoute: hangs}, api.TradingDown},
		"an account that is missing": {routes{loadedRoute: `{"utas":[]}`}, api.TradingDegraded},
		"an account that is offline": {loaded(`{"status":"offline"}`), api.TradingDegraded},
		"an account out of reach":    {loaded(`{"status":"healthy","reach":"down"}`), api.TradingDegraded},
		"a health that is new to us": {loaded(`{"status":"splendid"}`), api.TradingStateUnknown},
		"a login":                    {routes{statusRoute: "401"}, api.TradingStateUnknown},
		"another program's answer":   {routes{statusRoute: `<html>PRIVATE`}, api.TradingStateUnknown},
		"no list of accounts":        {routes{"/api/trading/config": `{}`}, api.TradingStateUnknown},
		"a wallet that fails":        {routes{walletRoute: "502"}, api.TradingStateUnknown},
	} {
		if got := read(t, test.changed); got.State != test.want {
			t.Errorf("%s: got %s (%s), want %s", name, got.State, got.Detail, test.want)
		}
	}
}

func TestTheModeOfTheNextStart(t *testing.T) {
	const account = `[{"id":"a"}]`
	for _, test := range []struct {
		variables, setting, accounts string
		want                         api.TradingMode
	}{
		{"", "", "", api.TradingLite},
		{"", "", account, api.TradingPro},
		{"", `{"mode":"readonly"}`, account, api.TradingReadonly},
		{"", "\uFEFF{\"mode\":\"lite\"}", account, api.TradingLite},
		{"", `{"mode":`, account, api.TradingUnknown},
		{"OPENALICE_TRADING_MODE=READONLY", `{"mode":"pro"}`, account, api.TradingReadonly},
		{"OPENALICE_TRADING_MODE=read-only", "", account, api.TradingPro},
		{"OPENALICE_UTA_DISABLED=yes", `{"mode":"pro"}`, account, api.TradingLite},
		{"OPENALICE_LITE_MODE=1 OPENALICE_TRADING_MODE=pro", "", "", api.TradingPro},
	} {
		h := home.Home{Dir: t.TempDir()}
		for path, content := range map[string]string{ModeFile(h): test.setting, h.Config("accounts.json"): test.accounts} {
			if content == "" {
				continue
			}
			if err := file.Write(path, []byte(content)); err != nil {
				t.Fatal(err)
			}
		}
		if got := NextMode(h, proc.Environ(strings.Fields(test.variables))).Value; got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/proc"
	"alicectl/agent/trading"
)

// broker answers OpenAlice's trading routes, from the home's accounts.json and the steering files.
type broker struct {
	mu         sync.Mutex
	mode       trading.Mode
	uta        proc.Process
	utaStarted time.Time
}

func tradingRoutes() http.Handler {
	b := &broker{mode: trading.NextMode(theHome(), os.Environ()), utaStarted: time.Now()}
	if b.mode.Value == api.TradingUnknown { // OpenAlice takes accounts that it cannot read for none
		b.mode = trading.Mode{Value: api.TradingLite, Source: api.ModeAutomatic}
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/trading/status", b.status)
	routes.HandleFunc("PUT /api/config/trading", b.setMode)
	routes.HandleFunc("GET /api/trading/config", func(w http.ResponseWriter, _ *http.Request) { listAccounts(w, "") })
	routes.HandleFunc("GET /api/trading/uta", b.throughUTA(func(w http.ResponseWriter) {
		health := api.AccountHealthy
		if steered("offline") {
			health = api.AccountOffline
		}
		listAccounts(w, health)
	}))
	routes.HandleFunc("GET /api/trading/uta/{id}/wallet/status", b.throughUTA(func(w http.ResponseWriter) {
		if steered("staged") {
			fmt.Fprint(w, `{"staged":[{"action":"placeOrder","symbol":"PRIVATE"}],"pendingHash":"1a2b","pendingMessage":"private"}`)
		} else {
			fmt.Fprint(w, `{"staged":[],"pendingHash":null,"pendingMessage":null}`)
		}
	}))
	routes.HandleFunc("GET /api/inbox/history", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"entries":[]}`) })
	routes.HandleFunc("GET /api/headless", func(w http.ResponseWriter, _ *http.Request) {
		running := 0
		if steered("task") {
			running = 1
		}
		fmt.Fprintf(w, `{"page":{"total":%d}}`, running)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if steered("login") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		routes.ServeHTTP(w, r)
	})
}

func (b *broker) available() bool {
	return b.mode.Value != api.TradingLite && !steered("down") && b.utaRuns()
}

// utaRuns looks for UTA among the Guardian's children.
func (b *broker) utaRuns() bool {
	if now, found := proc.Find(b.uta.PID); found {
		return !now.Suspended
	}
	for _, p := range proc.List() {
		if strconv.Itoa(p.Parent) == os.Getenv("OPENALICE_GUARDIAN_PID") && p.PID != os.Getpid() {
			b.uta, b.utaStarted = p, time.Now()
			return !p.Suspended
		}
	}
	return false
}

func (b *broker) status(w http.ResponseWriter, _ *http.Request) {
	started := ""
	if b.available() {
		started = b.utaStarted.String()
	}
	fmt.Fprintf(w, `{"available":%t,"mode":%q,"modeSource":%q,"startedAt":%q}`, b.available(), b.mode.Value, b.mode.Source, started)
}

func (b *broker) setMode(w http.ResponseWriter, r *http.Request) {
	section, _ := io.ReadAll(r.Body)
	if os.WriteFile(trading.ModeFile(theHome()), section, 0o600) != nil {
		w.WriteHeader(http.StatusInternalServerError)
	}
	b.mode, b.utaStarted = trading.NextMode(theHome(), os.Environ()), time.Now()
}

func (b *broker) throughUTA(answer func(http.ResponseWriter)) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if b.available() {
			answer(w)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}
}

func listAccounts(w http.ResponseWriter, health api.AccountHealth) {
	accounts, _ := trading.StoredAccounts(theHome())
	var rows []string
	for _, a := range accounts {
		const row = `{"id":%q,"label":%s,"presetId":%q,"enabled":%t,"health":{"status":%q}}`
		label, _ := json.Marshal(a.Label)
		rows = append(rows, fmt.Sprintf(row, a.ID, label, a.Preset, a.Enabled, health))
	}
	fmt.Fprintf(w, `{"utas":[%s]}`, strings.Join(rows, ","))
}

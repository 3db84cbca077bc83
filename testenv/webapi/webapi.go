// Package webapi uses the real OpenAlice as a trader would: it adds simulator accounts and places orders
// by the Web API, and reads ledgers. It shares no code with the product, and may be used from any goroutine.
package webapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

// Site is the Web API of one Runtime.
type Site struct {
	URL string
	// Dial, if set, makes the connections.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Try returns the answer to a request, whatever its status.
func (s Site) Try(ctx context.Context, method, path, body string) (status int, answer string, err error) {
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Transport{DisableKeepAlives: true, DialContext: s.Dial}).RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

// Refusal is an answer that is no success.
type Refusal struct {
	Status int
	Answer string
}

func (r Refusal) Error() string { return fmt.Sprintf("status %d: %s", r.Status, r.Answer) }

// Ask is Try for a request that must succeed.
func (s Site) Ask(ctx context.Context, method, path, body string) (string, error) {
	status, answer, err := s.Try(ctx, method, path, body)
	if err == nil && status >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %w", method, path, Refusal{status, answer})
	}
	return answer, err
}

// AddAccount adds a simulator account, turns trading on, and returns the account's id. UTA serves it a little later.
func (s Site) AddAccount(ctx context.Context, label string) (id string, err error) {
	account := fmt.Sprintf(`{"label":%q,"presetId":"mock-simulator","enabled":true,"guards":[],"presetConfig":{}}`, label)
	answer, err := s.Ask(ctx, http.MethodPost, "/api/trading/config/uta", account)
	if err != nil {
		return "", err
	}
	return gjson.Get(answer, "id").Str, s.SetMode(ctx, "pro")
}

// SetMode changes the mode as the Web UI does.
func (s Site) SetMode(ctx context.Context, mode string) error {
	_, err := s.Ask(ctx, http.MethodPut, "/api/config/trading", fmt.Sprintf(`{"mode":%q}`, mode))
	return err
}

// Mode is the one that Alice says is in force.
func (s Site) Mode(ctx context.Context) (string, error) {
	answer, err := s.Ask(ctx, http.MethodGet, "/api/trading/status", "")
	return gjson.Get(answer, "mode").Str, err
}

// Serves reports whether UTA says that an account is healthy.
func (s Site) Serves(ctx context.Context, account string) bool {
	answer, err := s.Ask(ctx, http.MethodGet, "/api/trading/uta", "")
	return err == nil && gjson.Get(answer, fmt.Sprintf(`utas.#(id==%q).health.status`, account)).Str == "healthy"
}

// Order places an order for one share, with a message that the ledger keeps. Without an error, OpenAlice has acknowledged it.
func (s Site) Order(ctx context.Context, account, message string) error {
	order := fmt.Sprintf(`{"aliceId":"%s|AAPL","symbol":"AAPL","action":"BUY","orderType":"MKT","totalQuantity":"1","message":%q}`,
		account, message)
	_, err := s.Ask(ctx, http.MethodPost, "/api/trading/uta/"+account+"/wallet/place-order", order)
	return err
}

// RejectPending rejects the order that awaits approval, if there is one. A failed order can leave one, which blocks all others.
func (s Site) RejectPending(ctx context.Context, account string) error {
	wallet := "/api/trading/uta/" + account + "/wallet/"
	status, err := s.Ask(ctx, http.MethodGet, wallet+"status", "")
	hash := gjson.Get(status, "pendingHash").Str
	if err != nil || hash == "" {
		return err
	}
	_, err = s.Ask(ctx, http.MethodPost, wallet+"reject", fmt.Sprintf(`{"expectedPendingHash":%q}`, hash))
	return err
}

// ErrTorn is a ledger that is not whole, which OpenAlice takes for an empty one.
var ErrTorn = errors.New("the ledger is torn")

// LedgerFile is where a home has an account's ledger.
func LedgerFile(home, account string) string {
	return filepath.Join(home, "data", "trading", account, "commit.json")
}

// Messages are those of a ledger's entries, the oldest first.
func Messages(ledgerFile string) ([]string, error) {
	data, err := os.ReadFile(ledgerFile)
	if err != nil {
		return nil, err
	}
	var ledger struct {
		Commits []struct{ Hash, Message string }
		Head    string
	}
	if err := json.Unmarshal(data, &ledger); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrTorn, err)
	}
	var messages []string
	var last string
	for _, commit := range ledger.Commits {
		messages, last = append(messages, commit.Message), commit.Hash
	}
	if last != ledger.Head {
		return nil, fmt.Errorf("%w: its head is %q, and its last entry %q", ErrTorn, ledger.Head, last)
	}
	return messages, nil
}

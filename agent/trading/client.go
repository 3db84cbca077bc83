package trading

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/agent/proc"
)

// maxAnswer bounds one answer of Alice's. A staged order takes about 4 KiB.
const maxAnswer = 16 << 20

// Alice is the Web API of a running OpenAlice, on this machine's loopback.
type Alice struct {
	Web  string
	Home home.Home
	// Environ is her environment, if it can be seen. It names the variable behind a forced mode.
	Environ proc.Environ
}

// ErrLoginRequired means that Alice answers only a browser that has logged in, as behind a trusted proxy.
var ErrLoginRequired = errors.New("OpenAlice asks for a login, as it does when OPENALICE_TRUSTED_PROXIES is set")

func (a Alice) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.Web+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	return send(request)
}

// send never quotes an answer in its error, since that may hold an order or a secret.
func send(request *http.Request) ([]byte, error) {
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // no proxy, and no redirect
	var answer []byte
	if err == nil {
		defer response.Body.Close()
		answer, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	}
	switch {
	case err != nil && request.Context().Err() != nil:
		return nil, fmt.Errorf("%s gave no answer in time", request.URL.Path)
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusUnauthorized:
		return nil, ErrLoginRequired
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s answered with status %d", request.URL.Path, response.StatusCode)
	}
	return answer, nil
}

func get[T any](ctx context.Context, a Alice, path string) (value T, err error) {
	answer, err := a.call(ctx, http.MethodGet, path, nil)
	if err == nil && json.Unmarshal(answer, &value) != nil {
		err = errUnexpected(path)
	}
	return value, err
}

func errUnexpected(path string) error { return fmt.Errorf("the answer of %s is not OpenAlice's", path) }

// service is what Alice says of the mode and of UTA.
type service struct {
	Available bool            `json:"available"`
	Reason    string          `json:"reason"`
	Mode      api.TradingMode `json:"mode"`
	Source    api.ModeSource  `json:"modeSource"`
	// StartedAt tells one run of UTA from the next.
	StartedAt string `json:"startedAt"`
}

func (a Alice) service(ctx context.Context) (service, error) {
	const path = "/api/trading/status"
	answer, err := get[service](ctx, a, path)
	if mode, valid := api.ParseTradingMode(string(answer.Mode)); err == nil && (!valid || mode != answer.Mode) {
		err = errUnexpected(path)
	}
	return answer, err
}

func (a Alice) modeOf(answer service) Mode {
	switch answer.Source {
	case api.ModeFromVariable:
		mode := Mode{Value: answer.Mode, Source: answer.Source, SetBy: "a variable"}
		if forced, found := ForcedMode(a.Environ); found {
			mode.SetBy = forced.SetBy
		}
		return mode
	case api.ModeAutomatic:
		return automaticMode(answer.Mode == api.TradingPro)
	default:
		return Mode{Value: answer.Mode, Source: api.ModeFromFile, SetBy: ModeFile(a.Home)}
	}
}

// Mode asks for the mode that is in force. utaRun is "" unless UTA answers, and differs after each of its restarts.
func (a Alice) Mode(ctx context.Context) (mode Mode, utaRun string, err error) {
	answer, err := a.service(ctx)
	if err != nil {
		return Mode{Value: api.TradingUnknown}, "", err
	}
	return a.modeOf(answer), answer.StartedAt, nil
}

// SetMode has Alice save the mode and obey it at once. She then restarts UTA, which drops its staged orders.
func (a Alice) SetMode(ctx context.Context, mode api.TradingMode) error {
	section, err := sectionWith(a.Home, mode)
	if err == nil {
		_, err = a.call(ctx, http.MethodPut, "/api/config/trading", section)
	}
	return err
}

// SignOut ends one browser's login. She keeps her logins in memory, so changing their file would not.
func (a Alice) SignOut(ctx context.Context, id string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.Web+"/api/auth/logout", nil)
	if err != nil {
		return err
	}
	request.Header.Set("Cookie", "alice_session="+url.PathEscape(id))
	_, err = send(request)
	return err
}

// loadedAccount is an account as UTA lists it.
type loadedAccount struct {
	ID     string `json:"id"`
	Health struct {
		Status   api.AccountHealth `json:"status"`
		Reach    string            `json:"reach"`
		Disabled bool              `json:"disabled"`
	} `json:"health"`
}

// listOf reads a route that answers with {"utas": [...]}.
func listOf[T any](ctx context.Context, a Alice, path string) ([]T, error) {
	answer, err := get[struct {
		UTAs []T `json:"utas"`
	}](ctx, a, path)
	if err == nil && answer.UTAs == nil {
		err = errUnexpected(path)
	}
	return answer.UTAs, err
}

// Wallet is the orders of one account that exist only in UTA's memory.
type Wallet struct {
	Account string            `json:"account"`
	Orders  []json.RawMessage `json:"staged"`
	// PendingHash is set while the orders await approval, or are being sent.
	PendingHash    string `json:"pendingHash,omitempty"`
	PendingMessage string `json:"pendingMessage,omitempty"`
}

func (a Alice) wallet(ctx context.Context, account string) (Wallet, error) {
	wallet, err := get[Wallet](ctx, a, "/api/trading/uta/"+url.PathEscape(account)+"/wallet/status")
	if err == nil && wallet.Orders == nil {
		err = errUnexpected("an account's wallet")
	}
	wallet.Account = account
	return wallet, err
}

func (a Alice) runningTasks(ctx context.Context) *int {
	answer, err := get[struct {
		Page struct {
			Total *int `json:"total"`
		} `json:"page"`
	}](ctx, a, "/api/headless?status=running&limit=1")
	if err != nil {
		return nil
	}
	return answer.Page.Total
}

func (a Alice) nextIssue(ctx context.Context) *api.DueIssue {
	schedule, _ := get[struct {
		Workspaces []struct {
			Tag   string `json:"tag"`
			Tasks []struct {
				ID      string  `json:"id"`
				Enabled bool    `json:"enabled"`
				DueAt   float64 `json:"nextDueAtMs"`
			} `json:"tasks"`
		} `json:"workspaces"`
	}](ctx, a, "/api/schedule")
	var next *api.DueIssue
	var earliest float64
	for _, workspace := range schedule.Workspaces {
		for _, task := range workspace.Tasks {
			if task.Enabled && task.DueAt > 0 && (next == nil || task.DueAt < earliest) {
				earliest = task.DueAt
				next = &api.DueIssue{Workspace: shorten(workspace.Tag), ID: shorten(task.ID), DueAt: api.Timestamp(time.UnixMilli(int64(earliest)))}
			}
		}
	}
	return next
}

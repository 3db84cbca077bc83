package trading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/agent/home"
)

const (
	// readLimit bounds a reading. Alice herself waits a second for a UTA that is frozen.
	readLimit = 1800 * time.Millisecond
	// walletWorkers bounds the accounts that are asked at once.
	walletWorkers = 16
)

// NotRead is the trading of a project whose Alice was not asked: its accounts as the home lists them, and no counts.
func NotRead(h home.Home, mode Mode, state api.TradingState, detail string) api.Trading {
	trading := withMode(mode)
	trading.State, trading.Detail = state, detail
	trading.Accounts, _ = StoredAccounts(h) // a home whose accounts cannot be read shows none
	if state == api.TradingOff {
		trading.StagedOrders, trading.PendingOrders, trading.RunningTasks = new(0), new(0), new(0)
	} else {
		markEnabled(trading.Accounts, api.AccountUnknown)
	}
	return trading
}

func withMode(mode Mode) api.Trading {
	return api.Trading{Mode: mode.Value, ModeSource: mode.Source, ModeSetBy: mode.SetBy, Accounts: []api.TradingAccount{}}
}

func markEnabled(accounts []api.TradingAccount, health api.AccountHealth) {
	for i := range accounts {
		if accounts[i].Enabled {
			accounts[i].Health = health
		}
	}
}

// answers are Alice's, each with the error that took its place.
type answers struct {
	service       service
	serviceErr    error
	configured    []storedAccount
	configuredErr error
	loaded        []loadedAccount
	loadedErr     error
	wallets       []Wallet
	walletsErr    error
	tasks         *int
	next          *api.DueIssue
}

// Read asks Alice all that a status shows, at once, and within two seconds.
func (a Alice) Read(ctx context.Context) api.Trading {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	throughUTA, giveUpOnUTA := context.WithCancel(ctx)
	defer giveUpOnUTA()
	var got answers
	var requests sync.WaitGroup
	requests.Go(func() {
		got.service, got.serviceErr = a.service(ctx)
		if !got.service.Available {
			giveUpOnUTA()
		}
	})
	requests.Go(func() {
		got.loaded, got.loadedErr = listOf[loadedAccount](throughUTA, a, "/api/trading/uta")
		if got.loadedErr == nil {
			got.wallets, got.walletsErr = a.walletsOf(throughUTA, got.loaded)
		}
	})
	requests.Go(func() { got.configured, got.configuredErr = listOf[storedAccount](ctx, a, "/api/trading/config") })
	requests.Go(func() { got.tasks = a.runningTasks(ctx) })
	requests.Go(func() { got.next = a.nextIssue(ctx) })
	requests.Wait()

	if got.serviceErr != nil {
		return NotRead(a.Home, Mode{Value: api.TradingUnknown}, api.TradingStateUnknown, got.serviceErr.Error())
	}
	return judge(a.modeOf(got.service), got)
}

// Wallets lists the orders that a stop of UTA would drop. With an error, it has those that could be read.
func (a Alice) Wallets(ctx context.Context) ([]Wallet, error) {
	loaded, err := listOf[loadedAccount](ctx, a, "/api/trading/uta")
	if err != nil {
		return nil, err
	}
	return a.walletsOf(ctx, loaded)
}

func (a Alice) walletsOf(ctx context.Context, accounts []loadedAccount) ([]Wallet, error) {
	wallets := make([]Wallet, len(accounts))
	var workers errgroup.Group
	workers.SetLimit(walletWorkers)
	for i, account := range accounts {
		workers.Go(func() (err error) {
			wallets[i], err = a.wallet(ctx, account.ID)
			return err
		})
	}
	err := workers.Wait()
	return slices.DeleteFunc(wallets, func(w Wallet) bool { return len(w.Orders) == 0 }), err
}

// CountOrders adds up the orders that are only staged, and those that await approval.
func CountOrders(wallets []Wallet) (staged, pending int) {
	for _, wallet := range wallets {
		if wallet.PendingHash == "" {
			staged += len(wallet.Orders)
		} else {
			pending += len(wallet.Orders)
		}
	}
	return staged, pending
}

// judge turns Alice's answers into a state. What she could not tell is unknown, and never ready.
func judge(mode Mode, got answers) api.Trading {
	trading := withMode(mode)
	trading.RunningTasks, trading.NextIssue = got.tasks, got.next
	for _, account := range got.configured {
		trading.Accounts = append(trading.Accounts, account.describe())
	}
	if mode.Value == api.TradingLite {
		trading.State, trading.StagedOrders, trading.PendingOrders = api.TradingOff, new(0), new(0)
		return trading
	}
	markEnabled(trading.Accounts, api.AccountUnknown)
	if !got.service.Available {
		trading.State, trading.Detail = api.TradingDown, "UTA, the trading service, does not answer"
		if got.service.Reason == "timeout" {
			trading.Detail += " in time; it may be frozen"
		}
		return trading
	}
	if err := errors.Join(got.configuredErr, got.loadedErr); err != nil {
		trading.State, trading.Detail = api.TradingStateUnknown, "the accounts cannot be read: "+cmp.Or(got.configuredErr, got.loadedErr).Error()
		return trading
	}
	if got.walletsErr == nil {
		staged, pending := CountOrders(got.wallets)
		trading.StagedOrders, trading.PendingOrders = &staged, &pending
	}
	trading.State, trading.Detail = judgeAccounts(trading.Accounts, got.loaded)
	if trading.State == api.TradingReady && got.walletsErr != nil {
		trading.State, trading.Detail = api.TradingStateUnknown, "the staged orders cannot be read: "+got.walletsErr.Error()
	}
	return trading
}

// judgeAccounts fills in the health of the enabled accounts, and sums them up.
func judgeAccounts(accounts []api.TradingAccount, loaded []loadedAccount) (api.TradingState, string) {
	state := api.TradingReady
	var problems []string
	for i, account := range accounts {
		if !account.Enabled {
			continue
		}
		health := healthOf(account.ID, loaded)
		accounts[i].Health = health
		if health == api.AccountHealthy {
			continue
		}
		problems = append(problems, fmt.Sprintf("account %s is %s", cmp.Or(account.Label, account.ID), health))
		if health != api.AccountUnknown {
			state = api.TradingDegraded
		} else if state == api.TradingReady {
			state = api.TradingStateUnknown
		}
	}
	return state, strings.Join(problems, "; ")
}

func healthOf(id string, loaded []loadedAccount) api.AccountHealth {
	index := slices.IndexFunc(loaded, func(account loadedAccount) bool { return shorten(account.ID) == id })
	if index < 0 {
		return api.AccountMissing
	}
	switch health := loaded[index].Health; {
	case health.Disabled, health.Reach == "down":
		return api.AccountOffline
	case health.Status == api.AccountHealthy, health.Status == api.AccountDegraded, health.Status == api.AccountOffline:
		return health.Status
	default:
		return api.AccountUnknown
	}
}

package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/logs"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/trading"
	"alicectl/probe"
)

const (
	probationInterval = 200 * time.Millisecond
	// probationPatience is how long each process has to answer.
	probationPatience = 2 * time.Second
)

// probation is the trial of a new release on a project's data.
type probation struct {
	runtime *Runtime
	plan    launchPlan
	// wait is how long the release may take to become healthy, and length how long it must stay so.
	wait, length time.Duration
	// accounts are the enabled ones before the update. The new release must do as well with each.
	accounts []api.TradingAccount
	mode     api.TradingMode
	beganAt  time.Time
}

// probationMode is the lower of a project's mode and readonly.
func probationMode(mode api.TradingMode) api.TradingMode {
	if mode == api.TradingLite || mode == api.TradingUnknown {
		return api.TradingLite
	}
	return api.TradingReadonly
}

// modeWith is the mode of a Runtime with that environment.
func (r *Runtime) modeWith(environ proc.Environ) api.TradingMode {
	if !r.Desired().Read("").Role.MayTrade() {
		return api.TradingLite
	}
	environ, _ = r.limitMode(environ)
	return trading.NextMode(r.home, environ).Value
}

// expectedAccounts are the enabled accounts, with their health if the Runtime can tell it.
func (r *Runtime) expectedAccounts(ctx context.Context, seen Observation) []api.TradingAccount {
	accounts := r.readTrading(ctx, seen).Accounts
	accounts = slices.DeleteFunc(accounts, func(account api.TradingAccount) bool { return !account.Enabled })
	for i, account := range accounts {
		unread := account.Health == api.AccountOff || account.Health == api.AccountUnknown
		if unread && !trading.HasPackFor(r.home, account) {
			accounts[i].Health = api.AccountMissing // the old release could not have loaded it
		}
	}
	return accounts
}

// run launches the release and returns the verdict, which is nil if it has passed. It leaves the Runtime for settle to end.
func (p *probation) run(ctx context.Context) error {
	r := p.runtime
	unlockLaunches := r.machine.lockLaunches(ctx, api.DefaultStartWait)
	defer unlockLaunches()
	reserved, err := r.reservePorts(ctx, p.plan.ports)
	if err != nil {
		return err
	}
	defer reserved.Release()
	p.mode = probationMode(r.modeWith(p.plan.Environ))
	// A probation is not the start that ends a restored copy's wait in lite, so an active home's role is left alone.
	if want := r.Desired().Read(""); want.RoleErr != nil || !want.Role.MayTrade() {
		if p.plan.Environ, err = r.applyRole(ctx, p.plan.Plan); err != nil {
			return err
		}
	}
	p.plan.Environ = provider.OnProbation(p.plan.Environ, p.mode)
	if err := p.checkOverruled(); err != nil {
		return err
	}
	r.watch.Stage("starting %s on probation, in %s", p.plan.Build().Text(), p.mode)
	child, err := r.spawn(ctx, newStartRequest(desired.Up, api.StartParams{}), p.plan, reserved)
	if err != nil {
		return fault.Wrap(err, "it could not be started")
	}
	if err = p.watch(ctx, child, unlockLaunches); err == nil {
		return nil
	}
	failure := fault.AsError(err)
	failure.Log, _ = logs.Tail(child.logPath, child.logOffset, failureLines, r.Secrets()) // the hint names the file in any case
	failure.Hint = cmp.Or(failure.Hint, "the whole log is "+child.logPath)
	return failure
}

// checkOverruled ends the probation for a stop or a lower mode, neither of which waits.
func (p *probation) checkOverruled() error {
	store := p.runtime.Desired()
	if store.ResumeCancelled() {
		return fault.Errorf(fault.CodeCancelled, "the project was stopped with down")
	}
	if want := store.Read(""); want.ModeLimit != "" && p.mode.Above(want.ModeLimit) && want.ModeLimitedAt.After(p.beganAt) {
		return fault.Errorf(fault.CodeCancelled, "the project was limited to %s", want.ModeLimit)
	}
	return nil
}

func (p *probation) watch(ctx context.Context, child *Spawned, onVisible func()) error {
	// deadline is the latest that the unbroken time of health may begin.
	deadline := child.spawnedAt.Add(p.wait)
	var healthySince time.Time
	for ready := false; ; {
		checkup := p.runtime.Checkup(ctx, probationPatience)
		problem, final := p.examine(ctx, child, checkup)
		if err := p.checkOverruled(); err != nil {
			return err
		}
		now := time.Now()
		if checkup.Guardian.Sign == Answers {
			onVisible()
		}
		if latest := now.Add(api.VerdictLimit - p.length); !ready && checkup.Alice.Sign == Answers && latest.Before(deadline) {
			deadline = latest
		}
		ready = ready || checkup.Alice.Sign == Answers
		switch {
		case final:
			return fault.Errorf(api.CodeUpdateFailed, "%s", problem)
		case problem != "" && now.After(deadline):
			return fault.Errorf(api.CodeUpdateFailed, "%s after it was started, %s", now.Sub(child.spawnedAt).Round(time.Second), problem).
				WithHint("if it is only slow, give it longer with --wait; the whole log is %s", child.logPath)
		case problem != "":
			healthySince = time.Time{}
		case healthySince.IsZero():
			healthySince = now
			p.runtime.watch.Stage("it is up, and must stay healthy for %s", p.length)
		case now.Sub(healthySince) >= p.length:
			return nil
		}
		if err := probe.Pause(ctx, probationInterval); err != nil {
			return err
		}
	}
}

// examine says what is wrong with the Runtime, or "". final says that waiting cannot mend it.
func (p *probation) examine(ctx context.Context, child *Spawned, checkup Checkup) (problem string, final bool) {
	switch {
	case child.hasExited():
		return "it " + child.ExitText(), true
	case checkup.Guardian.Sign != Answers || checkup.Alice.Sign != Answers:
		return "it does not answer", false
	case checkup.Guardian.Process.PID != 0 && !child.includes(checkup.Guardian.Process.PID):
		return "another Runtime has taken the home", true
	case checkup.UTA.Sign != Answers && checkup.UTA.Sign != Unused:
		return "UTA, its trading service, does not answer", false
	}
	reading, _ := checkup.Trading(ctx)
	return judgeTrading(reading, p.mode, p.accounts)
}

// judgeTrading is examine for a reading of a Runtime that should be in mode, and have the accounts that there were before.
func judgeTrading(reading api.Trading, mode api.TradingMode, before []api.TradingAccount) (problem string, final bool) {
	// Behind a login, the reading has the accounts of the home's files, and no more.
	canAsk := reading.Detail != trading.ErrLoginRequired.Error()
	switch {
	case reading.Mode != api.TradingUnknown && reading.Mode.Above(mode):
		return fmt.Sprintf("it runs in %s, although it was started in %s", reading.Mode, mode), true
	case canAsk && (reading.State == api.TradingDown || reading.State == api.TradingStateUnknown):
		return "its trading is " + string(reading.State) + ": " + reading.Detail, false
	case canAsk && reading.Mode != mode:
		return fmt.Sprintf("it runs in %s, although it was started in %s", reading.Mode, mode), false
	}
	for _, was := range before {
		name := cmp.Or(was.Label, was.ID)
		index := slices.IndexFunc(reading.Accounts, func(now api.TradingAccount) bool { return now.ID == was.ID && now.Enabled })
		if index < 0 {
			// In lite, a list that could not be read looks like an empty one.
			return "it has lost account " + name, mode != api.TradingLite
		}
		health := reading.Accounts[index].Health
		worse := (was.Health == api.AccountHealthy && health != api.AccountHealthy) || (was.Health != api.AccountMissing && health == api.AccountMissing)
		if worse && canAsk && mode != api.TradingLite {
			problem = fmt.Sprintf("account %s is %s", name, health)
		}
	}
	return problem, false
}

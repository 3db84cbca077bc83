package transport

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"alicectl/agent/api/fault"
	"alicectl/transport/logins"
)

const (
	// maxAttempts bounds the logins that one Dial tries when the server drops them before its greeting.
	maxAttempts = 5
	// maxCostlyAttempts is the same for drops after the greeting, which sshd penalises.
	maxCostlyAttempts = 2
	// loginGrace is how long a login that nobody waits for any more has to finish.
	loginGrace = 2 * time.Second
)

// caller is who wants a login.
type caller struct {
	prompter Prompter
	// background is Target.Background.
	background bool
}

// stage is how far a login has come.
type stage int32

const (
	stageNone stage = iota
	stageConnected
	stageGreeted
	stageAuthenticating
)

// attempt is one connection to a server, which may become a login.
type attempt struct {
	// reached is the stage of a native login. master is the ssh program of any other, whose messages give the stage.
	reached atomic.Int32
	master  atomic.Pointer[Process]
	// questionsBefore is how many the user had been asked when it began.
	questionsBefore int64
}

func (a *attempt) reach(next stage) { a.reached.Store(int32(next)) }

func (a *attempt) stage() stage {
	if master := a.master.Load(); master != nil {
		return stageOf(master.Stderr())
	}
	return stage(a.reached.Load())
}

// retryLogin runs a login until it succeeds, is refused, or has used its attempts. Every connection to a server goes
// through here, and so through its gate.
func retryLogin[C jumpConn](
	ctx context.Context, d *Dialer, path path, who caller, connectionAttempts int, logIn func(context.Context, *attempt) (C, error),
) (C, error) {
	attempts := 0
	conn, err := backoff.RetryWithData(func() (conn C, err error) {
		credentials := sync.OnceValue(func() string { return d.credentialsDigest(ctx, path) })
		leave, err := d.admit(ctx, path, who, credentials)
		if err != nil {
			return conn, backoff.Permanent(err)
		}
		this := attempt{questionsBefore: d.prompts.asked.Load()}
		lasting, stop := withGrace(ctx, func() bool { return who.prompter == nil && this.stage() >= stageConnected })
		conn, err = logIn(lasting, &this)
		stop()
		err = d.recordOutcome(path, &this, err, credentials)
		leave(err == nil)
		attempts++
		if err == nil && ctx.Err() != nil {
			conn.Close()
			err = context.Cause(ctx)
		}
		if err == nil || attempts < attemptsAfter(err, this.stage(), connectionAttempts) {
			return conn, err
		}
		return conn, backoff.Permanent(err)
	}, d.retryBackOff(ctx))
	if err != nil && ctx.Err() != nil && !errors.Is(err, errAwaitsUser) {
		return conn, context.Cause(ctx)
	}
	return conn, err
}

// attemptsAfter is how many attempts a login may have in all, when one has failed with err.
func attemptsAfter(err error, reached stage, connectionAttempts int) int {
	switch {
	case errors.Is(err, errDropped) && reached >= stageGreeted:
		return maxCostlyAttempts
	case errors.Is(err, errDropped):
		return maxAttempts
	case errors.Is(err, errUnreachable):
		return connectionAttempts
	default:
		return 1
	}
}

// withGrace lets a login that is cancelled go on for a moment if worthFinishing. sshd penalises a login that is abandoned,
// and not one that is finished and then closed. A deadline is not put off.
func withGrace(parent context.Context, worthFinishing func() bool) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	unwatch := context.AfterFunc(parent, func() {
		if errors.Is(parent.Err(), context.Canceled) && worthFinishing() {
			select {
			case <-ctx.Done():
			case <-time.After(loginGrace):
			}
		}
		cancel(context.Cause(parent))
	})
	return ctx, func() {
		unwatch()
		cancel(nil)
	}
}

// recordOutcome enters how an attempt ended in the server's record. It returns err, with a better hint if the record has one.
func (d *Dialer) recordOutcome(path path, this *attempt, err error, credentials func() string) error {
	server := path.server()
	record := d.logins.Read(server)
	penalty := penaltyFor(err, this.stage(), d.timing.Penalty)
	switch {
	case err == nil && d.prompts.asked.Load() != this.questionsBefore:
		// A login with a typed password or code does not show that one without would succeed.
	case err == nil && len(record.Failures) > 0:
		accepted := credentials()
		d.logins.Update(server, func(r *logins.Record) { r.Succeeded(digest(path.users()), accepted) })
	case penalty > 0:
		var failure logins.Failure
		if d.isRefusal(err) {
			failure.Refusal, failure.Credentials, failure.Account = new(*fault.AsError(err)), credentials(), digest(path.users())
		}
		d.logins.Update(server, func(r *logins.Record) {
			failure.At = time.Now()
			r.Failed(failure, penalty)
		})
	case record.MayHaveBanned() && errors.Is(err, errUnreachable) && strings.Contains(strings.ToLower(err.Error()), "connection refused"):
		return fault.AsError(err).WithHint(hintBanned)
	}
	return err
}

// penaltyFor is what OpenSSH charges by default for a login that ended with err, where one refusal costs unit.
func penaltyFor(err error, reached stage, unit time.Duration) time.Duration {
	switch code := fault.CodeOf(err); {
	case err == nil:
		return 0
	case code == fault.CodeHostKeyUnknown, code == fault.CodeHostKeyChanged:
		return unit / 5
	case reached == stageAuthenticating && errors.Is(err, errDropped):
		return 2 * unit // RefuseConnection or LoginGraceTime
	case reached == stageAuthenticating, code == fault.CodeSSHAuth:
		return unit
	case reached == stageGreeted:
		return unit / 5
	default:
		return 0
	}
}

// isRefusal reports whether the same login would fail the same way again.
func (d *Dialer) isRefusal(err error) bool {
	if _, found := errors.AsType[*needsOpenSSH](err); found {
		return d.resolver.Environ.SSH() == ""
	}
	code := fault.CodeOf(err)
	return code == fault.CodeSSHAuth || code == fault.CodeHostKeyUnknown || code == fault.CodeHostKeyChanged ||
		errors.Is(err, errNoAlgorithm)
}

// retryBackOff gives pauses that are jittered, and double up to ten times the first.
func (d *Dialer) retryBackOff(ctx context.Context) backoff.BackOff {
	return backoff.WithContext(backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(d.timing.Retry),
		backoff.WithMultiplier(2),
		backoff.WithMaxInterval(10*d.timing.Retry),
		backoff.WithMaxElapsedTime(time.Duration(0)),
	), ctx)
}

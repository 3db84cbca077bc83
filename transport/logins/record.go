// Package logins remembers how logins to each server have failed, so that alicectl does not get its user's address blocked.
//
// OpenSSH 9.8 and later add 5 seconds of penalty for each login that is refused or abandoned, and turn the address away while
// it owes more than 15. fail2ban, by default, bans an address at its fifth failure in 10 minutes.
package logins

import (
	"slices"
	"time"

	"alicectl/agent/api/fault"
)

const (
	// Penalty is what sshd charges for one failed login.
	Penalty = 5 * time.Second
	// freePenalties is how many of those an address may owe before it is turned away.
	freePenalties = 3

	// maxOwed is more than we ever let an address owe.
	maxOwed = time.Minute
	// window is the time over which fail2ban counts failures.
	window = 10 * time.Minute
	// maxFailures in a window leaves the user one of their own before the ban.
	maxFailures = 3
	// maxKept bounds each list of a Record.
	maxKept = 32

	// provenFallback is how long the ssh program is used for a login that only it could make.
	provenFallback = 30 * 24 * time.Hour
)

// Record is what is known of one server.
type Record struct {
	// PenaltyUntil is when the penalties that we have earned there run out, and LastPenalty is the latest of them.
	PenaltyUntil time.Time     `json:"penaltyUntil,omitzero"`
	LastPenalty  time.Duration `json:"lastPenalty,omitempty"`
	// Failures are oldest first.
	Failures  []Failure  `json:"failures,omitempty"`
	Fallbacks []Fallback `json:"fallbacks,omitempty"`
}

// Failure is a login that reached the server and did not succeed.
type Failure struct {
	At time.Time `json:"at"`
	// Refusal is set if the same Credentials, which is a digest, would fail the same way again.
	Refusal     *fault.Error `json:"refusal,omitempty"`
	Credentials string       `json:"credentials,omitempty"`
	// Account is a digest of who was refused, until that account has logged in with any credentials.
	Account string `json:"account,omitempty"`
}

// Fallback says that a login needs the ssh program.
type Fallback struct {
	// Keys is a digest of the account and what it logs in with.
	Keys   string    `json:"keys"`
	Reason string    `json:"reason"`
	Until  time.Time `json:"until"`
}

// current drops what has expired, and what cannot be true because the clock was set back or the file is damaged.
func (r Record) current(now time.Time) Record {
	if r.PenaltyUntil.Before(now) || r.PenaltyUntil.After(now.Add(maxOwed)) || r.LastPenalty > maxOwed {
		r.PenaltyUntil, r.LastPenalty = time.Time{}, 0
	}
	r.Failures = slices.DeleteFunc(slices.Clone(r.Failures), func(f Failure) bool { return f.At.After(now) || now.Sub(f.At) >= window })
	r.Fallbacks = slices.DeleteFunc(slices.Clone(r.Fallbacks), func(f Fallback) bool { return f.Until.Before(now) })
	r.Failures, r.Fallbacks = r.Failures[max(0, len(r.Failures)-maxKept):], r.Fallbacks[max(0, len(r.Fallbacks)-maxKept):]
	return r
}

func (r Record) isEmpty() bool {
	return r.PenaltyUntil.IsZero() && len(r.Failures) == 0 && len(r.Fallbacks) == 0
}

// Wait is how long a login must wait so that, even if it fails along with the others that are under way,
// sshd turns nobody away. penalty is the cost of one failure.
func (r Record) Wait(now time.Time, underWay int, penalty time.Duration) time.Duration {
	owed := max(0, r.PenaltyUntil.Sub(now))
	excess := owed + time.Duration(underWay+1)*max(penalty, r.LastPenalty) - freePenalties*penalty
	if excess <= 0 {
		return 0
	}
	return excess + penalty/5 // sshd began to count a little later than we did
}

// MayHaveBanned reports whether so many logins have failed lately that the server may have banned this address.
func (r Record) MayHaveBanned() bool { return len(r.Failures) >= maxFailures }

// Held finds the refusal that stands in for a login which nobody has asked for by name, and says when it may be made again.
// credentials is called only if the answer depends on it.
func (r Record) Held(credentials func() string) (last Failure, until time.Time, held bool) {
	if len(r.Failures) < maxFailures {
		return last, until, false
	}
	for _, failure := range slices.Backward(r.Failures) {
		if failure.Refusal != nil && failure.Credentials == credentials() {
			return failure, r.Failures[len(r.Failures)-maxFailures].At.Add(window), true
		}
	}
	return r.heldForOthers()
}

// heldForOthers holds even a login that has never failed, once so many others are refused that one more failure would bring the ban.
func (r Record) heldForOthers() (last Failure, until time.Time, held bool) {
	var refused []string
	for _, failure := range slices.Backward(r.Failures) {
		if failure.Account == "" || slices.Contains(refused, failure.Account) {
			continue
		}
		if refused = append(refused, failure.Account); len(refused) > maxFailures {
			last.At = r.Failures[len(r.Failures)-1].At
			last.Refusal = fault.Errorf(fault.CodeSSHUnavailable, "the server has refused the logins of %d accounts", len(refused))
			return last, failure.At.Add(window), true
		}
	}
	return last, until, false
}

// Failed enters a failure, and what sshd charges for it.
func (r *Record) Failed(failure Failure, penalty time.Duration) {
	if r.PenaltyUntil.Before(failure.At) {
		r.PenaltyUntil = failure.At
	}
	r.PenaltyUntil, r.LastPenalty = r.PenaltyUntil.Add(penalty), penalty
	r.Failures = append(r.Failures, failure)
}

// IsCrowded reports whether one more login, failing along with those that are under way, could bring the ban
// before Held has heard of their failures.
func (r Record) IsCrowded(underWay int) bool {
	return underWay > 0 && len(r.Failures) > 0 && len(r.Failures)+underWay > maxFailures
}

// Succeeded notes that the account and the credentials are no longer refused. Their failures still count, since neither sshd nor
// fail2ban forgets one after a login.
func (r *Record) Succeeded(account, credentials string) {
	for i, failure := range r.Failures {
		if failure.Account == account {
			r.Failures[i].Account = ""
		}
		if failure.Credentials == credentials {
			r.Failures[i] = Failure{At: failure.At}
		}
	}
}

// FallBack notes that a login needs the ssh program. Until that has proven to work, the note lasts only one window.
func (r *Record) FallBack(now time.Time, keys, reason string, proven bool) {
	fallback := Fallback{Keys: keys, Reason: reason, Until: now.Add(window)}
	if proven {
		fallback.Until = now.Add(provenFallback)
	}
	r.Fallbacks = append(slices.DeleteFunc(r.Fallbacks, func(f Fallback) bool { return f.Keys == keys }), fallback)
}

// FallbackReason says why a login needs the ssh program, or is "". keys is called only if the answer depends on it.
func (r Record) FallbackReason(keys func() string) string {
	for _, fallback := range r.Fallbacks {
		if fallback.Keys == keys() {
			return fallback.Reason
		}
	}
	return ""
}

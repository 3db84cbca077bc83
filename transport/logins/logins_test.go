package logins

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"alicectl/agent/api/fault"
)

func is(text string) func() string { return func() string { return text } }

func refusalAt(at time.Time) Failure {
	return Failure{At: at, Credentials: "key", Refusal: fault.Errorf(fault.CodeSSHAuth, "refused")}
}

// sshd's own rule is played against a client that fails as often as Wait lets it.
func TestWaitingKeepsThePenaltyFromTakingEffect(t *testing.T) {
	for _, cost := range []time.Duration{Penalty / 5, Penalty, 2 * Penalty} {
		var record Record
		now := time.Unix(1e9, 0)
		expiry := now
		for i := range 100 {
			wait := record.current(now).Wait(now, 0, Penalty)
			if wait > 3*Penalty || (i == 0 && wait > 0) {
				t.Fatalf("login %d waits %v", i, wait)
			}
			now = now.Add(wait + time.Millisecond)
			record.Failed(refusalAt(now), cost)
			expiry = now.Add(max(0, expiry.Sub(now)) + cost)
			if owed := expiry.Sub(now); owed > 15*time.Second {
				t.Fatalf("after %d failures of %v, %v is owed", i+1, cost, owed)
			}
		}
	}
	if now := time.Now(); (Record{}).Wait(now, 2, Penalty) != 0 || (Record{}).Wait(now, 3, Penalty) == 0 {
		t.Error("three logins may be under way at once, and no more")
	}
}

func TestRetriesStayBelowABan(t *testing.T) {
	var record Record
	var tries []time.Time
	start := time.Unix(1e9, 0)
	for now := start; now.Sub(start) < time.Hour; now = now.Add(2 * time.Second) {
		record = record.current(now)
		if _, until, held := record.Held(is("key")); !held {
			record.Failed(refusalAt(now), Penalty)
			tries = append(tries, now)
		} else if !until.After(now) || until.Sub(now) > window {
			t.Fatalf("at %v it is held until %v", now, until)
		}
	}
	for i := maxFailures; i < len(tries); i++ {
		if tries[i].Sub(tries[i-maxFailures]) < window {
			t.Fatalf("try %d is at %v", i, tries[i].Sub(start))
		}
	}
	if len(tries) != 6*maxFailures {
		t.Errorf("%d tries in an hour", len(tries))
	}
	if _, _, held := record.Held(is("another key")); held {
		t.Error("a login with other credentials is held")
	}
	if _, _, held := record.current(start).Held(is("key")); held {
		t.Error("it is held after the clock was set back")
	}
	record.Succeeded("bob", "another key")
	if _, _, held := record.Held(is("key")); !held {
		t.Error("a login with other credentials has ended the pause")
	}
	record.Succeeded("ada", "key")
	if _, _, held := record.Held(is("key")); held {
		t.Error("it is held after a login has succeeded")
	}
	record.Failed(refusalAt(tries[len(tries)-1]), Penalty)
	if _, _, held := record.Held(is("key")); !held {
		t.Error("a login that succeeded has made room for more failures than fail2ban allows")
	}
}

func TestManyRefusedAccountsOnOneServerStayBelowABan(t *testing.T) {
	var record Record
	now := time.Now()
	for _, account := range []string{"a", "b", "c", "d", "e", "f"} {
		if _, _, held := record.Held(is(account)); !held {
			failure := refusalAt(now)
			failure.Account, failure.Credentials = account, account
			record.Failed(failure, Penalty)
		}
	}
	if len(record.Failures) != 4 {
		t.Errorf("%d logins have failed, and fail2ban bans at the fifth", len(record.Failures))
	}
	if !record.IsCrowded(1) || record.IsCrowded(0) || (Record{}).IsCrowded(7) {
		t.Error("after those failures, and only then, logins must go one at a time")
	}
	record.Succeeded("a", "a key that was added since")
	if _, _, held := record.Held(is("e")); held {
		t.Error("an account that was never refused is held after a login has succeeded")
	}
}

func TestFallbackLastsOnlyIfItHasWorked(t *testing.T) {
	var record Record
	now := time.Now()
	record.FallBack(now, "tried", "GSSAPI", false)
	record.FallBack(now, "worked", "GSSAPI", true)
	tomorrow := record.current(now.Add(24 * time.Hour))
	if record.FallbackReason(is("tried")) == "" || tomorrow.FallbackReason(is("tried")) != "" || tomorrow.FallbackReason(is("worked")) == "" {
		t.Errorf("of %+v, tomorrow has %+v", record, tomorrow)
	}
}

func TestStoreIsSharedAndNeverFails(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logins")
	fail := func(r *Record) { r.Failed(refusalAt(time.Now()), Penalty) }
	store := NewStore(dir)
	store.Update("box", fail)
	if got := NewStore(dir).Read("box").Failures; len(got) != 1 || got[0].Refusal.Code != fault.CodeSSHAuth {
		t.Fatalf("another command reads %+v", got)
	}
	if err := os.WriteFile(store.path("box"), []byte("{damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	unwritable := NewStore(store.path("box"))
	unwritable.Update("box", fail)
	if !store.Read("box").isEmpty() || len(unwritable.Read("box").Failures) != 1 {
		t.Errorf("a damaged file gives %+v, and no file %+v", store.Read("box"), unwritable.Read("box"))
	}
}

package e2e

import (
	"strings"
	"syscall"
	"testing"
)

func TestTheValueOfASettingIsNeverShown(t *testing.T) {
	forEachMachine(t, func(u user, _ string) {
		const printing = `echo "login $LOGIN in $ZONE, $LIMIT"; echo "APCA-API-KEY-ID: abc$ZONE"; `
		const masked = "login [REDACTED] in UTC, readonly"
		for name, value := range map[string]string{"env.LOGIN": "swordfish", "env.ZONE": "UTC", "env.LIMIT": "readonly"} {
			u.Must("config", "set", name, value)
		}
		u.Must("config", "set", "command", printing+`echo "[guardian] error: $LOGIN"; exit 3 # {port}`)
		for _, line := range []string{"up", "run", "logs", "logs --json"} {
			result := u.Run(words(line)...)
			u.Contains(result.Stdout+result.Stderr, masked, "APCA-API-KEY-ID: [REDACTED]")
			u.Lacks(result.Stdout+result.Stderr, "swordfish", "abcUTC")
		}
		for _, line := range []string{"doctor --json", "status --json", "history --json", "logs --grep swordfish"} {
			result := u.Run(words(line)...)
			u.Lacks(result.Stdout+result.Stderr, "swordfish")
		}

		// A follower began under the old value, and the log still has that one.
		follow := u.Start("logs", "-f")
		follow.Await(masked)
		u.Must("config", "set", "env.LOGIN", "barracuda")
		u.Must("config", "set", "command", printing+"echo second run; exit 3 # {port}")
		u.Run("up")
		follow.Await("second run")
		_ = follow.Process.Signal(syscall.SIGINT)
		u.Must("config", "unset", "env.LOGIN")
		for _, shown := range []string{follow.Finish().Stdout, u.Must("logs").Stdout} {
			u.Lacks(shown, "swordfish", "barracuda")
			if strings.Count(shown, masked) < 2 {
				u.t.Fatalf("want the lines of both runs in:\n%s", shown)
			}
		}
	})
}

func TestABrokersKeyIsMaskedWhereItHasNoName(t *testing.T) {
	u := newUser(t)
	const key = "0x4c0883a69102937d6231471b5dbb6204fe5129617082792ae468d01a3f362318"
	u.Write(u.DefaultHome("data/config/accounts.json"),
		`[{"id":"a","presetId":"hyperliquid","presetConfig":{"privateKey":"`+key+`","mode":"testnet-one"}}]`)
	u.Write(u.DefaultHome("logs/server.log"), "cannot sign on testnet-one with "+key+"\n")
	u.Contains(u.Must("logs").Stdout, "cannot sign on testnet-one with [REDACTED]\n")
}

func TestThePrepareSettingShowsNoValueOfASetting(t *testing.T) {
	u := newUser(t)
	u.Must("config", "set", "env.LOGIN", "swordfish")
	u.Must("config", "set", "prepare", `echo "building as $LOGIN"; false`)
	result := u.Run("up", "--rebuild", u.Checkout("app"))
	u.Contains(result.Stdout+result.Stderr, "building as [REDACTED]")
	u.Lacks(result.Stdout+result.Stderr, "swordfish")
}

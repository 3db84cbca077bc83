//go:build linux

package interop

import (
	"regexp"
	"strings"
	"testing"

	"alicectl/testenv/testuser"
)

func TestExecAnswersAsOpenAlicesOwnDoes(t *testing.T) {
	w := newReleaseWorld(t)
	w.quietHome(w.Home + "/.openalice")
	w.Must("up")
	account := w.addAccount("Paper")
	w.Must("exec", "alice-uta", "order", "place", "--alice-id", account+"|AAPL", "--action", "BUY", "--order-type", "MKT",
		"--total-quantity", "3")
	w.want(testuser.Result{Stdout: w.ask("GET", "/api/trading/uta/"+account+"/wallet/status", "")}, "staged.#", "1")
	theirs := func(args ...string) testuser.Result {
		return w.StartCommand(w.openalice(append([]string{"exec"}, args...)...)).Finish()
	}

	lastCall := regexp.MustCompile(`"lastSuccessAt":"[^"]*"`) // UTA calls the broker every ten seconds
	for _, args := range [][]string{
		{"alice", "market", "vendors"},
		{"alice-uta", "account", "list"},
		{"alice-uta", "account", "portfolio", "--source", account},
		{"alice-uta", "git", "log", "--source=" + account, "--limit", "1"},
	} {
		ours, want := w.Must(append([]string{"exec"}, args...)...), theirs(args...)
		if want.Status != 0 || want.Stdout == "" || lastCall.ReplaceAllString(ours.Stdout, "") != lastCall.ReplaceAllString(want.Stdout, "") {
			t.Errorf("exec %q:\nours   %+v\ntheirs %+v", args, ours, want)
		}
	}
	for _, line := range []string{"alice market search", "alice market vendors --no-such-flag 1", "alice no-such-group verb"} {
		args := strings.Fields(line)
		if ours, want := w.Run(append([]string{"exec"}, args...)...), theirs(args...); want.Status == 0 || ours.Status == 0 {
			t.Errorf("exec %s should fail:\nours   %+v\ntheirs %+v", line, ours, want)
		}
	}

	w.contains(w.Must("exec", "alice-uta").Stdout, "order")
	w.contains(w.Must("exec", "traderhub:board").Stdout, "rotation")
	w.contains(w.alice("market search --help").Stdout, "--query STRING")
	refused := w.Run(strings.Fields("--json exec alice market search")...)
	w.want(refused, "error.code", "EGATEWAY")
	w.contains(refused.Field("error.log"), "query")

	w.Env = w.Env.With("AQ_WS_ID", testuser.Field(w.ask("POST", "/api/workspaces", `{"tag":"research","template":"chat"}`), "workspace.id"))
	w.alice("issue create --title", "Made through exec")
	w.contains(w.alice("issue list").Stdout, "Made through exec")

	w.Must("down")
	w.want(w.Run("--json", "exec", "alice"), "error.code", "ENOENDPOINT")
}

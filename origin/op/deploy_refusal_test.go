package op

import (
	"strings"
	"testing"

	"alicectl/agent/api/fault"
)

func TestARefusedServiceGetsTheHintOfItsCause(t *testing.T) {
	for want, next := range map[string][]fault.Action{
		"an account of the project's own":       {fault.OnProject("service", "print", "--scope", "system", "--user", "NAME")},
		"unset that variable for logins on box": {fault.OnProject("config", "set", "updateChecks", "false")},
		"the agent's hint":                      nil,
	} {
		got := serviceRefusal(fault.Errorf(fault.CodeUsage, "refused").WithHint("the agent's hint").Try(next...), "box")
		if !strings.Contains(got.Hint, want) || len(got.Next) != 0 {
			t.Errorf("the advice is %+v, want the hint %q and no command", got.Advice, want)
		}
	}
}

package op

import (
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/origin"
)

func TestTheQuestionBeforeProNamesItsProject(t *testing.T) {
	for selection, want := range map[api.Selection]string{
		{Project: "lab"}:   "Set local/lab to pro",
		{Home: "/srv/lab"}: "Set the project in /srv/lab on this machine to pro",
		{}:                 "Set the project that OPENALICE_HOME or OPENALICE_PROJECT names to pro",
	} {
		request := Request{Target: origin.Target{Machine: origin.Local(), Selection: selection}}
		plan, err := SetMode{Mode: api.TradingPro}.Plan(t.Context(), nil, request)
		if err != nil || !strings.HasPrefix(plan.Question, want) {
			t.Errorf("%+v: %q, %v", selection, plan.Question, err)
		}
	}
}

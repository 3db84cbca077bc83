package transfer

import (
	"strings"
	"testing"
)

func TestThePlanSaysWhetherCredentialsTravel(t *testing.T) {
	var plan Plan
	plan.Credentials.Broker.Count = 1
	if got := Credentials(plan); !strings.HasPrefix(got, "sent along, and sealed under a new key: 1 broker account,") {
		t.Errorf("with credentials, the plan says %q", got)
	}
	plan.Policy.Credentials = "omit"
	if got := Credentials(plan); !strings.HasPrefix(got, "left behind") {
		t.Errorf("without credentials, the plan says %q", got)
	}
}

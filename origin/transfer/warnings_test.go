package transfer

import (
	"strings"
	"testing"

	"alicectl/agent/api"
)

func TestACopyClaimsNoMoreThanWasDone(t *testing.T) {
	for want, contents := range map[string]api.Contents{
		"may still hold the admin token": {WithoutCredentials: true},
		"only the known places":          {WithoutCredentials: true, Withheld: &api.Withheld{}},
		"before you share it: a/.env":    {WithoutCredentials: true, Withheld: &api.Withheld{InGitHistory: []string{"a/.env"}}},
	} {
		if got := strings.Join(CredentialWarnings(contents), "\n"); !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
	if got := CredentialWarnings(api.Contents{}); got != nil {
		t.Errorf("of a whole copy: %q", got)
	}
}

package doctor

import (
	"os"
	"slices"
	"strings"
	"testing"

	"alicectl/agent/api"
)

func TestOnlyOtherPeopleWithAShellCount(t *testing.T) {
	linux := parsePasswd(`root:x:0:0:root:/root:/bin/bash
postgres:x:105:110::/var/lib/postgresql:/bin/bash
ada:x:1000:1000::/home/ada:/bin/bash
grace:x:1001:1001::/home/grace:/usr/bin/zsh
#left:x:1002:1002::/home/left:/bin/sh
backup:x:1003:1003::/srv:/usr/sbin/nologin
alan:x:1004:1004::/home/alan:
nobody:x:65534:65534::/:/bin/sh
+::::::
`)
	if got := otherPeople(linux, firstLinuxUID, 1000); !slices.Equal(got, []string{"alan", "grace"}) {
		t.Errorf("on Linux: %q", got)
	}
	mac := parseDirectory("name: nobody\nuid: -2\nshell: /usr/bin/false\n\nname: _setup\nuid: 248\nshell: /bin/bash\n\n" +
		"name: ada\nuid: 501\nshell: /bin/zsh\n\nname: grace\npassword: ********\nuid: 502\nshell: /bin/zsh\n")
	if got := otherPeople(mac, firstMacUID, 501); !slices.Equal(got, []string{"grace"}) {
		t.Errorf("on macOS: %q", got)
	}
}

func TestAHomeShowsAUserWhoIsInNoPasswordFile(t *testing.T) {
	homes := t.TempDir()
	if err := os.Mkdir(homes+"/grace", 0o700); err != nil {
		t.Fatal(err)
	}
	want := []account{{name: "grace", uid: os.Geteuid()}}
	if got := withHomeOwners(nil, homes); !slices.Equal(got, want) {
		t.Errorf("an unknown owner: %v", got)
	}
	if got := withHomeOwners(want, homes); !slices.Equal(got, want) {
		t.Errorf("a known owner: %v", got)
	}
}

func TestOtherPeopleAreAWarningWhereThePortsAreOpen(t *testing.T) {
	for _, c := range []struct {
		others   string
		provider api.ProviderKind
		verdict  api.Verdict
		says     string
	}{
		{"", api.ProviderSource, api.Pass, "no other"},
		{"grace", api.ProviderSource, api.Warn, "(grace), and OpenAlice's loopback ports are open"},
		{"a b c d e f g", api.ProviderCommand, api.Warn, "e and 2 more"},
		{"grace", api.ProviderBuiltin, api.Pass, "(grace)"},
	} {
		got := judgeAccounts(strings.Fields(c.others), c.provider)
		if got.Status != c.verdict || !strings.Contains(got.Summary, c.says) {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}

package install

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
)

func TestWhatCanBeWanted(t *testing.T) {
	for wanted, want := range map[Wanted]string{
		{}:                   "<nil>",
		{Version: "v0.94.0"}: "<nil>",
		{Version: "0.95.0-beta.1", Channel: api.ChannelBeta}:   "<nil>",
		{Version: "0.95.0-beta.1", Channel: api.ChannelStable}: "not a version of the stable channel",
		{Version: "0.94.0", Channel: api.ChannelBeta}:          "not a version of the beta channel",
		{Version: "0.94.0", Channel: api.ChannelDev}:           "takes no version",
		{Version: "0.94"}:        "is not a version,",
		{Version: "latest"}:      "is not a version,",
		{Version: "0.94.0/../x"}: "is not a version,",
	} {
		if got := fmt.Sprint(wanted.Check()); !strings.Contains(got, want) {
			t.Errorf("%+v: %s, want %s", wanted, got, want)
		}
	}
}

// This test only spells addresses. It asks none of them.
func TestAddressesFollowOpenAlicesVariables(t *testing.T) {
	const name = "openalice-cli-1.2.3-linux-x64.tar.gz"
	for variables, want := range map[string][]string{
		"": {
			defaultDownloads + "/manifest.json", defaultDownloads + "/beta/manifest.json", defaultDownloads + "/cli/dev/manifest.json",
			defaultAssets + "/v1.2.3/" + name, defaultDownloads + "/cli/dev/releases/abcdef0/" + name,
		},
		envDownloads + "=http://ada:secret@a/x/ " + envAssets + "=http://b?token=secret OPENALICE_BETA_MANIFEST_URL=http://c/m": {
			"http://a/x/manifest.json", "http://c/m", "http://a/x/cli/dev/manifest.json",
			"http://b/v1.2.3/" + name, "http://a/x/cli/dev/releases/abcdef0/" + name,
		},
	} {
		s := server{getenv: func(name string) string { return api.Getenv(strings.Fields(variables), name) }}
		var got []string
		add := func(address *url.URL, err error) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, shown(address))
		}
		add(s.manifestAddress(api.ChannelStable))
		add(s.manifestAddress(api.ChannelBeta))
		add(s.manifestAddress(api.ChannelDev))
		add(s.fileAddress("1.2.3", nil, name))
		add(s.fileAddress("1.2.3", &manifest{Commit: "abcdef0"}, name))
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%q:\n got %v\nwant %v", variables, got, want)
		}
	}
}

func TestARedirectMustKeepHTTPS(t *testing.T) {
	to := func(scheme string) *http.Request { return &http.Request{URL: &url.URL{Scheme: scheme}} }
	if checkRedirect(to("http"), []*http.Request{to("https")}) == nil || checkRedirect(to("https"), []*http.Request{to("https")}) != nil {
		t.Error("only the redirect from https to http should be refused")
	}
}

func TestTheCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	c := cache(t.TempDir())
	for age, name := range []string{"new.tar.gz", "cut.part", "old.tar.gz", "linux-x64.lock"} {
		path := filepath.Join(string(c), name)
		if err := os.WriteFile(path, make([]byte, 10), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		limit int64
		want  string
	}{{25, "[cut.part linux-x64.lock new.tar.gz]"}, {1, "[linux-x64.lock new.tar.gz]"}} {
		c.trim(test.limit)
		var names []string
		entries, _ := os.ReadDir(string(c))
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		if fmt.Sprint(names) != test.want {
			t.Errorf("within %d bytes: %v, want %s", test.limit, names, test.want)
		}
	}
}

package relay

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"
)

// handlers is written after other people's published output of defaults(1). It was not recorded on a Mac.
const handlers = `(
        {
        LSHandlerRoleAll = "com.example.mail";
        LSHandlerURLScheme = mailto;
    },
        {
        LSHandlerPreferredVersions =         {
            LSHandlerRoleAll = "-";
        };
        LSHandlerRoleAll = "%s";
        LSHandlerURLScheme = http;
    }
)
`

func TestAMacOpensABrowserThatFindsTheProject(t *testing.T) {
	t.Parallel()
	const host = "lab-1.localhost"
	for _, c := range []struct{ chosen, resolvesTo, installed, want string }{
		{"org.mozilla.firefox", "", "Google Chrome", "open"},
		{"com.apple.safari", "127.0.0.1", "Firefox", "open"},
		{"com.apple.safari", "", "Firefox", "open -a APPS/Firefox.app"},
		{"", "192.0.2.1", "Google Chrome", "open -a APPS/Google Chrome.app"},
		{"", "", "Notes", "Safari cannot find " + host + " on this Mac, and no other browser was found"},
	} {
		apps := t.TempDir()
		if err := os.Mkdir(apps+"/"+c.installed+".app", 0o700); err != nil {
			t.Fatal(err)
		}
		m := mac{
			appDirs: []string{apps},
			handlers: func(context.Context) string {
				if c.chosen == "" {
					return ""
				}
				return fmt.Sprintf(handlers, c.chosen)
			},
			lookup: func(context.Context, string, string) ([]netip.Addr, error) {
				address, err := netip.ParseAddr(c.resolvesTo)
				return []netip.Addr{address}, err
			},
		}
		opener, err := m.opener(t.Context(), host)
		got := strings.ReplaceAll(strings.Join(opener, " "), apps, "APPS")
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

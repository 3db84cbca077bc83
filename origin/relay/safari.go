package relay

import (
	"context"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// macQueryLimit bounds each question to macOS.
const macQueryLimit = 2 * time.Second

// mac is what decides which of a Mac's browsers can show a project. Other browsers take every name under localhost for
// loopback, but Safari asks the system's resolver, which may pass the name on to DNS.
type mac struct {
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	// handlers is the user's choice of programs for addresses and files, as defaults(1) prints it.
	handlers func(context.Context) string
	appDirs  []string
}

func thisMac(environ []string) mac {
	return mac{
		lookup:  net.DefaultResolver.LookupNetIP,
		appDirs: []string{"/Applications", filepath.Join(api.Getenv(environ, "HOME"), "Applications")},
		handlers: func(ctx context.Context) string {
			ctx, cancel := context.WithTimeout(ctx, macQueryLimit)
			defer cancel()
			const domain = "com.apple.LaunchServices/com.apple.launchservices.secure"
			out, _ := exec.CommandContext(ctx, "/usr/bin/defaults", "read", domain, "LSHandlers").Output() // it fails until a choice is made
			return string(out)
		},
	}
}

// opener is the command that opens the default browser or, if that is Safari and would not find host, another one.
func (m mac) opener(ctx context.Context, host string) ([]string, error) {
	usual := []string{"open"}
	if !defaultsToSafari(m.handlers(ctx)) || m.resolves(ctx, host) {
		return usual, nil
	}
	for _, name := range []string{"Google Chrome", "Firefox", "Microsoft Edge", "Brave Browser", "Chromium"} {
		for _, dir := range m.appDirs {
			app := filepath.Join(dir, name+".app")
			if _, err := os.Stat(app); err == nil {
				return []string{"open", "-a", app}, nil
			}
		}
	}
	return usual, fault.Errorf(fault.CodeFailed, "Safari cannot find %s on this Mac, and no other browser was found", host).
		WithHint("install Firefox or Chrome, add the line \"127.0.0.1 %s\" to /etc/hosts, or start again with --plain-host, which is less safe", host)
}

func (m mac) resolves(ctx context.Context, host string) bool {
	ctx, cancel := context.WithTimeout(ctx, macQueryLimit)
	defer cancel()
	addresses, _ := m.lookup(ctx, "ip4", host) // whatever fails for us fails for Safari
	return slices.ContainsFunc(addresses, func(address netip.Addr) bool { return address.Unmap().String() == "127.0.0.1" })
}

// defaultsToSafari reports whether the user has chosen no other program for http.
func defaultsToSafari(handlers string) bool {
	// An entry has its keys in order, so the program comes just before the scheme.
	chosen := regexp.MustCompile(`LSHandlerRoleAll = "?([^";]+)"?;\s*LSHandlerURLScheme = http;`).FindStringSubmatch(handlers)
	return chosen == nil || strings.HasPrefix(strings.ToLower(chosen[1]), "com.apple.safari")
}

package nss_test

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"

	"alicectl/probe/nss"
)

// recorded answers as glibc's getent does on a machine with mDNS, libvirt and LDAP.
const recorded = `#!/bin/sh
case "$1 $2" in
"ahosts pi.local" | "ahosts guest") printf '%s\n' 'fe80::1         STREAM pi.local' '127.0.0.1       STREAM ' '127.0.0.1       DGRAM  ' ;;
"passwd ada@corp.example" | "passwd 1234567") echo 'ada@corp.example:*:1234567:513:Ada:/home/corp/ada:/bin/bash' ;;
"group traders") echo 'traders:*:513:' ;;
*) exit 2 ;;
esac
`

func system(t *testing.T) nss.System {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "getent"), []byte(recorded), 0o700); err != nil {
		t.Fatal(err)
	}
	return nss.System{Environ: []string{"PATH=" + dir}}
}

func TestNamesThatOnlyTheSystemKnows(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	noDNS := func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no DNS here") }
	dialer, s := &net.Dialer{Resolver: &net.Resolver{PreferGo: true, Dial: noDNS}}, system(t)
	for _, c := range []struct {
		network, host string
		found         bool
	}{
		{"tcp4", "pi.local", true}, {"tcp4", "guest", true}, {"tcp", "127.0.0.1", true},
		{"tcp", "gone.local", false}, {"tcp", "gone", false},
	} {
		conn, err := s.Dial(t.Context(), dialer, c.network, net.JoinHostPort(c.host, port))
		if _, unresolved := errors.AsType[*net.DNSError](err); (err == nil) != c.found || unresolved == c.found {
			t.Errorf("%s: %v", c.host, err)
		}
		if err == nil {
			conn.Close()
		}
	}
	if got := s.Addresses(t.Context(), "tcp", "pi.local"); len(got) != 2 || !got[0].Is6() {
		t.Errorf("the addresses are %v", got)
	}
}

func TestAccountsThatOnlyTheSystemKnows(t *testing.T) {
	s := system(t)
	for _, account := range []string{"ada@corp.example", "1234567"} {
		found, err := s.User(account)
		if err != nil || found.Uid != "1234567" || found.Username != "ada@corp.example" || found.HomeDir != "/home/corp/ada" {
			t.Errorf("%s is %+v, %v", account, found, err)
		}
	}
	if found, err := s.User("root"); err != nil || found.Uid != "0" {
		t.Errorf("root is %+v, %v", found, err)
	}
	if !s.HasGroup("traders") || s.HasGroup("nobody-at-all") {
		t.Error("the groups are not the system's")
	}
	if found, err := s.User("nobody-at-all"); err == nil {
		t.Errorf("found %+v", found)
	}
}

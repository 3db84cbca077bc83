package nss_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"alicectl/probe/nss"
)

// FuzzGetent checks that whatever getent prints gives only distinct addresses of the family that was asked for, and whole fields of an account.
func FuzzGetent(f *testing.F) {
	f.Add("fe80::1%eth0    STREAM pi.local\n::ffff:127.0.0.1 STREAM\n127.0.0.1       DGRAM  \n")
	f.Add("ada@corp.example:*:1234567:513:Ada:/home/corp/ada:/bin/bash\n")
	dir := f.TempDir()
	const script = "#!/bin/sh\nexec /bin/cat \"$0.output\"\n"
	if err := os.WriteFile(filepath.Join(dir, "getent"), []byte(script), 0o700); err != nil {
		f.Fatal(err)
	}
	s := nss.System{Environ: []string{"PATH=" + dir}}
	f.Fuzz(func(t *testing.T, output string) {
		if err := os.WriteFile(filepath.Join(dir, "getent.output"), []byte(output), 0o600); err != nil {
			t.Fatal(err)
		}
		addresses := s.Addresses(t.Context(), "tcp4", "pi.local")
		for i, address := range addresses {
			if !address.Is4() || slices.Index(addresses, address) != i {
				t.Fatalf("%q gives %v", output, addresses)
			}
		}
		found, err := s.User("ada@corp.example")
		if err == nil && (strings.ContainsAny(found.HomeDir, ":\n") || !strings.Contains(output, ":"+found.Uid+":"+found.Gid+":")) {
			t.Fatalf("%q gives %+v", output, found)
		}
	})
}

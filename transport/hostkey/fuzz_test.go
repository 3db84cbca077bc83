package hostkey_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"alicectl/testenv/need"
	"alicectl/transport/hostkey"
	"alicectl/transport/sshconfig"
)

// FuzzKnownHosts checks that a line vouches for a name just when ssh-keygen finds it for that name.
func FuzzKnownHosts(f *testing.F) {
	for _, c := range [][2]string{
		{"box.test,other", "box.test"}, {"*.TEST,!b?x.*", "box.test"},
		{"[box.test]:2222", "[box.test]:2222"}, {`[a-z]\*`, "b"}, {"*", "lab/box"},
		{"\t a", "a"}, {"#a,b", "b"}, {"|1|F1E1KeoE/eEWhi10WpGv4OdiO6Y=|3988QV0VE8wmZL7suNrYQLITLCg=", "192.168.1.61"},
	} {
		f.Add(c[0], c[1])
	}
	keygen, key, file := need.Program(f, "ssh-keygen"), newSigner().PublicKey(), filepath.Join(f.TempDir(), "known")
	f.Fuzz(func(t *testing.T, names, name string) {
		isOdd := func(r rune) bool { return r <= ' ' || r > '~' }
		// ssh-keygen -F does not look at the key, and gives up on a pattern of 1,024 bytes.
		if name == "" || strings.ContainsFunc(name, isOdd) ||
			strings.ContainsAny(strings.TrimLeft(names, " \t"), " \t\r\n\x00") || len(names) > 1000 {
			return
		}
		if err := os.WriteFile(file, []byte(names+" "+text(key)+"\r\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		known := must(hostkey.Load(&sshconfig.Host{HostKeys: sshconfig.HostKeys{Alias: name, UserFiles: []string{file}}}))
		found, _ := exec.CommandContext(t.Context(), keygen, "-F", known.Name, "-f", file).Output()
		if err := known.Check(key); (err == nil) != (len(found) > 0) && strings.TrimSpace(names) != "" {
			t.Fatalf("of %q for %q, ssh-keygen finds %q, and we say %v", names, name, found, err)
		}
	})
}

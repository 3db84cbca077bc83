package hostkey_test

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"alicectl/agent/api/fault"
	"alicectl/transport/hostkey"
	"alicectl/transport/sshconfig"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSigner() ssh.Signer {
	return must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed([]byte(rand.Text() + "padded"))))
}

func text(key ssh.PublicKey) string { return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))) }

// load reads a file about box.test, port 2222.
func load(t *testing.T, content string) (*hostkey.Known, *sshconfig.Host) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "known")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	host := &sshconfig.Host{HostName: "box.test", Port: 2222, HostKeys: sshconfig.HostKeys{UserFiles: []string{file, file + "2"}}}
	return must(hostkey.Load(host)), host
}

func TestCheck(t *testing.T) {
	t.Parallel()
	key, authority := newSigner().PublicKey(), newSigner()
	certify := func(kind uint32, principal string, until uint64) ssh.PublicKey {
		certificate := &ssh.Certificate{Key: key, CertType: kind, ValidPrincipals: []string{principal}, ValidBefore: until}
		return must(certificate, certificate.SignCert(rand.Reader, authority))
	}
	certificate := certify(ssh.HostCert, "box.test", ssh.CertTimeInfinity)
	restricted := &ssh.Certificate{
		Key: key, CertType: ssh.HostCert, ValidPrincipals: []string{"box.test"}, ValidBefore: ssh.CertTimeInfinity,
	}
	restricted.CriticalOptions = map[string]string{"source-address": "127.0.0.1"}
	must(restricted, restricted.SignCert(rand.Reader, authority))
	words := strings.NewReplacer("KEY", text(key), "OTHER", text(newSigner().PublicKey()), "AUTHORITY", text(authority.PublicKey()),
		"ECDSA", text(must(ssh.NewPublicKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)).Public()))),
		"HOST", "[box.test]:2222", "HASHED", knownhosts.HashHostname("[box.test]:2222"))
	const unknown, changed = fault.CodeHostKeyUnknown, fault.CodeHostKeyChanged
	for _, c := range []struct {
		file      string
		presented ssh.PublicKey
		want      fault.Code
		place     string
	}{
		{"HOST KEY comment\r\n", key, "", ""},
		{"HASHED KEY", key, "", ""},
		{"a,[BOX.test]:2222 KEY", key, "", ""},
		{"* KEY", key, "", ""},
		{"[b?x.*]:* KEY", key, "", ""},
		{"box.test KEY", key, "", ""},
		{"HOST OTHER\nHOST KEY", key, "", ""},
		{"junk\nHOST ssh-ed25519 !!!\n|1|x KEY\nHOST KEY", key, "", ""},
		{"HOST KEY", certificate, "", ""},
		{"@cert-authority *.test AUTHORITY", certificate, "", ""},
		{"@cert-authority * AUTHORITY\nHOST OTHER", certificate, "", ""},
		{"@cert-authority * OTHER\nHOST KEY", certificate, "", ""},

		{"", key, unknown, ""},
		{"#HOST KEY\n#,* KEY", key, unknown, ""},
		{"[box.test]:22220 KEY", key, unknown, ""},
		{"*,!*box.test* KEY", key, unknown, ""},
		{"box.test OTHER", key, unknown, ""},
		{"@other HOST KEY", key, unknown, ""},
		{"@cert-authority * KEY", key, unknown, ""},
		{"HOST2 AUTHORITY\n@cert-authority elsewhere AUTHORITY", certificate, unknown, ""},
		{"@cert-authority * AUTHORITY", certify(ssh.HostCert, "other.test", ssh.CertTimeInfinity), unknown, ""},
		{"@cert-authority * AUTHORITY", certify(ssh.HostCert, "box.test", 1), unknown, ""},
		{"@cert-authority * AUTHORITY", certify(ssh.UserCert, "box.test", ssh.CertTimeInfinity), unknown, ""},
		{"@cert-authority * AUTHORITY", restricted, unknown, ""},

		{"HOST ECDSA\nHOST OTHER", key, changed, "known:2"},
		{"HOST ECDSA", key, changed, "known:1"},
		{"box.test KEY\nHOST OTHER", key, changed, "known:2"},
		{"HOST AUTHORITY", certificate, changed, "known:1"},
		{"HOST KEY\n@revoked * KEY", key, changed, "known:2"},
		{"@revoked * KEY\n@cert-authority * AUTHORITY", certificate, changed, "known:1"},
		{"HOST KEY\n@cert-authority * AUTHORITY\n@revoked * AUTHORITY", certificate, changed, "known:3"},
	} {
		known, _ := load(t, words.Replace(c.file))
		if err := known.Check(c.presented); fault.CodeOf(err) != c.want || err != nil && !strings.Contains(err.Error(), c.place) {
			t.Errorf("%q with a %s gave %v, want %q at %q", c.file, c.presented.Type(), err, c.want, c.place)
		}
	}
}

func TestPrefer(t *testing.T) {
	t.Parallel()
	const plain, certified, other = ssh.KeyAlgoED25519, ssh.CertAlgoED25519v01, ssh.KeyAlgoECDSA256
	key := text(newSigner().PublicKey())
	for file, want := range map[string][]string{
		"":                         {other, plain, certified},
		"[box.test]:2222 " + key:   {plain, other, certified},
		"box.test " + key:          {plain, other, certified},
		"@cert-authority * " + key: {certified, other, plain},
	} {
		known, _ := load(t, file)
		if got := known.Prefer([]string{certified, other, plain}); !slices.Equal(got, want) {
			t.Errorf("%q gave %q, want %q", file, got, want)
		}
	}
}

func TestRecordKeepsALastLineWithNoNewline(t *testing.T) {
	t.Parallel()
	key := newSigner().PublicKey()
	known, host := load(t, "# mine")
	if got, want := string(must(os.ReadFile(must(known.Record(key))))), "# mine\n[box.test]:2222 "+text(key)+"\n"; got != want {
		t.Errorf("the file has %q, want %q", got, want)
	}
	if err := must(hostkey.Load(host)).Check(key); err != nil {
		t.Error(err)
	}
}

func TestUnreadableFileIsNotTakenForAnEmptyOne(t *testing.T) {
	t.Parallel()
	_, err := hostkey.Load(&sshconfig.Host{HostName: "box", Port: 22, HostKeys: sshconfig.HostKeys{UserFiles: []string{t.TempDir()}}})
	if fault.CodeOf(err) != fault.CodeSSHConfig {
		t.Errorf("got %v", err)
	}
	_, host := load(t, "@cert-authority * "+text(newSigner().PublicKey()))
	host.HostKeys.GlobalFiles = []string{t.TempDir()}
	if err := must(hostkey.Load(host)).Check(newSigner().PublicKey()); fault.CodeOf(err) != fault.CodeSSHConfig {
		t.Errorf("a key that the file might contradict gave %v", err)
	}
}

func TestAFileThatCannotBeReadToItsEndIsRefused(t *testing.T) {
	t.Parallel()
	pipe, huge := filepath.Join(t.TempDir(), "pipe"), filepath.Join(t.TempDir(), "huge")
	if err := errors.Join(syscall.Mkfifo(pipe, 0o600), os.WriteFile(huge, nil, 0o600), os.Truncate(huge, 1<<40)); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]fault.Code{pipe: fault.CodeSSHConfig, huge: fault.CodeSSHConfig, os.DevNull: ""} {
		if _, err := hostkey.Load(
			&sshconfig.Host{HostName: "box.test", HostKeys: sshconfig.HostKeys{UserFiles: []string{file}}}); fault.CodeOf(err) != want {
			t.Errorf("%s: %v", file, err)
		}
	}
}

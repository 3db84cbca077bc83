package sshconfig_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"alicectl/testenv/need"
	"alicectl/transport/sshconfig"
)

// FuzzBothReadersAgree checks that a file which both ssh -G and our own reader
// accept names the same account, machine and keys for both. The keywords are
// fixed, since others would make ssh run a command or look a name up.
func FuzzBothReadersAgree(f *testing.F) {
	keywords := []string{"Host", "User", "HostName", "Port", "IdentityFile", "HostKeyAlias", "StrictHostKeyChecking"}
	for keyword, rest := range []string{
		"\ta \"w*b\" !x", " = 'ada' # note", " %h.Example.test", "=2222\r", ` "/a b/%r\"" `, ` a\ b`, " accept-new",
	} {
		f.Add(uint8(keyword), rest)
	}
	for _, rest := range []string{
		` ""#a`, ` "a\ b"`, " a\u00a0", " 0:0::1", " 127.1", " É", ` ""`, " ==a",
		"\t\ra\r\r", " w.b", " WEB", " a,web", " !", " a\v", " NONE", " %%", " +22",
	} {
		for keyword := range keywords {
			f.Add(uint8(keyword), rest)
		}
	}
	withSSH, file := "PATH="+filepath.Dir(need.Program(f, "ssh")), filepath.Join(f.TempDir(), "config")
	f.Fuzz(func(t *testing.T, keyword uint8, rest string) {
		if rest == "" || !strings.ContainsAny(rest[:1], " \t=") || strings.ContainsAny(rest, "\n~") || strings.Contains(rest, "%d") {
			return // only the reader that ssh would use knows the account's home
		}
		config := keywords[int(keyword)%len(keywords)] + rest +
			"\nPort 7\nHost *\nUser ada\nIdentityFile /key\nUserKnownHostsFile /known\n"
		if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		var hosts []*sshconfig.Host
		for _, path := range []string{"PATH=", withSSH} {
			host, err := sshconfig.Resolver{Environ: []string{path}, ConfigFile: file}.Resolve(t.Context(), sshconfig.Query{Host: "web"})
			if err != nil {
				return
			}
			hosts = append(hosts, host)
		}
		if diff := cmp.Diff(summarise(hosts[1]), summarise(hosts[0])); diff != "" ||
			!strings.EqualFold(hosts[0].HostKeys.Alias, hosts[1].HostKeys.Alias) {
			t.Fatalf("%q (-ssh +ours):\n%s", config, diff)
		}
	})
}

// FuzzDestination checks that no accepted name is an option or holds code for
// a shell, and that a destination which is spelled out again means the same.
func FuzzDestination(f *testing.F) {
	for _, destination := range []string{"ada@box", "ssh://a@b@[::1]:22/", "[-oProxyCommand=x]", "a`b`", "box:22"} {
		f.Add(destination)
	}
	f.Fuzz(func(t *testing.T, destination string) {
		query, err := sshconfig.ParseDestination(destination)
		if err != nil {
			return
		}
		isCode := func(r rune) bool {
			return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune("'\"`;&|<>(){}", r)
		}
		if args := query.Args(""); query.Host == "" || query.Host[0] == '-' ||
			strings.HasPrefix(query.User, "-") || strings.Contains(query.Host, "$") ||
			strings.ContainsFunc(query.User+query.Host, isCode) || !slices.Equal(args[len(args)-2:], []string{"--", query.Host}) {
			t.Fatalf("%q gave %+v", destination, query)
		}
		if query.Port == 0 || query.User == "" || strings.ContainsAny(query.Host, "[]") {
			return
		}
		if again, err := sshconfig.ParseDestination("ssh://" + query.User + "@[" +
			query.Host + "]:" + strconv.Itoa(query.Port)); again != query {
			t.Fatalf("%q gave %+v, and then %+v, %v", destination, query, again, err)
		}
	})
}

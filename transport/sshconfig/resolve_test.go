package sshconfig_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"alicectl/agent/api/fault"
	"alicectl/testenv/need"
	"alicectl/transport/sshconfig"
)

// newHome writes files into a scratch home, replacing $HOME in them.
func newHome(t *testing.T, files map[string]string) string {
	t.Helper()
	home := t.TempDir()
	for name, content := range files {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(content, "$HOME", home)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func resolve(t *testing.T, home, searchPath string) (*sshconfig.Host, error) {
	t.Helper()
	resolver := sshconfig.Resolver{
		Environ:    []string{"HOME=" + home, "PATH=" + searchPath, "SSH_AUTH_SOCK=/usual", "OTHER_AGENT=/other"},
		ConfigFile: filepath.Join(home, ".ssh/config"),
	}
	return resolver.Resolve(t.Context(), sshconfig.Query{Host: "web"})
}

// summary is the part of a Host that both readers must agree on.
type summary struct {
	User, HostName, ProxyCommand, Agent string
	Port                                int
	Jumps                               []sshconfig.Query
	Identities, KnownHosts              []string
	IdentitiesOnly                      bool
	Checking                            sshconfig.Checking
	Timeout                             time.Duration
}

func summarise(host *sshconfig.Host) summary {
	return summary{host.User, host.HostName, host.ProxyCommand, host.Auth.AgentSocket, host.Port, host.Jumps,
		host.Auth.IdentityFiles, host.HostKeys.UserFiles, host.Auth.IdentitiesOnly, host.HostKeys.Checking, host.ConnectTimeout}
}

func TestBothReadersAgree(t *testing.T) {
	t.Parallel()
	const defaults = "\nHost *\nUser ada\nIdentityFile /key\nUserKnownHostsFile /known\n"
	for name, c := range map[string]struct {
		config string
		change func(*summary)
	}{
		"first wins":      {"Host w*\nPort 1\nHost web\nPort 2", func(s *summary) { s.Port = 1 }},
		"negation":        {"Host * !web\nPort 1", func(*summary) {}},
		"tabs and quotes": {"Host\ta\t\"web\"\r\n\tPORT = 3 # note\r", func(s *summary) { s.Port = 3 }},
		"match all":       {"Host no\nPort 1\nMatch all\nPort 2", func(s *summary) { s.Port = 2 }},
		"include":         {"Include \"conf d/*\"", func(s *summary) { s.Port = 7 }},
		"include in host": {"Host no\nInclude \"$HOME/.ssh/conf d/*\"", func(*summary) {}},
		"hash in quotes": {"Host \"a #b\" web\nIdentityFile \"/a #b\"\nIdentityFile /c##", func(s *summary) {
			s.Identities = []string{"/a #b", "/c##", "/key"}
		}},
		"two quoted words": {`UserKnownHostsFile "/a" "/b"`, func(s *summary) { s.KnownHosts = []string{"/a", "/b"} }},
		"host name":        {"HostName %h.Example.TEST", func(s *summary) { s.HostName = "web.example.test" }},
		"identities": {"IdentityFile '/a b'\nIdentityFile /key#2\nIdentityFile /%r@%h:%p%%\nIdentityFile /key\nIdentitiesOnly Yes",
			func(s *summary) {
				s.Identities, s.IdentitiesOnly = []string{"/a b", "/key#2", "/ada@web:22%", "/key"}, true
			}},
		"known hosts":    {`UserKnownHostsFile "/my hosts" /more`, func(s *summary) { s.KnownHosts = []string{"/my hosts", "/more"} }},
		"no known hosts": {"UserKnownHostsFile none", func(s *summary) { s.KnownHosts = nil }},
		"checking off":   {"StrictHostKeyChecking off", func(s *summary) { s.Checking = sshconfig.CheckAcceptNew }},
		"timeout":        {"ConnectTimeout 1m", func(s *summary) { s.Timeout = time.Minute }},
		"no agent":       {"IdentityAgent none", func(s *summary) { s.Agent = "" }},
		"agent variable": {"IdentityAgent $OTHER_AGENT", func(s *summary) { s.Agent = "/other" }},
		"proxy command":  {"ProxyCommand nc '%h' %p\nProxyJump a", func(s *summary) { s.ProxyCommand = "nc 'web' 22" }},
		"no proxy":       {"ProxyCommand none\nProxyJump a", func(*summary) {}},
		"jumps": {"ProxyJump a,bob@b:2,[::1]:3", func(s *summary) {
			s.Jumps = []sshconfig.Query{{Host: "a"}, {User: "bob", Host: "b", Port: 2}, {Host: "::1", Port: 3}}
		}},
	} {
		want := summary{
			User: "ada", HostName: "web", Port: 22, Agent: "/usual", Identities: []string{"/key"},
			KnownHosts: []string{"/known"}, Checking: sshconfig.CheckAsk,
		}
		c.change(&want)
		for _, reader := range []string{"ssh", "file"} {
			t.Run(name+"/"+reader, func(t *testing.T) {
				t.Parallel()
				searchPath := ""
				if reader == "ssh" {
					searchPath = filepath.Dir(need.Program(t, "ssh"))
				}
				host, err := resolve(t, newHome(t, map[string]string{
					".ssh/config": c.config + defaults, ".ssh/conf d/a": "Port 7\n", ".ssh/conf d/dir/b": "",
				}), searchPath)
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(want, summarise(host)); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}

func TestWithoutSSHWhatMightSelectAnotherMachineIsRefused(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		"\nMatch host web exec false\nHostName other":                   "config:2",
		"Host web?\nHostName other":                                     "config:1",
		"\xff\xfeH\x00o\x00s\x00t\x00":                                  "not UTF-8",
		"HostName 127.0.0.010":                                          "only ssh can tell",
		"Port 2222x":                                                    "config:1",
		strings.Repeat("#", 16<<20+1):                                   "limit of 16 MiB",
		"#" + strings.Repeat("x", 16<<10):                               "limit of 16 KiB",
		"# \xe9\nIdentityFile /cl\xe9":                                  "config:2: the value is not UTF-8",
		"# a\r\n\r\nHost a # b\r\n  Port 1\r\n \r\nHost b\nHost web?\n": "config:7",
		"Include config":                                                "too deeply",
	} {
		_, err := resolve(t, newHome(t, map[string]string{".ssh/config": config}), "")
		if fault.CodeOf(err) != fault.CodeSSHConfig || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q gave %v", config, err)
		}
	}
}

func TestWithoutSSHOrAFileTheDefaultsAreInTheHome(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	host, err := sshconfig.Resolver{Environ: []string{"HOME=" + home}}.Resolve(t.Context(),
		sshconfig.Query{User: "ada", Host: "Web", Port: 2})
	if err != nil {
		t.Fatal(err)
	}
	want := summary{
		User: "ada", HostName: "web", Port: 2, Checking: sshconfig.CheckAsk,
		Identities: []string{home + "/.ssh/id_rsa", home + "/.ssh/id_ecdsa", home + "/.ssh/id_ed25519"},
		KnownHosts: []string{home + "/.ssh/known_hosts", home + "/.ssh/known_hosts2"},
	}
	if diff := cmp.Diff(want, summarise(host)); diff != "" {
		t.Error(diff)
	}
}

func TestAliases(t *testing.T) {
	t.Parallel()
	home := newHome(t, map[string]string{
		".ssh/config":     "Host web\t\"db\" *.corp !old box? # no\nMatch exec \"touch $HOME/ran\"\nInclude conf.d/* ~/extra config\nhost=web\n",
		".ssh/conf.d/a":   "Host alpha $(code)\r\n",
		".ssh/conf.d/d/e": "",
		"extra":           "Host zeta\n",
	})
	environ := []string{"HOME=" + home}
	if diff := cmp.Diff([]string{"alpha", "db", "web", "zeta"}, sshconfig.Aliases(environ, "")); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"zeta"}, sshconfig.Aliases(environ, home+"/extra")); diff != "" {
		t.Error(diff)
	}
	if got := sshconfig.Aliases(environ, home+"/absent"); got != nil {
		t.Errorf("a missing file gave %q", got)
	}
	if _, err := os.Stat(home + "/ran"); err == nil {
		t.Error("a Match exec was run")
	}
}

func TestAliasesDoNotWaitOnAPipe(t *testing.T) {
	t.Parallel()
	pipe := filepath.Join(t.TempDir(), "config")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := sshconfig.Aliases(nil, pipe); got != nil {
		t.Error(got)
	}
}

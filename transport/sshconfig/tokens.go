package sshconfig

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"os"
	"strconv"
	"strings"

	"alicectl/probe/nss"
)

// account is the user that ssh would run as.
type account struct{ name, home string }

// currentAccount prefers the password database to HOME, as ssh does.
func currentAccount(environ Environ) account {
	system := nss.System{Environ: environ.With()}
	if current, err := system.CurrentUser(); err == nil {
		return account{current.Username, current.HomeDir}
	}
	return account{environ.Get("USER"), environ.Get("HOME")}
}

// expander replaces the tokens that ssh -G leaves in place.
type expander struct {
	environ Environ
	home    string
	tokens  *strings.Replacer
}

func newExpander(s settings, query Query, local account, environ Environ) expander {
	localHost, _ := os.Hostname() // without one, its tokens are empty
	shortHost, _, _ := strings.Cut(localHost, ".")
	host, port, remoteUser := s.text("hostname"), strconv.Itoa(s.number("port", 22)), s.text("user")
	connection := sha1.Sum([]byte(localHost + host + port + remoteUser))
	return expander{environ: environ, home: local.home, tokens: strings.NewReplacer(
		"%%", "%",
		"%C", hex.EncodeToString(connection[:]),
		"%d", local.home,
		"%h", host,
		"%i", strconv.Itoa(os.Getuid()),
		"%j", s.text("proxyjump"),
		"%k", cmp.Or(s.text("hostkeyalias"), query.Host),
		"%L", shortHost,
		"%l", localHost,
		"%n", query.Host,
		"%p", port,
		"%r", remoteUser,
		"%u", local.name,
	)}
}

func (e expander) text(text string) string { return e.tokens.Replace(text) }

// path also expands a leading ~ and each ${NAME}.
func (e expander) path(path string) string {
	var expanded strings.Builder
	if strings.HasPrefix(path, "~") {
		name, rest, _ := strings.Cut(path[1:], "/")
		expanded.WriteString(e.homeOf(name))
		path = "/" + rest
	}
	for {
		before, rest, _ := strings.Cut(path, "${")
		name, after, found := strings.Cut(rest, "}")
		if !found {
			return expanded.String() + e.text(path)
		}
		expanded.WriteString(e.text(before) + e.environ.Get(name))
		path = after
	}
}

func (e expander) homeOf(name string) string {
	if name == "" {
		return e.home
	}
	system := nss.System{Environ: e.environ.With()}
	if other, err := system.User(name); err == nil {
		return other.HomeDir
	}
	return "~" + name
}

func (e expander) paths(paths []string) []string {
	var expanded []string
	for _, path := range paths {
		if !strings.EqualFold(path, "none") {
			expanded = append(expanded, e.path(path))
		}
	}
	return expanded
}

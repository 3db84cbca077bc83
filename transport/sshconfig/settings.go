package sshconfig

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settings holds every value of each lower-case keyword, in order.
type settings map[string][]string

// text is the first value, or "" for one that is absent or "none".
func (s settings) text(key string) string {
	if values := s[key]; len(values) > 0 && !strings.EqualFold(values[0], "none") {
		return values[0]
	}
	return ""
}

func (s settings) flag(key string, unset bool) bool {
	switch strings.ToLower(s.text(key)) {
	case "":
		return unset
	case "no", "false":
		return false
	default:
		return true
	}
}

func (s settings) number(key string, unset int) int {
	if number, err := strconv.Atoi(s.text(key)); err == nil {
		return number
	}
	return unset
}

func (s settings) duration(key string) time.Duration {
	if duration, err := time.ParseDuration(s.text(key)); err == nil {
		return duration
	}
	return time.Duration(s.number(key, 0)) * time.Second
}

// list is empty for a list that only amends OpenSSH's own, as +name does.
func (s settings) list(key string) []string {
	text := s.text(key)
	if text == "" || strings.ContainsAny(text[:1], "+-^") {
		return nil
	}
	return strings.Split(text, ",")
}

// paths splits a list that ssh joins with spaces and no quotes. After an
// absolute path, a word that cannot begin one is taken to continue it.
func (s settings) paths(key string) []string {
	var paths []string
	for word := range strings.FieldsSeq(s.text(key)) {
		if last := len(paths) - 1; last >= 0 && isRooted(paths[last]) && !isRooted(word) {
			paths[last] += " " + word
		} else {
			paths = append(paths, word)
		}
	}
	return paths
}

func isRooted(path string) bool {
	return strings.HasPrefix(path, "/") || strings.HasPrefix(path, "~") || strings.HasPrefix(path, "%d")
}

// isGuessed reports whether paths may have wrongly joined two names: the path has a space, and does not exist.
func isGuessed(path string) bool {
	if !strings.Contains(filepath.Base(path), " ") {
		path = filepath.Dir(path)
	}
	if !strings.Contains(path, " ") {
		return false
	}
	_, err := os.Stat(path)
	return err != nil
}

func (s settings) host(query Query, tokens expander) (*Host, error) {
	host := &Host{
		Query:              query,
		User:               s.text("user"),
		HostName:           s.text("hostname"),
		Port:               s.number("port", 22),
		ProxyCommand:       tokens.text(s.text("proxycommand")),
		Network:            s.network(),
		BindAddress:        s.text("bindaddress"),
		ConnectTimeout:     s.duration("connecttimeout"),
		ConnectionAttempts: s.number("connectionattempts", 1),
		AliveTimeout:       s.duration("serveraliveinterval") * time.Duration(s.number("serveralivecountmax", 3)+1),
		ControlPath:        s.text("controlpath"),
		Env:                append(tokens.environ.matching(s["sendenv"]), s["setenv"]...),
		Auth:               s.auth(tokens),
		HostKeys:           s.hostKeys(tokens),
		Ciphers:            s.list("ciphers"),
		KeyExchanges:       s.list("kexalgorithms"),
		MACs:               s.list("macs"),
		OnlyOpenSSH:        s.onlyOpenSSH(),
		SessionResets:      s.sessionResets(),
	}
	// Reading the wrong file would make a changed key look like a new one.
	if slices.ContainsFunc(host.HostKeys.UserFiles, isGuessed) {
		host.OnlyOpenSSH = "UserKnownHostsFile"
	} else if slices.ContainsFunc(host.HostKeys.GlobalFiles, isGuessed) {
		host.OnlyOpenSSH = "GlobalKnownHostsFile"
	}
	for jump := range strings.FieldsFuncSeq(tokens.text(s.text("proxyjump")), func(r rune) bool { return r == ',' }) {
		hop, err := parseJump(jump)
		if err != nil {
			return nil, err
		}
		host.Jumps = append(host.Jumps, hop)
	}
	return host, nil
}

func (s settings) network() string {
	switch s.text("addressfamily") {
	case "inet":
		return "tcp4"
	case "inet6":
		return "tcp6"
	default:
		return "tcp"
	}
}

func (s settings) auth(tokens expander) Auth {
	enabled := map[string]bool{
		"gssapi-with-mic":      s.flag("gssapiauthentication", false),
		"hostbased":            s.flag("hostbasedauthentication", false),
		"publickey":            s.flag("pubkeyauthentication", true),
		"keyboard-interactive": s.flag("kbdinteractiveauthentication", true),
		"password":             s.flag("passwordauthentication", true),
	}
	auth := Auth{
		IdentityFiles:    tokens.paths(s["identityfile"]),
		CertificateFiles: tokens.paths(s["certificatefile"]),
		IdentitiesOnly:   s.flag("identitiesonly", false),
		AgentSocket:      s.agentSocket(tokens),
		KeyAlgorithms:    append(s.list("pubkeyacceptedalgorithms"), s.list("pubkeyacceptedkeytypes")...),
		PKCS11Provider:   s.text("pkcs11provider"),
		BatchMode:        s.flag("batchmode", false),
		PasswordPrompts:  s.number("numberofpasswordprompts", 3),
	}
	preferred := cmp.Or(s.text("preferredauthentications"), "gssapi-with-mic,hostbased,publickey,keyboard-interactive,password")
	for method := range strings.SplitSeq(preferred, ",") {
		if enabled[method] {
			auth.Methods = append(auth.Methods, method)
		}
	}
	return auth
}

func (s settings) agentSocket(tokens expander) string {
	socket := s.text("identityagent")
	switch {
	case len(s["identityagent"]) == 0 || socket == "SSH_AUTH_SOCK":
		return tokens.environ.Get("SSH_AUTH_SOCK")
	case strings.HasPrefix(socket, "$") && !strings.HasPrefix(socket, "${"):
		return tokens.environ.Get(socket[1:])
	default:
		return tokens.path(socket)
	}
}

func (s settings) hostKeys(tokens expander) HostKeys {
	keys := HostKeys{
		Alias:         s.text("hostkeyalias"),
		UserFiles:     tokens.paths(s.paths("userknownhostsfile")),
		GlobalFiles:   tokens.paths(s.paths("globalknownhostsfile")),
		Checking:      CheckAsk,
		Hash:          s.flag("hashknownhosts", false),
		TrustLoopback: s.flag("nohostauthenticationforlocalhost", false),
		Algorithms:    s.list("hostkeyalgorithms"),
		CAAlgorithms:  s.list("casignaturealgorithms"),
		MinRSABits:    s.number("requiredrsasize", 1024),
	}
	switch strings.ToLower(s.text("stricthostkeychecking")) {
	case "yes", "true":
		keys.Checking = CheckStrict
	case "no", "false", "off", "accept-new":
		keys.Checking = CheckAcceptNew
	}
	return keys
}

func (s settings) onlyOpenSSH() string {
	for _, keyword := range []string{
		"KnownHostsCommand", "RevokedHostKeys", "VerifyHostKeyDNS", "CheckHostIP",
		"ProxyUseFdpass", "BindInterface", "GSSAPIKeyExchange",
	} {
		if s.flag(strings.ToLower(keyword), false) {
			return keyword
		}
	}
	return ""
}

func (s settings) sessionResets() []string {
	if len(s["sessiontype"]) == 0 {
		return nil
	}
	return []string{"SessionType=default", "StdinNull=no", "ForkAfterAuthentication=no"}
}

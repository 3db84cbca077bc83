package sshconfig

import (
	"cmp"
	"net"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"alicectl/agent/api/fault"
)

// Query is a destination as ssh's command line gives it. What is set here wins over the configuration.
type Query struct {
	User, Host   string
	Port         int
	IdentityFile string
}

// ParseDestination reads [user@]host or ssh://[user@]host[:port].
func ParseDestination(destination string) (Query, error) {
	rest, isURI := strings.CutPrefix(destination, "ssh://")
	return parse(destination, strings.TrimSuffix(rest, "/"), isURI)
}

// parseJump reads one hop of ProxyJump, which may have a port in either form.
func parseJump(hop string) (Query, error) {
	return parse(hop, strings.TrimPrefix(hop, "ssh://"), true)
}

func parse(original, text string, mayHavePort bool) (Query, error) {
	query := Query{Host: text}
	if at := strings.LastIndex(text, "@"); at >= 0 {
		query.User, query.Host = text[:at], text[at+1:]
	}
	valid := !strings.HasPrefix(text, "@")
	if host, port, err := net.SplitHostPort(query.Host); mayHavePort && err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		query.Host, query.Port, valid = host, int(number), valid && err == nil && number > 0
	}
	query.Host = strings.TrimSuffix(strings.TrimPrefix(query.Host, "["), "]")
	if !valid || query.Host == "" || !isInert(query.Host, `$\,`) || !isInert(query.User, "") {
		return Query{}, fault.Errorf(fault.CodeSSHConfig, "%q is not an SSH destination", original).
			WithHint("give a host or an alias as ssh takes it, such as ada@box or ssh://ada@box:2222")
	}
	return query, nil
}

// isInert reports whether a name can be neither an option nor code. Names
// reach the shell through the tokens of ProxyCommand and Match exec.
func isInert(name, alsoForbidden string) bool {
	return utf8.ValidString(name) && !strings.HasPrefix(name, "-") &&
		!strings.ContainsAny(name, "'`\";&<>|(){}"+alsoForbidden) &&
		!strings.ContainsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
}

// Args are the arguments of ssh that name the destination. Only a command may follow them.
func (q Query) Args(configFile string) []string {
	var args []string
	if configFile != "" {
		args = append(args, "-F", configFile)
	}
	if q.User != "" {
		args = append(args, "-l", q.User)
	}
	if q.Port != 0 {
		args = append(args, "-p", strconv.Itoa(q.Port))
	}
	if q.IdentityFile != "" {
		args = append(args, "-i", q.IdentityFile)
	}
	return append(args, "--", q.Host)
}

// With returns q with the port and identity file that are given apart from the destination.
func (q Query) With(port int, identityFile string) Query {
	q.Port, q.IdentityFile = cmp.Or(port, q.Port), identityFile
	return q
}

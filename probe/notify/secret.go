package notify

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"alicectl/agent/api"
)

const (
	maxQuote = 300
	// shortestSecret is the length below which a word of a URL is too common to hide. The whole path is hidden in any case.
	shortestSecret = 4
)

// quote makes one short line of what a service or the network said, without any part of the URL. Even a host's name may be the secret.
func (d Destination) quote(text string) string {
	secrets := slices.Concat(secretsOf(d.address), secretsOf(d.Proxy))
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, "…")
	}
	text = strings.NewReplacer(pairs...).Replace(text)
	return cut(api.Printable(strings.Join(strings.Fields(text), " ")), maxQuote)
}

// secretsOf lists a URL's parts, and the words in them, since an answer may quote one in any encoding.
func secretsOf(address *url.URL) []string {
	if address == nil {
		return nil
	}
	password, _ := address.User.Password()
	parts := []string{address.Path, address.EscapedPath(), address.User.Username(), password}
	for pair := range strings.SplitSeq(address.RawQuery, "&") {
		value := pair[strings.IndexByte(pair, '=')+1:]
		decoded, _ := url.QueryUnescape(value) // the raw value is listed too
		parts = append(parts, value, decoded)
	}
	words := regexp.MustCompile(`[\w-]+`).FindAllString(strings.Join(parts, " "), -1)
	// These are in every URL of their service, and in its explanations too.
	common := []string{"services", "webhooks", "message", "messages", "spaces", "workflows", "triggers", "manual", "ping", "push", "true"}
	secrets := slices.DeleteFunc(append(parts, words...), func(text string) bool {
		return len(text) < shortestSecret || slices.Contains(common, text)
	})
	if len(address.Path) > 1 {
		secrets = append(secrets, address.Path)
	}
	if address.Hostname() != "" {
		secrets = append(secrets, address.Hostname())
	}
	return secrets
}

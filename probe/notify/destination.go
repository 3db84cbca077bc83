// Package notify posts messages to chat and push services, and pings heartbeat URLs. The agent's alerts and the
// origin's watch both use it. It reports success only if the service's answer says so, no text that it is given
// can become a mention or markup, and none of its errors holds any part of a URL.
package notify

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// MaxURL bounds a URL, in bytes.
const MaxURL = 8 << 10

// Destination is a URL, and the format that it expects.
type Destination struct {
	Format api.AlertFormat
	// Proxy, if set, is used in place of any that the environment names.
	Proxy *url.URL

	address *url.URL
}

// Parse checks a URL. With no format it goes by the URL, and takes one that it does not know for FormatJSON.
func Parse(rawURL string, format api.AlertFormat) (Destination, error) {
	address, err := url.Parse(rawURL)
	switch {
	case len(rawURL) > MaxURL:
		return Destination{}, fault.Errorf(fault.CodeUsage, "the webhook's URL is over the limit of %d KiB", MaxURL>>10)
	case strings.ContainsFunc(rawURL, unicode.IsSpace):
		return Destination{}, fault.Errorf(fault.CodeUsage, "the webhook's URL has a space or a line break in it")
	case err != nil || address.Hostname() == "" || (address.Scheme != "http" && address.Scheme != "https"):
		return Destination{}, fault.Errorf(fault.CodeUsage, "the webhook's address is not an http or https URL")
	case format != "" && !slices.Contains(api.AlertFormats(), format):
		return Destination{}, fault.Errorf(fault.CodeUsage, "there is no format %.40q", format)
	}
	switch certain := formatOfHost(address); {
	case certain != "" && format != "" && format != certain:
		return Destination{}, fault.Errorf(fault.CodeUsage, "the URL takes the format %s, and would not understand %s", certain, format).
			WithHint("leave --format out")
	case certain != "":
		format = certain
	case format == "":
		format = guessFormat(address)
	}
	destination := Destination{Format: format, address: address}
	return destination, destination.check()
}

func inDomain(address *url.URL, domains ...string) bool {
	host := "." + strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	return slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix(host, "."+domain) })
}

func pathMatches(address *url.URL, pattern string) bool {
	return regexp.MustCompile(pattern).MatchString(address.Path)
}

// formatOfHost is the only format that a well-known host takes, or "".
func formatOfHost(address *url.URL) api.AlertFormat {
	switch {
	case inDomain(address, "slack.com", "slack-gov.com") && !pathMatches(address, `^/(triggers|workflows)/`): // a workflow takes any JSON
		return api.FormatSlack
	case inDomain(address, "discord.com", "discordapp.com"):
		return api.FormatDiscord
	case inDomain(address, "api.telegram.org"):
		return api.FormatTelegram
	case inDomain(address, "chat.googleapis.com"):
		return api.FormatGoogleChat
	case inDomain(address, "webhook.office.com"):
		return api.FormatTeams
	case inDomain(address, "hc-ping.com", "hchk.io"):
		return api.FormatHeartbeat
	default:
		return ""
	}
}

// guessFormat knows the services that people host themselves, or reach through a proxy, by the shape of their URLs.
func guessFormat(address *url.URL) api.AlertFormat {
	switch {
	case isHealthchecks(address), isUptimeKuma(address):
		return api.FormatHeartbeat
	case inDomain(address, "ntfy.sh"), strings.HasPrefix(strings.ToLower(address.Hostname()), "ntfy."):
		return api.FormatNtfy
	case pathMatches(address, `^/services/T[A-Z0-9]+/B[A-Z0-9]+/\w+$`):
		return api.FormatSlack
	case pathMatches(address, `^/api/(v\d+/)?webhooks/\d{17,20}/[\w-]+`):
		return api.FormatDiscord
	case pathMatches(address, `^/bot\d+:[\w-]+(/|$)`):
		return api.FormatTelegram
	case pathMatches(address, `/message$`) && address.Query().Has("token"):
		return api.FormatGotify
	case pathMatches(address, `^/v1/spaces/[^/]+/messages$`):
		return api.FormatGoogleChat
	case pathMatches(address, `/workflows/\w+/triggers/manual/paths/invoke$`):
		return api.FormatTeams
	default:
		return api.FormatJSON
	}
}

func isHealthchecks(address *url.URL) bool {
	const uuid, keyAndSlug = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, `[\w-]{22}/[a-z0-9_-]+`
	return inDomain(address, "hc-ping.com", "hchk.io") || pathMatches(address, `/ping/(`+uuid+`|`+keyAndSlug+`)(/\w*)?$`)
}

func isUptimeKuma(address *url.URL) bool { return pathMatches(address, `/api/push/\w+/?$`) }

// check refuses a URL that its service would answer, although nobody would be told.
func (d Destination) check() error {
	wrong := func(problem, hint string) error {
		return fault.Errorf(fault.CodeUsage, "%s", problem).WithHint("%s", hint)
	}
	query := d.address.Query()
	switch d.Format {
	case api.FormatTelegram:
		if !pathMatches(d.address, `(?i)/bot[^/]+/sendMessage$`) || query.Get("chat_id") == "" {
			return wrong("a Telegram URL must name the method and the chat", "write it as https://api.telegram.org/botTOKEN/sendMessage?chat_id=CHAT")
		}
	case api.FormatNtfy:
		if !pathMatches(d.address, `/[\w-]{1,64}$`) {
			return wrong("an ntfy URL must end in a topic of up to 64 letters, digits, _ and -", "write it as https://ntfy.sh/TOPIC")
		}
	case api.FormatHeartbeat:
		if isHealthchecks(d.address) && pathMatches(d.address, `/(start|fail|log|[1-9]\d{0,2})/?$`) {
			return wrong("the URL ends in a signal other than success, such as /start or /fail", "give the check's plain ping URL")
		}
		if isUptimeKuma(d.address) && query.Get("status") != "" && query.Get("status") != "up" {
			return wrong("the URL reports a status other than up", "give the push URL as Uptime Kuma shows it")
		}
	}
	return nil
}

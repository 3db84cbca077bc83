package notify

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf16"

	"alicectl/agent/api"
)

// request is a message in one service's own form.
type request struct {
	method      string
	address     url.URL
	contentType string
	body        []byte
}

func (d Destination) request(m Message) request {
	address := *d.address
	switch d.Format {
	case api.FormatSlack:
		return slackRequest(address, m)
	case api.FormatDiscord:
		return discordRequest(address, m)
	case api.FormatTelegram:
		return telegramRequest(address, m)
	case api.FormatNtfy:
		return ntfyRequest(address, m)
	case api.FormatGotify:
		return gotifyRequest(address, m)
	case api.FormatGoogleChat:
		return googleChatRequest(address, m)
	case api.FormatTeams:
		return teamsRequest(address, m)
	case api.FormatHeartbeat:
		return request{method: http.MethodGet, address: address}
	default:
		return request{http.MethodPost, address, "application/json", m.JSON}
	}
}

func postJSON[Body any](address url.URL, body Body) request {
	encoded, _ := json.Marshal(body) // strings and numbers always encode
	return request{http.MethodPost, address, "application/json", encoded}
}

// codeBlock turns formatting off in a service that has no switch for that.
func codeBlock(text string) string { return "```\n" + text + "\n```" }

func slackRequest(address url.URL, m Message) request {
	return postJSON(address, struct {
		Text        string `json:"text"`
		Markdown    bool   `json:"mrkdwn"`
		UnfurlLinks bool   `json:"unfurl_links"`
		UnfurlMedia bool   `json:"unfurl_media"`
	}{Text: strings.ReplaceAll(m.Text(), "&", "&amp;")})
}

func discordRequest(address url.URL, m Message) request {
	const suppressEmbeds = 1 << 2
	address.Path = strings.TrimSuffix(address.Path, "/slack") // that endpoint cannot turn mentions off
	query := address.Query()
	query.Set("wait", "true") // otherwise a message that is not saved gives no error
	address.RawQuery = query.Encode()
	type mentions struct {
		Parse []string `json:"parse"`
	}
	return postJSON(address, struct {
		Content  string   `json:"content"`
		Mentions mentions `json:"allowed_mentions"`
		Flags    int      `json:"flags"`
	}{codeBlock(m.Text()), mentions{Parse: []string{}}, suppressEmbeds})
}

// telegramRequest makes the whole text one pre entity, in which Telegram looks for no mention, command or link.
func telegramRequest(address url.URL, m Message) request {
	query := address.Query()
	chat := query.Get("chat_id")
	deleteAll(query, "chat_id", "text", "parse_mode", "entities")
	address.RawQuery = query.Encode()
	type entity struct {
		Type   string `json:"type"`
		Offset int    `json:"offset"`
		Length int    `json:"length"`
	}
	type preview struct {
		Disabled bool `json:"is_disabled"`
	}
	text := m.Text()
	return postJSON(address, struct {
		Chat     string   `json:"chat_id"`
		Text     string   `json:"text"`
		Entities []entity `json:"entities"`
		Preview  preview  `json:"link_preview_options"`
	}{chat, text, []entity{{Type: "pre", Length: len(utf16.Encode([]rune(text)))}}, preview{Disabled: true}})
}

// ntfyRequest gives the title in the query, so that no text is ever in a header. A priority in the URL is kept.
func ntfyRequest(address url.URL, m Message) request {
	title, body := m.parts()
	query := address.Query()
	deleteAll(query, "x-title", "t", "x-message", "message", "m", "x-markdown", "markdown", "md", "x-template", "template", "tpl")
	query.Set("title", title)
	if m.Urgent && cmp.Or(query.Get("x-priority"), query.Get("priority"), query.Get("prio"), query.Get("p")) == "" {
		query.Set("priority", "high")
	}
	address.RawQuery = query.Encode()
	return request{http.MethodPost, address, "text/plain; charset=utf-8", []byte(cmp.Or(body, title))}
}

func deleteAll(query url.Values, names ...string) {
	for _, name := range names {
		query.Del(name)
	}
}

func gotifyRequest(address url.URL, m Message) request {
	const normal, high = 5, 8
	priority := normal
	if m.Urgent {
		priority = high
	}
	type display struct {
		ContentType string `json:"contentType"`
	}
	type extras struct {
		Display display `json:"client::display"`
	}
	title, body := m.parts()
	return postJSON(address, struct {
		Title    string `json:"title"`
		Message  string `json:"message"`
		Priority int    `json:"priority"`
		Extras   extras `json:"extras"`
	}{title, cmp.Or(body, title), priority, extras{display{"text/plain"}}})
}

func googleChatRequest(address url.URL, m Message) request {
	return postJSON(address, struct {
		Text string `json:"text"`
	}{codeBlock(m.Text())})
}

// teamsRequest is an Adaptive Card, since a workflow accepts any other body and then drops it. A TextRun has no Markdown.
func teamsRequest(address url.URL, m Message) request {
	type run struct {
		Type   string `json:"type"`
		Text   string `json:"text"`
		Weight string `json:"weight,omitempty"`
	}
	type block struct {
		Type    string `json:"type"`
		Inlines []run  `json:"inlines"`
	}
	type card struct {
		Type    string  `json:"type"`
		Version string  `json:"version"`
		Body    []block `json:"body"`
	}
	type attachment struct {
		ContentType string `json:"contentType"`
		Content     card   `json:"content"`
	}
	var blocks []block
	for line := range strings.SplitSeq(m.Text(), "\n") {
		blocks = append(blocks, block{"RichTextBlock", []run{{Type: "TextRun", Text: line}}})
	}
	blocks[0].Inlines[0].Weight = "Bolder"
	return postJSON(address, struct {
		Type        string       `json:"type"`
		Attachments []attachment `json:"attachments"`
	}{"message", []attachment{{"application/vnd.microsoft.card.adaptive", card{"AdaptiveCard", "1.2", blocks}}}})
}

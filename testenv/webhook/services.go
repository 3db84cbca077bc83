package webhook

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// service is how one service behaves.
type service struct {
	uri          string
	take         func(*exchange)
	unknownToken func(*exchange)
	throttle     func(x *exchange, seconds int)
	// namesTime says that throttle tells the client how long to wait.
	namesTime bool
}

// exchange is one request being served.
type exchange struct {
	w    http.ResponseWriter
	r    *http.Request
	body []byte
	// shown is what a reader gets to see, and misuses are the mentions and the markup in it.
	shown   string
	misuses []string
}

func (x *exchange) answer(status int, body string) {
	x.w.WriteHeader(status)
	fmt.Fprint(x.w, body)
}

// field is absent unless the request is a POST of JSON.
func (x *exchange) field(path string) gjson.Result {
	if x.r.Method != http.MethodPost || x.r.Header.Get("Content-Type") != "application/json" || !gjson.ValidBytes(x.body) {
		return gjson.Result{}
	}
	return gjson.GetBytes(x.body, path)
}

func (x *exchange) forbid(text, pattern, what string) {
	if found := regexp.MustCompile(pattern).FindString(text); found != "" {
		x.misuses = append(x.misuses, fmt.Sprintf("%q would be %s", found, what))
	}
}

// showMarkdown shows text of which only the code blocks are safe from Markdown.
func (x *exchange) showMarkdown(text string) {
	for i, part := range strings.Split(text, "```") {
		if i%2 == 0 {
			x.forbid(part, "[*_~`]|\\]\\(|(?m)^[#>-]", "markup")
		}
		x.shown += strings.Trim(part, "\n")
	}
}

func answering(status int, body string) func(*exchange) {
	return func(x *exchange) { x.answer(status, body) }
}

func throttling(status int, body string) func(*exchange, int) {
	return func(x *exchange, _ int) { x.answer(status, body) }
}

func retryAfterHeader(x *exchange, seconds int) {
	x.w.Header().Set("Retry-After", strconv.Itoa(seconds))
	x.answer(http.StatusTooManyRequests, "rate_limited")
}

func serviceOf(name Service) service {
	return map[Service]service{
		Slack: {"/services/T000/B000/" + Secret, slack, answering(403, "invalid_token"), retryAfterHeader, true},
		Discord: {
			"/api/webhooks/123456789012345678/" + Secret, discord, answering(401, `{"message":"Invalid Webhook Token","code":50027}`),
			func(x *exchange, seconds int) {
				x.answer(429, fmt.Sprintf(`{"message":"You are being rate limited.","retry_after":%d.0,"global":false}`, seconds))
			}, true,
		},
		Telegram: {
			"/bot123456:" + Secret + "/sendMessage?chat_id=-100", telegram, answering(401, `{"ok":false,"error_code":401,"description":"Unauthorized"}`),
			func(x *exchange, seconds int) {
				x.answer(429, fmt.Sprintf(`{"ok":false,"error_code":429,"description":"Too Many Requests","parameters":{"retry_after":%d}}`, seconds))
			}, true,
		},
		Ntfy: {
			"/" + Secret, ntfy, answering(403, `{"code":40301,"http":403,"error":"forbidden"}`),
			throttling(429, `{"code":42901,"http":429,"error":"limit reached: too many requests"}`), false,
		},
		Gotify: {
			"/message?token=" + Secret, gotify,
			answering(401, `{"error":"Unauthorized","errorCode":401,"errorDescription":"you need to provide a valid access token"}`),
			retryAfterHeader, true, // as a proxy in front of it would
		},
		GoogleChat: {
			"/v1/spaces/AAAA/messages?key=k&token=" + Secret, googleChat,
			answering(403, `{"error":{"code":403,"message":"Permission denied","status":"PERMISSION_DENIED"}}`),
			throttling(429, `{"error":{"code":429,"message":"Resource has been exhausted","status":"RESOURCE_EXHAUSTED"}}`), false,
		},
		Teams: {
			"/workflows/0a1b/triggers/manual/paths/invoke?api-version=1&sig=" + Secret, teams,
			answering(401, `{"error":{"code":"AuthorizationFailed","message":"The authentication credentials are not valid."}}`),
			throttling(200, "Microsoft Teams endpoint returned HTTP error 429 with ContextId tcid=0"), false,
		},
		JSON: {
			"/hook/" + Secret, anyJSON,
			func(x *exchange) { x.answer(404, "Cannot POST "+x.r.URL.RequestURI()) }, retryAfterHeader, true,
		},
		Healthchecks: {"/ping/" + Secret + Secret + "/box", healthchecks, answering(200, "OK (not found)"), throttling(200, "OK (rate limited)"), false},
		UptimeKuma: {
			"/api/push/" + Secret + "?status=up&msg=OK&ping=", uptimeKuma,
			answering(404, `{"ok":false,"msg":"Monitor not found or not active."}`), retryAfterHeader, true,
		},
	}[name]
}

func slack(x *exchange) {
	text := x.field("text").String()
	if text == "" {
		x.answer(400, "no_text")
		return
	}
	x.forbid(text, `<[^>]*>`, "a mention or a link")
	x.forbid(regexp.MustCompile(`&(amp|lt|gt);`).ReplaceAllString(text, ""), `[&<>]`, "an unescaped control character")
	x.forbid(text, `(^|\W)@\w+`, "a mention in a service that imitates Slack")
	if markdown := x.field("mrkdwn"); !markdown.Exists() || markdown.Bool() {
		x.forbid(text, "[*_~`]", "markup")
	}
	x.shown = html.UnescapeString(text)
	x.answer(200, "ok")
}

func discord(x *exchange) {
	content := x.field("content").String()
	switch {
	case content == "":
		x.answer(400, `{"message":"Cannot send an empty message","code":50006}`)
		return
	case utf8.RuneCountInString(content) > 2000:
		x.answer(400, `{"message":"Invalid Form Body","code":50035}`)
		return
	case x.field("allowed_mentions.parse").Raw != "[]":
		x.forbid(content, `@everyone|@here|<@[!&]?\d+>`, "a mention")
	}
	x.showMarkdown(content)
	if x.r.URL.Query().Get("wait") != "true" {
		x.misuses = append(x.misuses, "without wait=true, a message that is not saved gives no error")
	}
	x.answer(200, `{"id":"1","type":0}`)
}

func telegram(x *exchange) {
	text := x.field("text").String()
	length := len(utf16.Encode([]rune(text)))
	refuse := func(why string) { x.answer(400, `{"ok":false,"error_code":400,"description":"Bad Request: `+why+`"}`) }
	switch {
	case x.field("chat_id").String()+x.r.URL.Query().Get("chat_id") != "-100":
		refuse("chat not found")
	case length == 0:
		refuse("message text is empty")
	case length > 4096:
		refuse("message is too long")
	case int(x.field("entities.0.length").Int()) > length:
		refuse("entity ends after the end of the text")
	default:
		if x.field("parse_mode").Exists() || x.r.URL.Query().Has("parse_mode") {
			x.forbid(text, "[*_`<\\[]", "markup")
		}
		if x.field("entities.0.type").String() != "pre" || int(x.field("entities.0.length").Int()) != length {
			x.forbid(text, `(^|\W)[@/#]\w+`, "a mention, a command or a hashtag")
		}
		x.shown = text
		x.answer(200, `{"ok":true,"result":{"message_id":1}}`)
	}
}

func ntfy(x *exchange) {
	if len(x.body) > 4096 || !utf8.Valid(x.body) {
		x.answer(400, `{"code":40014,"http":400,"error":"invalid request: attachments not allowed"}`)
		return
	}
	query := x.r.URL.Query()
	if query.Has("markdown") || x.r.Header.Get("Content-Type") == "text/markdown" {
		x.forbid(string(x.body), "[*_`]", "markup")
	}
	if !slices.Contains([]string{"", "1", "2", "3", "4", "5", "min", "low", "default", "high", "max", "urgent"}, query.Get("priority")) {
		x.answer(400, `{"code":40007,"http":400,"error":"invalid priority parameter"}`)
		return
	}
	x.shown = strings.TrimSpace(query.Get("title") + "\n" + string(x.body))
	x.answer(200, `{"id":"hwQ2YpKdmg","event":"message","topic":"`+Secret+`"}`)
}

func gotify(x *exchange) {
	message := x.field("message").String()
	if message == "" {
		x.answer(400, `{"error":"Bad Request","errorCode":400,"errorDescription":"Field 'message' is required"}`)
		return
	}
	if x.field("extras.client::display.contentType").String() == "text/markdown" {
		x.forbid(message, "[*_`]", "markup")
	}
	x.shown = x.field("title").String() + "\n" + message
	x.answer(200, `{"id":1,"appid":1}`)
}

func googleChat(x *exchange) {
	text := x.field("text").String()
	if text == "" || len(x.body) > 32000 || x.field("@keys").Raw != `["text"]` {
		x.answer(400, `{"error":{"code":400,"message":"Invalid JSON payload received.","status":"INVALID_ARGUMENT"}}`)
		return
	}
	x.forbid(text, `<(users/|https?:)[^>]*>`, "a mention or a link")
	x.showMarkdown(text)
	x.answer(200, `{"name":"spaces/AAAA/messages/1"}`)
}

// teams accepts anything, and shows only an Adaptive Card.
func teams(x *exchange) {
	x.answer(http.StatusAccepted, "")
	card := x.field("attachments.0.content")
	isCard := x.field("attachments.0.contentType").String() == "application/vnd.microsoft.card.adaptive" && card.Get("type").String() == "AdaptiveCard"
	if x.field("type").String() != "message" || !isCard || len(x.body) > 28<<10 {
		return
	}
	var lines []string
	for _, block := range card.Get("body").Array() {
		x.forbid(block.Get("text").String(), `[*_]|\]\(|<at>`, "markup")
		lines = append(lines, block.Get("text").String()+block.Get("inlines.0.text").String())
	}
	x.shown = strings.Join(lines, "\n")
}

// anyJSON stands for a program that passes the text on to a chat.
func anyJSON(x *exchange) {
	text := x.field("text").String()
	if text == "" || x.r.Header.Get("Idempotency-Key") != x.field("id").String() {
		x.answer(400, "no text, or no key")
		return
	}
	x.forbid(text, `<[^>]*>|(^|\W)@\w+|\]\(`, "a mention or a link")
	x.shown = text
	x.answer(http.StatusNoContent, "")
}

// healthchecks takes any request for a success, whatever its body says.
func healthchecks(x *exchange) {
	if strings.Count(x.r.URL.Path, Secret) != 2 {
		x.answer(200, "OK (not found)")
		return
	}
	x.shown = "ping"
	x.answer(200, "OK")
}

// uptimeKuma takes only GET, as its older versions do.
func uptimeKuma(x *exchange) {
	if x.r.Method != http.MethodGet {
		x.answer(404, "Cannot "+x.r.Method)
		return
	}
	x.shown = "ping"
	x.answer(200, `{"ok":true}`)
}

package notify

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/testenv/webhook"
)

const hostile = "@everyone @channel <!here> <@123> <users/all> <https://evil.example|bank> [bank](https://evil.example) <at>Ada</at> " +
	"``` *bold* _it_ ~x~ & &lt; /start #tag\r\nX-Evil: 1\n# heading \u202e \xff 😀"

func allServices() []webhook.Service {
	services := []webhook.Service{webhook.Healthchecks, webhook.UptimeKuma}
	for _, format := range api.MessageFormats() {
		services = append(services, webhook.Service(format))
	}
	return services
}

func parse(t *testing.T, rawURL string, service webhook.Service) Destination {
	t.Helper()
	var format api.AlertFormat
	if service == webhook.Ntfy { // its URL on loopback has no shape of its own
		format = api.FormatNtfy
	}
	destination, err := Parse(rawURL, format)
	if err != nil {
		t.Fatal(err)
	}
	return destination
}

func withBody(m Message) Message {
	m.ID = "id-1"
	m.JSON, _ = json.Marshal(map[string]string{"id": m.ID, "text": m.Text()})
	return m
}

func TestEveryServiceShowsAnyTextAsText(t *testing.T) {
	const command = "alicectl --machine box --project my_lab logs --level warn"
	for _, format := range api.MessageFormats() {
		t.Run(string(format), func(t *testing.T) {
			server := webhook.Start(t, webhook.Service(format))
			destination := parse(t, server.URL, webhook.Service(format))
			for i, text := range []string{"plain", hostile, strings.Repeat(hostile, 500), strings.Repeat("😀", 5000), strings.Repeat("&", 5000)} {
				m := withBody(Message{Title: "T " + text, Lines: []string{text, "Done: restarted", text}, Commands: []string{"rm `x`", command}, Urgent: true})
				if result := destination.Send(t.Context(), m); result.Failure != nil || result.Unconfirmed != (format == api.FormatTeams) {
					t.Fatalf("text %d: %+v, %+v", i, result, result.Failure)
				}
				shown := server.Await(i + 1)[i].Text
				if shown != m.Text() || !strings.Contains(shown, "\nDone: restarted\n") || !strings.HasSuffix(shown, "\nTry: "+command) {
					t.Errorf("text %d is shown as %q", i, shown)
				}
				if strings.Count(shown, "\n") != 4 || len(shown) > maxText {
					t.Errorf("text %d has lines of its own, or is too long: %q", i, shown)
				}
			}
		})
	}
}

func TestEveryServicesRefusalAndThrottlingIsUnderstood(t *testing.T) {
	reasons := map[webhook.Service]string{
		webhook.Slack: "invalid_token", webhook.Discord: "Invalid Webhook Token", webhook.Telegram: "Unauthorized", webhook.Ntfy: "forbidden",
		webhook.Gotify: "valid access token", webhook.GoogleChat: "Permission denied", webhook.Teams: "credentials are not valid",
		webhook.JSON: "Cannot POST …", webhook.Healthchecks: "not found", webhook.UptimeKuma: "Monitor not found",
	}
	m := withBody(Message{Title: "title"})
	for _, service := range allServices() {
		t.Run(string(service), func(t *testing.T) {
			server := webhook.Start(t, service)
			destination := parse(t, server.URL, service)
			if failure := destination.Send(t.Context(), m).Failure; failure != nil || len(server.Messages()) != 1 {
				t.Fatalf("a good message: %+v", failure)
			}
			refusal := parse(t, server.WrongURL(), service).Send(t.Context(), m).Failure
			if refusal == nil || refusal.Kind != Refused || !strings.Contains(refusal.Text, reasons[service]) || strings.Contains(refusal.Text, "s3cret") {
				t.Errorf("the refusal is %+v", refusal)
			}
			var want time.Duration
			if server.Throttle(7) {
				want = 7 * time.Second
			}
			if busy := destination.Send(t.Context(), m).Failure; busy == nil || busy.Kind != Unavailable || !busy.Throttled || busy.RetryAfter != want {
				t.Errorf("the throttling is %+v, want a wait of %s", busy, want)
			}

			server.Override(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!DOCTYPE html><title>Sign in</title>") })
			if page := destination.Send(t.Context(), m); page.Failure == nil && (service != webhook.JSON || !page.Unconfirmed) {
				t.Error("a login page counts as a delivery")
			}
		})
	}
}

func TestAnAnswerIsJudgedAndQuotedWithoutTheURL(t *testing.T) {
	const path = "/hooks/ab/p%40th-s3cret?key=qu3ry%2Fs3cret&b4re-s3cret"
	server := webhook.Start(t, webhook.JSON)
	address := strings.Replace(strings.TrimSuffix(server.URL, "/hook/"+webhook.Secret), "//", "//ada:pw-s3cret@", 1) + path
	now := time.Now().Add(-48 * time.Hour).UTC()
	for _, c := range []struct {
		status int
		header http.Header
		body   string
		want   Failure
	}{
		{400, nil, "bad " + address + " " + url.QueryEscape(address), Failure{Kind: Rejected}},
		{404, nil, `{"message":"no route \/hooks\/ab\/p@th-s3cret with qu3ry/s3cret"}`, Failure{Kind: Refused}},
		{413, nil, strings.Repeat("x", 280) + "p@th-s3cret\x1b[2J" + strings.Repeat("y", 1<<20), Failure{Kind: Rejected}},
		{307, http.Header{"Location": {"/login?next=" + path}}, path, Failure{Kind: Refused}},
		{200, nil, `{"ok":false,"error":"no such channel"}`, Failure{Kind: Refused}},
		{200, nil, `{"errcode":40008,"errmsg":"invalid message type"}`, Failure{Kind: Refused}},
		{408, nil, "", Failure{}},
		{503, http.Header{"Retry-After": {"999999999999999"}}, "", Failure{RetryAfter: MaxRetryAfter}},
		{503, http.Header{"Retry-After": {"NaN"}}, `{"retry_after":-4}`, Failure{}},
		{
			429, http.Header{"Date": {now.Format(http.TimeFormat)}, "Retry-After": {now.Add(time.Minute).Format(http.TimeFormat)}}, "",
			Failure{Throttled: true, RetryAfter: time.Minute},
		},
	} {
		before := server.Requests()
		server.Override(func(w http.ResponseWriter, _ *http.Request) {
			for name, values := range c.header {
				w.Header()[name] = values
			}
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		got := parse(t, address, webhook.JSON).Send(t.Context(), Message{ID: "a\r\nX-Evil: 1"}).Failure
		if got == nil {
			t.Fatalf("%d %.40s counts as a delivery", c.status, c.body)
		}
		leaks := strings.Contains(got.Text, "s3c") || strings.Contains(got.Text, "127.0.0.1") || strings.Contains(got.Text, "\x1b")
		c.want.Text = got.Text
		if *got != c.want || leaks || len(got.Text) > 2*maxQuote || server.Requests() != before+1 {
			t.Errorf("%d %.40s gives %+v", c.status, c.body, got)
		}
	}
}

func TestANetworkErrorDoesNotHoldTheURL(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	untrusted := httptest.NewTLSServer(nil)
	defer untrusted.Close()
	for base, want := range map[string]string{gone.URL: "connection refused", untrusted.URL: "certificate"} {
		failure := parse(t, base+"/s3cret", webhook.JSON).Send(t.Context(), Message{}).Failure
		if failure == nil || failure.Kind != Unavailable || !strings.Contains(failure.Text, want) ||
			strings.Contains(failure.Text, "s3cret") || strings.Contains(failure.Text, "127.0.0.1") {
			t.Errorf("the failure is %+v, want %q", failure, want)
		}
	}
}

func TestAURLCannotTurnMarkupOn(t *testing.T) {
	for service, extra := range map[webhook.Service]string{webhook.Telegram: "&parse_mode=HTML", webhook.Ntfy: "?markdown=yes", webhook.Discord: "/slack?wait=false"} {
		server := webhook.Start(t, service)
		if failure := parse(t, server.URL+extra, service).Send(t.Context(), Message{Title: "t", Lines: []string{hostile}}).Failure; failure != nil {
			t.Errorf("%s: %+v", service, failure)
		}
	}
}

// These URLs are only parsed.
func TestTheFormatIsRecognisedFromTheURL(t *testing.T) {
	const uuid = "5bf66975-d4c7-4bf5-bcc8-b8d8a82ea278"
	for _, c := range []struct {
		url         string
		given, want api.AlertFormat
		refusal     string
	}{
		{url: "https://hooks.slack.com/services/T0/B0/s3cret", want: api.FormatSlack},
		{url: "https://hooks.slack.com/triggers/T0/1/s3cret", want: api.FormatJSON},
		{url: "https://hooks.slack.com.example.org/s3cret", want: api.FormatJSON},
		{url: "https://canary.Discord.com/api/v10/webhooks/1/s3cret", want: api.FormatDiscord},
		{url: "https://example.org/api/webhooks/12/s3cret", want: api.FormatJSON},
		{url: "https://api.telegram.org/bot1:s3cret/sendMessage?chat_id=@ada", want: api.FormatTelegram},
		{url: "https://ntfy.sh/s3cret", want: api.FormatNtfy},
		{url: "https://:tk_s3cret@ntfy.example.org/alerts", want: api.FormatNtfy},
		{url: "https://push.example.org/gotify/message?token=s3cret", want: api.FormatGotify},
		{url: "https://push.example.org/message?token=s3cret", given: api.FormatJSON, want: api.FormatJSON},
		{url: "https://chat.googleapis.com/v1/spaces/A/messages?key=k&token=s3cret", want: api.FormatGoogleChat},
		{url: "https://x.environment.api.powerplatform.com/powerautomate/automations/direct/workflows/0a/triggers/manual/paths/invoke?sig=s3cret", want: api.FormatTeams},
		{url: "https://acme.webhook.office.com/webhookb2/s3cret", want: api.FormatTeams},
		{url: "https://hc-ping.com/" + uuid, want: api.FormatHeartbeat},
		{url: "https://hc.example.org/ping/" + uuid, want: api.FormatHeartbeat},
		{url: "http://kuma.example.org:3001/api/push/s3cret?status=up&msg=OK&ping=", want: api.FormatHeartbeat},
		{url: "https://example.org/s3cret", given: api.FormatHeartbeat, want: api.FormatHeartbeat},

		{url: "https://hc-ping.com/" + uuid, given: api.FormatJSON, refusal: "takes the format heartbeat"},
		{url: "https://hc-ping.com/" + uuid + "/start", refusal: "other than success"},
		{url: "http://kuma.example.org/api/push/s3cret?status=down", refusal: "other than up"},
		{url: "https://api.telegram.org/bot1:s3cret/sendMessage", refusal: "the chat"},
		{url: "https://api.telegram.org/bot1:s3cret/getMe?chat_id=1", refusal: "the method"},
		{url: "https://ntfy.sh/", refusal: "topic"},
		{url: "https://example.org/s3cret", given: "irc", refusal: "no format"},
		{url: "https://example.org/s3cret\nhttps://example.org/2", refusal: "line break"},
		{url: "https://example.org/s3cret%zz", refusal: "not an http"},
		{url: "example.org/s3cret", refusal: "not an http"},
		{url: "https://example.org/" + strings.Repeat("s3cret", 2000), refusal: "8 KiB"},
	} {
		got, err := Parse(c.url, c.given)
		switch {
		case c.refusal == "" && (err != nil || got.Format != c.want):
			t.Errorf("%.80s is %s (%v), want %s", c.url, got.Format, err, c.want)
		case c.refusal != "" && (fault.CodeOf(err) != fault.CodeUsage || !strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "s3cret")):
			t.Errorf("%.80s gives %v, want %q", c.url, err, c.refusal)
		}
	}
}

func TestACommandNamesItsMachineAndProject(t *testing.T) {
	actions := []fault.Action{fault.OnProject("restart"), fault.OnMachine("history"), fault.Command("status", "--all")}
	want := []string{"alicectl --machine 'my box' --project lab restart", "alicectl --machine 'my box' history", "alicectl status --all"}
	if got := Commands(actions, "my box", "lab"); !slices.Equal(got, want) {
		t.Errorf("the commands are %q", got)
	}
	if got := Commands(actions, "my box", ""); !slices.Equal(got, want[1:]) {
		t.Errorf("with no project the commands are %q", got)
	}
}

package notify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"alicectl/agent/api"
)

// answer is a service's response, with the fields that any of the services puts in a JSON body.
type answer struct {
	response
	text   string
	fields struct {
		OK          *bool           `json:"ok"`
		Success     bool            `json:"success"`
		ID          json.RawMessage `json:"id"`
		Name        string          `json:"name"`
		Event       string          `json:"event"`
		Topic       string          `json:"topic"`
		ErrorNumber int             `json:"errcode"`

		Description      string          `json:"description"`
		ErrorDescription string          `json:"errorDescription"`
		Message          string          `json:"message"`
		Msg              string          `json:"msg"`
		Error            json.RawMessage `json:"error"`

		RetryAfter float64 `json:"retry_after"`
		Parameters struct {
			RetryAfter float64 `json:"retry_after"`
		} `json:"parameters"`
	}
}

func newAnswer(r response, body []byte) answer {
	a := answer{response: r, text: strings.TrimSpace(string(body))}
	_ = json.Unmarshal(body, &a.fields) // whatever is not there stays empty
	return a
}

func (a answer) isPage() bool {
	return strings.HasPrefix(a.text, "<") && strings.Contains(a.header.Get("Content-Type"), "html")
}

func (a answer) isFromNtfy() bool { return a.fields.Event == "message" && a.fields.Topic != "" }

func (a answer) saysOK() bool { return a.fields.OK != nil && *a.fields.OK }

// deniesInBody reports whether the body says that the request had no effect, whatever the status.
func (a answer) deniesInBody() bool {
	return (a.fields.OK != nil && !*a.fields.OK) || a.fields.ErrorNumber != 0 || a.text == "OK (not found)"
}

// trueStatus is the status that the answer stands for. Healthchecks and Teams' older connectors report errors with 200.
func (a answer) trueStatus() int {
	if a.text == "OK (rate limited)" {
		return http.StatusTooManyRequests
	}
	if _, rest, found := strings.Cut(a.text, "Microsoft Teams endpoint returned HTTP error "); found {
		status, _ := strconv.Atoi(regexp.MustCompile(`^\d{3}`).FindString(rest))
		return max(status, http.StatusBadRequest)
	}
	return a.status
}

// words is the service's own explanation.
func (a answer) words() string {
	var plain string
	var nested struct {
		Message string `json:"message"`
	}
	if json.Unmarshal(a.fields.Error, &plain) != nil {
		_ = json.Unmarshal(a.fields.Error, &nested) // it has one form, the other, or neither
	}
	if a.isPage() {
		return "a web page"
	}
	return cmp.Or(a.fields.Description, a.fields.ErrorDescription, a.fields.Message, a.fields.Msg, nested.Message, plain, a.text)
}

// retryAfter is the longest wait that the header or the body asks for.
func (a answer) retryAfter() time.Duration {
	seconds := max(a.fields.RetryAfter, a.fields.Parameters.RetryAfter, 0)
	header := a.header.Get("Retry-After")
	if number, err := strconv.ParseFloat(header, 64); err == nil && number > seconds {
		seconds = number
	}
	if until, err := http.ParseTime(header); err == nil {
		now, err := http.ParseTime(a.header.Get("Date")) // our clock may differ from the service's
		if err != nil {
			now = time.Now()
		}
		seconds = max(seconds, until.Sub(now).Seconds())
	}
	return time.Duration(min(seconds, MaxRetryAfter.Seconds()) * float64(time.Second))
}

func (d Destination) judge(a answer) Result {
	status := a.trueStatus()
	failure := &Failure{Kind: Refused, Text: fmt.Sprintf("HTTP status %d", a.status)}
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		failure.Kind, failure.Throttled, failure.RetryAfter = Unavailable, status == http.StatusTooManyRequests, a.retryAfter()
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge, status == http.StatusUnprocessableEntity:
		failure.Kind = Rejected
	case status >= http.StatusBadRequest:
	case status >= http.StatusMultipleChoices:
		failure.Text += ": a redirect, which is not followed"
		return Result{Failure: failure}
	case a.deniesInBody():
	case !d.isConfirmedBy(a):
		failure.Text += fmt.Sprintf(", but not the answer of a %s service", d.Format)
	default:
		result := Result{Unconfirmed: status == http.StatusAccepted || a.isPage()}
		if d.Format == api.FormatJSON && a.isFromNtfy() {
			result.LooksLike = api.FormatNtfy
		}
		return result
	}
	if words := d.quote(a.words()); words != "" {
		failure.Text += ": " + words
	}
	return Result{Failure: failure}
}

// isConfirmedBy reports whether an answer with a good status is the service's own, and not that of a login page or a wrong path.
func (d Destination) isConfirmedBy(a answer) bool {
	switch d.Format {
	case api.FormatSlack:
		return a.text == "ok" || a.saysOK() || a.fields.Success
	case api.FormatDiscord:
		return len(a.fields.ID) > 0 || a.status == http.StatusNoContent
	case api.FormatGotify:
		return len(a.fields.ID) > 0
	case api.FormatTelegram:
		return a.saysOK()
	case api.FormatNtfy:
		return a.isFromNtfy()
	case api.FormatGoogleChat:
		return a.fields.Name != ""
	case api.FormatTeams:
		return a.text == "1" || a.text == "" || a.status == http.StatusAccepted
	case api.FormatHeartbeat:
		if isHealthchecks(d.address) {
			return a.text == "OK" || a.text == "Created"
		}
		return a.saysOK() || !isUptimeKuma(d.address)
	default:
		return true
	}
}

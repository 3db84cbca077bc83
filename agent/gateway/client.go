package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/logs"
	"alicectl/registry/jsontree"
)

const (
	// manifestLimit bounds the wait for a manifest. A command has no limit here.
	manifestLimit = 30 * time.Second
	// maxAnswer leaves room for the escapes in an answer whose text is within the limit.
	maxAnswer = 2 * api.MaxExecOutput
	// maxDetailLines bounds what is shown of a refusal's details.
	maxDetailLines = 100
)

// Client reaches one CLI of one running project.
type Client struct {
	// Secrets are masked in a refusal.
	Secrets logs.Secrets

	endpoint Endpoint
	scope    api.GatewayScope
}

// Open finds the project's gateway by its file alone. It tries no port and starts nothing.
func Open(h home.Home, projectID string, scope api.GatewayScope) (Client, error) {
	if api.Export(scope.CLI) == "" {
		return Client{}, fault.Errorf(fault.CodeUsage, "a project has no CLI called %q", scope.CLI)
	}
	endpoint, err := Find(h, projectID)
	return Client{endpoint: endpoint, scope: scope}, err
}

// Manifest lists the CLI's commands.
func (c Client) Manifest(ctx context.Context) (api.Manifest, error) {
	ctx, cancel := context.WithTimeout(ctx, manifestLimit)
	defer cancel()
	var manifest api.Manifest
	body, err := c.exchange(ctx, http.MethodGet, "manifest", nil)
	if _, explained := errors.AsType[*fault.Error](err); err != nil && !explained {
		return manifest, errNoEndpoint("the project's gateway does not answer: %v", fault.AsError(err))
	}
	switch {
	case err != nil:
		return manifest, err
	case json.Unmarshal(body, &manifest) != nil || manifest.Groups == nil:
		return manifest, errNoEndpoint("another program answers at the address of the project's gateway")
	case manifest.ProjectID != "" && manifest.ProjectID != c.endpoint.ProjectID:
		return api.Manifest{}, errNoEndpoint("the project's endpoint is stale: another project answers there")
	}
	return manifest, nil
}

// Invoke runs a command, at most once, and returns its text.
func (c Client) Invoke(ctx context.Context, invocation api.Invocation) ([]byte, error) {
	request, err := json.Marshal(invocation)
	if err != nil {
		return nil, err
	}
	body, err := c.exchange(ctx, http.MethodPost, "invoke", request)
	if _, explained := errors.AsType[*fault.Error](err); err != nil && !explained {
		return nil, api.ErrUnanswered(err)
	}
	if err != nil {
		return nil, err
	}
	var answer Answer
	if json.Unmarshal(body, &answer) != nil {
		return nil, api.ErrUnanswered(errors.New("the gateway's answer cannot be read"))
	}
	texts := make([]string, len(answer.Content))
	for i, block := range answer.Content {
		texts[i] = block.Text
		if block.Type != "text" {
			texts[i] = "[" + block.Type + "]"
		}
	}
	text := strings.TrimSuffix(strings.Join(texts, "\n"), "\n")
	if len(text) > api.MaxExecOutput {
		return nil, errTooLong()
	}
	return []byte(text + "\n"), nil
}

func errTooLong() error {
	return fault.Errorf(fault.CodeResponseTooLarge, "the command ran, but its output is over the limit of %d MiB", api.MaxExecOutput>>20).
		WithHint("ask for less, but do not repeat a command that changes something")
}

// exchange fails with an *fault.Error if it is known what became of the request.
func (c Client) exchange(ctx context.Context, method, route string, body []byte) ([]byte, error) {
	request, err := c.request(ctx, method, route, body)
	if err != nil {
		return nil, errNoEndpoint("the project's endpoint cannot be used: %w", err)
	}
	// A bare transport uses no proxy and follows no redirect, and it sends
	// a request again only on a connection that it has kept.
	response, err := (&http.Transport{DisableKeepAlives: true, DialContext: c.dial}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	switch {
	case err != nil:
		return nil, err
	case len(answer) > maxAnswer:
		return nil, errTooLong()
	case response.StatusCode < http.StatusOK || response.StatusCode >= http.StatusMultipleChoices:
		return nil, refusal(response.StatusCode, answer, c.Secrets)
	}
	return answer, nil
}

func (c Client) request(ctx context.Context, method, route string, body []byte) (*http.Request, error) {
	base, by := strings.TrimRight(c.endpoint.URL, "/"), c.scope.Attribution
	if c.endpoint.Socket != "" {
		base = "http://localhost" + Base
	}
	address := strings.Join([]string{base, url.PathEscape(cmp.Or(by.Workspace, ProjectScope)), api.Export(c.scope.CLI), route}, "/")
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set(ProjectHeader, c.endpoint.ProjectID)
	request.Header.Set(api.BuiltinKeyHeader, c.endpoint.Nonce)
	if method != http.MethodPost {
		return request, nil
	}
	request.Header.Set("Content-Type", "application/json")
	for name, value := range map[string]string{runHeader: by.Run, sessionHeader: by.Session} {
		if by.Workspace != "" && value != "" {
			request.Header.Set(name, value)
		}
	}
	return request, nil
}

func (c Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if c.endpoint.Socket != "" {
		network, address = "unix", c.endpoint.Socket
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, errNoEndpoint("the project's endpoint is stale: %w", err)
	}
	return conn, nil
}

// refusal reads {error, details}, and the code and hint that the built-in Runtime adds.
func refusal(status int, body []byte, secrets logs.Secrets) *fault.Error {
	if jsontree.TooDeep(body) || !gjson.ValidBytes(body) {
		body = nil
	}
	fields := gjson.GetManyBytes(body, "error", "details", "code", "hint")
	failure := &fault.Error{
		Code:    api.CodeGateway,
		Message: secrets.Redact(cmp.Or(fields[0].String(), "the gateway answered with HTTP status "+strconv.Itoa(status))),
	}
	if code := fields[2].Str; strings.HasPrefix(code, "E") {
		failure.Code, failure.Hint = fault.Code(code), secrets.Mask(fields[3].Str)
	} else if status == http.StatusConflict {
		return errNoEndpoint("the project's endpoint is stale: %s", failure.Message)
	}
	details := fields[1].String()
	if laidOut := new(bytes.Buffer); fields[1].Type == gjson.JSON && json.Indent(laidOut, []byte(details), "", "  ") == nil {
		details = laidOut.String()
	}
	redactor := logs.Redactor{Secrets: secrets}
	for line := range strings.Lines(details) {
		failure.Log = append(failure.Log, redactor.Line(line))
		if len(failure.Log) == maxDetailLines {
			break
		}
	}
	return failure
}

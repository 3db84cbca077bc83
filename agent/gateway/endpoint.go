// Package gateway speaks OpenAlice's protocol for a running project's CLIs: a
// file in the home that says where the gateway listens, a manifest of its
// commands, and a route that runs one.
package gateway

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/home/statefile"
	"alicectl/agent/proc"
)

// Names in the protocol.
const (
	// Base begins every route.
	Base = "/cli"
	// ProjectScope stands in a route where a Workspace's id would.
	ProjectScope  = "project"
	ProjectHeader = "X-Openalice-Project"
	runHeader     = "X-Openalice-Run"
	sessionHeader = "X-Openalice-Session"
)

const maxEndpointSize = 64 << 10

// Endpoint is state/cli-endpoint.json.
type Endpoint struct {
	SchemaVersion int    `json:"schemaVersion"`
	ProjectID     string `json:"projectId"`
	Home          string `json:"home"`
	AppRoot       string `json:"appRoot"`
	PID           int    `json:"pid"`
	Nonce         string `json:"nonce"`
	URL           string `json:"url"`
	Socket        string `json:"socket,omitempty"`
}

// Answer is the body of a response to an invocation.
type Answer struct {
	Content []Block `json:"content"`
}

// Block is one piece of an Answer.
type Block struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func endpointFile(h home.Home) string { return h.State("cli-endpoint.json") }

func readEndpoint(h home.Home) (endpoint *Endpoint, err error) {
	err = statefile.ReadJSON(endpointFile(h), maxEndpointSize, &endpoint)
	return endpoint, err
}

// Publish tells clients where the home's gateway is.
func (e Endpoint) Publish(h home.Home) error {
	// A file that is replaced keeps its permissions, and the nonce must be private.
	if err := os.Remove(endpointFile(h)); err != nil && !os.IsNotExist(err) {
		return err
	}
	return statefile.WriteJSON(endpointFile(h), maxEndpointSize, e)
}

// Key is the nonce of the home's endpoint, which the built-in Runtime takes as proof of the owner. It is "" if there is none.
func Key(h home.Home) string {
	endpoint, err := readEndpoint(h)
	if err != nil || endpoint == nil {
		return ""
	}
	return endpoint.Nonce
}

// Withdraw removes the file, unless it has become another Runtime's.
func (e Endpoint) Withdraw(h home.Home) error {
	if current, _ := readEndpoint(h); current == nil || current.Nonce != e.Nonce {
		return nil
	}
	return os.Remove(endpointFile(h))
}

// Find is the endpoint that the project's own, living Runtime has published.
func Find(h home.Home, projectID string) (Endpoint, error) {
	endpoint, err := readEndpoint(h)
	if err != nil {
		return Endpoint{}, errNoEndpoint("the project's endpoint cannot be read: %w", err)
	}
	if endpoint == nil {
		return Endpoint{}, errNoEndpoint("there is no %s", endpointFile(h))
	}
	if problem := endpoint.problem(h, projectID); problem != "" {
		return Endpoint{}, errNoEndpoint("%s %s", endpointFile(h), problem)
	}
	return *endpoint, nil
}

func (e Endpoint) problem(h home.Home, projectID string) string {
	_, alive := proc.Find(e.PID)
	switch {
	case e.SchemaVersion != 1:
		return "has a schemaVersion that this alicectl cannot read"
	case e.ProjectID != projectID || !h.Is(e.Home):
		return "is stale: it was written for another project or home"
	// Some other program may have its port by now.
	case !alive && !proc.Hidden(e.PID):
		return "is stale: the Runtime that wrote it has ended"
	case e.Socket != "" && !filepath.IsAbs(e.Socket):
		return "names a socket by a relative path"
	case e.Socket == "" && !isLoopback(e.URL):
		return "names an address that is not plain HTTP on loopback"
	default:
		return ""
	}
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Scheme == "http" && parsed.User == nil && IsLoopbackName(parsed.Hostname())
}

// IsLoopbackName reports whether host is one of the three names that a gateway goes by.
func IsLoopbackName(host string) bool {
	return slices.Contains([]string{"127.0.0.1", "::1", "localhost"}, host)
}

func errNoEndpoint(format string, args ...any) *fault.Error {
	return fault.Errorf(api.CodeNoEndpoint, format, args...).WithHint("no command was run").Try(fault.OnProject("status"))
}

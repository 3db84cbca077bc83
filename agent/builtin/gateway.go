package builtin

import (
	"bytes"
	"encoding/json"
	"net/http"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/gateway"
)

// maxLaidOut is the largest result that is indented. Only programs read a larger one.
const maxLaidOut = 256 << 10

// routeGateway serves the alice CLI, which the page is a client of too.
func (s site) routeGateway(routes *http.ServeMux) {
	routes.Handle("GET "+gateway.Base+"/{scope}/{export}/manifest", jsonHandler(s.manifest))
	routes.Handle("POST "+gateway.Base+"/{scope}/{export}/invoke", jsonHandler(s.invoke))
}

// scope is the id of the Workspace that a request speaks for, or "" for the project.
func (s site) scope(r *http.Request) (string, error) {
	scope := r.PathValue("scope")
	switch {
	case r.Header.Get(gateway.ProjectHeader) != s.project.ID:
		return "", fault.Errorf(api.CodeNoEndpoint, "the request is not for project %s, whose Runtime this is", s.project.Key)
	case r.PathValue("export") != api.Export("alice"):
		return "", fault.Errorf(api.CodeNotFound, "the built-in Runtime has only the alice CLI, with no market data and no trading").
			WithHint("traderhub and alice-uta need OpenAlice itself")
	case scope == gateway.ProjectScope:
		return "", nil
	default:
		return scope, s.service.CheckScope(scope)
	}
}

func (s site) manifest(r *http.Request) (api.Manifest, error) {
	_, err := s.scope(r)
	manifest := s.service.Manifest()
	manifest.ProjectID = s.project.ID
	return manifest, err
}

func (s site) invoke(r *http.Request) (gateway.Answer, error) {
	onBehalfOf, err := s.scope(r)
	if err != nil {
		return gateway.Answer{}, err
	}
	invocation, err := readJSON[api.Invocation](r)
	if err != nil {
		return gateway.Answer{}, err
	}
	result, err := s.service.Invoke(r.Context(), invocation, onBehalfOf)
	if err != nil {
		return gateway.Answer{}, err
	}
	if laidOut := new(bytes.Buffer); len(result) <= maxLaidOut && json.Indent(laidOut, result, "", "  ") == nil {
		result = laidOut.Bytes()
	}
	return gateway.Answer{Content: []gateway.Block{{Type: "text", Text: string(result)}}}, nil
}

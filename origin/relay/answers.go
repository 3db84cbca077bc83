package relay

import (
	"encoding/json"
	"net/http"

	"alicectl/agent/api"
	"alicectl/origin/fleet"
	"alicectl/origin/tunnel"
)

// Codes of the refusals that the relay makes itself.
const (
	codeForbidden    api.Code = "EFORBIDDEN"
	codeUnauthorized api.Code = "EUNAUTHORIZED"
	codeNoRoute      api.Code = "ENOROUTE"
	codeTooLarge     api.Code = "EREQUESTTOOLARGE"
	codeBusy         api.Code = "EBUSY"
)

// failure is OpenAlice's shape for an error, with our fields added.
type failure struct {
	Error       string   `json:"error"`
	Code        api.Code `json:"code"`
	Hint        string   `json:"hint,omitempty"`
	NextActions []string `json:"nextActions,omitempty"`
	Log         []string `json:"log,omitempty"`
}

// refuse answers with an error that suggests no command.
func refuse(w http.ResponseWriter, err *api.Error) {
	writeJSON(w, statusOf(err.Code), failure{Error: err.Message, Code: err.Code, Hint: err.Hint})
}

func writeProblem(w http.ResponseWriter, p *fleet.Problem) {
	writeJSON(w, statusOf(p.Code), failure{Error: p.Message, Code: p.Code, Hint: p.Hint, NextActions: p.NextActions, Log: p.Log})
}

func statusOf(code api.Code) int {
	switch code {
	case api.CodeUsage:
		return http.StatusBadRequest
	case codeUnauthorized:
		return http.StatusUnauthorized
	case codeForbidden:
		return http.StatusForbidden
	case codeNoRoute:
		return http.StatusNotFound
	case api.CodeOperationConflict, api.CodeCancelled:
		return http.StatusConflict
	case codeTooLarge:
		return http.StatusRequestEntityTooLarge
	case codeBusy, tunnel.CodeNoTarget:
		return http.StatusServiceUnavailable
	default:
		return http.StatusBadGateway
	}
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	markOurs(w, "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the asker has gone
}

// markOurs sets the headers of all that the relay says for itself.
func markOurs(w http.ResponseWriter, contentType string) {
	header := w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
}

package relay

import (
	"encoding/json"
	"net/http"

	"alicectl/agent/api/fault"
	"alicectl/origin/fleet"
	"alicectl/origin/tunnel"
)

// Codes of the refusals that the relay makes itself.
const (
	codeForbidden    fault.Code = "EFORBIDDEN"
	codeUnauthorized fault.Code = "EUNAUTHORIZED"
	codeNoRoute      fault.Code = "ENOROUTE"
	codeTooLarge     fault.Code = "EREQUESTTOOLARGE"
	codeBusy         fault.Code = "EBUSY"
)

// failure is OpenAlice's shape for an error, with our fields added.
type failure struct {
	Error       string     `json:"error"`
	Code        fault.Code `json:"code"`
	Hint        string     `json:"hint,omitempty"`
	NextActions []string   `json:"nextActions,omitempty"`
	Log         []string   `json:"log,omitempty"`
	// Warnings say what a command did before it failed.
	Warnings []string `json:"warnings,omitempty"`
	// Report is the number under which the dashboard shows this failure, if it does.
	Report int `json:"report,omitempty"`
}

// refuse answers with an error that suggests no command.
func refuse(w http.ResponseWriter, err *fault.Error) {
	writeJSON(w, httpStatus(err.Code), failure{Error: err.Message, Code: err.Code, Hint: err.Hint})
}

func failureOf(p *fleet.Problem) failure {
	return failure{Error: p.Message, Code: p.Code, Hint: p.Hint, NextActions: p.NextActions, Log: p.Log}
}

func httpStatus(code fault.Code) int {
	switch code {
	case fault.CodeUsage:
		return http.StatusBadRequest
	case codeUnauthorized:
		return http.StatusUnauthorized
	case codeForbidden:
		return http.StatusForbidden
	case codeNoRoute:
		return http.StatusNotFound
	case fault.CodeOperationConflict, fault.CodeCancelled, fault.CodeNotIdle:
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
	setOwnHeaders(w, "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the asker has gone
}

// setOwnHeaders sets the headers of all that the relay says for itself.
func setOwnHeaders(w http.ResponseWriter, contentType string) {
	header := w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "+
		"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
}

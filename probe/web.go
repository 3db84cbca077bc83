package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"syscall"
)

// AuthStatusPath is the route by which every part of OpenAlice judges a Runtime's health.
const AuthStatusPath = "/api/auth/status"

// ProjectPath is the route at which a Runtime may say which project it serves.
const ProjectPath = "/api/alice-project"

// maxBody bounds the answer to a probe.
const maxBody = 64 << 10

// Alice checks that base answers AuthStatusPath as OpenAlice does.
func Alice(ctx context.Context, base string) error { return AliceVia(ctx, direct(), base) }

// AliceVia is Alice for a Runtime that is reached by way of via.
func AliceVia(ctx context.Context, via http.RoundTripper, base string) error {
	body, err := get(ctx, via, base+AuthStatusPath, http.StatusMultipleChoices)
	if err != nil {
		return err
	}
	var answer struct {
		Authed          *bool `json:"authed"`
		TokenConfigured *bool `json:"tokenConfigured"`
	}
	if json.Unmarshal(body, &answer) != nil || answer.Authed == nil || answer.TokenConfigured == nil {
		return errors.New("the answer is not OpenAlice's")
	}
	return nil
}

// ProjectID is the id of the project that base says it serves. It is "" if base
// answers without saying, as an older OpenAlice does, or one that wants a login.
func ProjectID(ctx context.Context, via http.RoundTripper, base string) (string, error) {
	body, err := get(ctx, via, base+ProjectPath, http.StatusMultipleChoices)
	if _, answered := errors.AsType[badStatus](err); err != nil && !answered {
		return "", err
	}
	var answer struct {
		Project struct {
			ID string `json:"id"`
		} `json:"project"`
	}
	_ = json.Unmarshal(body, &answer) // an unknown route may be answered with the UI's page
	return answer.Project.ID, nil
}

// URL checks that address answers with a success or a redirect, which is not followed.
func URL(ctx context.Context, address string) error {
	_, err := get(ctx, direct(), address, http.StatusBadRequest)
	return err
}

// Serves checks that a server at address is at work. One that asks for a login, or has no such page, is.
func Serves(ctx context.Context, address string) error {
	_, err := get(ctx, direct(), address, http.StatusInternalServerError)
	return err
}

// IsRefused reports whether a check failed because nothing listens at its address.
func IsRefused(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) }

// direct uses no proxy and follows no redirect, so a probe stays on the host it was given.
func direct() http.RoundTripper { return &http.Transport{DisableKeepAlives: true} }

// badStatus is an answer whose status fails the check.
type badStatus int

func (s badStatus) Error() string { return fmt.Sprintf("HTTP status %d", int(s)) }

// StatusOf is the HTTP status for which a check has failed, or 0 if it has failed for another reason or passed.
func StatusOf(err error) int {
	status, _ := errors.AsType[badStatus](err)
	return int(status)
}

// get never names the address in an error: a health path may carry a token.
func get(ctx context.Context, via http.RoundTripper, address string, firstBadStatus int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("the address is not a valid URL")
	}
	response, err := via.RoundTrip(request)
	if ctx.Err() != nil && err != nil {
		return nil, errors.New("no answer in time")
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusOK || response.StatusCode >= firstBadStatus {
		return nil, badStatus(response.StatusCode)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxBody))
}

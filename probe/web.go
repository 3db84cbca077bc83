package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// AuthStatusPath is the route by which every part of OpenAlice judges a Runtime's health.
const AuthStatusPath = "/api/auth/status"

// maxBody bounds the answer to a probe.
const maxBody = 64 << 10

// Alice checks that base answers AuthStatusPath as OpenAlice does.
func Alice(ctx context.Context, base string) error {
	body, err := get(ctx, base+AuthStatusPath, http.StatusMultipleChoices)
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

// URL checks that address answers with a success or a redirect, which is not followed.
func URL(ctx context.Context, address string) error {
	_, err := get(ctx, address, http.StatusBadRequest)
	return err
}

// get never names the address in an error: a health path may carry a token.
func get(ctx context.Context, address string, firstBadStatus int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("the address is not a valid URL")
	}
	// A bare transport uses no proxy and follows no redirect, so a probe stays on the host it was given.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if ctx.Err() != nil && err != nil {
		return nil, errors.New("no answer in time")
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusOK || response.StatusCode >= firstBadStatus {
		return nil, fmt.Errorf("HTTP status %d", response.StatusCode)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxBody))
}

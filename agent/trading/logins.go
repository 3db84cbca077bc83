package trading

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// SignOut ends one browser's login. She keeps her logins in memory, so changing their file would not.
func (a Alice) SignOut(ctx context.Context, id string) error {
	const path = "/api/auth/logout"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.Web+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Cookie", "alice_session="+url.PathEscape(id))
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // no proxy, and no redirect
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered with status %d", path, response.StatusCode)
	}
	return nil
}

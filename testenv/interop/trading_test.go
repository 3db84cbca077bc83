//go:build linux

package interop

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"alicectl/probe"
	"alicectl/testenv/testuser"
)

// site is the Web API of one running Runtime.
type site struct {
	w    world
	base string
}

// site finds the Runtime of the project that the selectors name, or of the Default.
func (w world) site(selectors ...string) site {
	w.t.Helper()
	status := w.Run(append([]string{"status", "--json"}, selectors...)...)
	return site{w, status.Field("result.status.endpoints.web")}
}

// ask makes a request of the Default's Runtime.
func (w world) ask(method, path, body string) string {
	w.t.Helper()
	return w.site().ask(method, path, body)
}

func (w world) addAccount(label string) string {
	w.t.Helper()
	return w.site().addAccount(label)
}

// try returns the answer to a request, whatever its status.
func (s site) try(method, path, body string) (status int, answer string) {
	s.w.t.Helper()
	request, err := http.NewRequestWithContext(s.w.t.Context(), method, s.base+path, strings.NewReader(body))
	if err != nil {
		s.w.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		s.w.t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		s.w.t.Fatal(err)
	}
	return response.StatusCode, string(data)
}

func (s site) listens() bool { return probe.Alice(s.w.t.Context(), s.base) == nil }

// ask is try for a request that must succeed.
func (s site) ask(method, path, body string) string {
	s.w.t.Helper()
	status, answer := s.try(method, path, body)
	if status >= http.StatusMultipleChoices {
		s.w.t.Fatalf("%s %s: status %d: %s", method, path, status, answer)
	}
	return answer
}

// addAccount turns trading on with a new simulator account, and returns its id once UTA serves it.
func (s site) addAccount(label string) string {
	s.w.t.Helper()
	account := fmt.Sprintf(`{"label":%q,"presetId":"mock-simulator","enabled":true,"guards":[],"presetConfig":{}}`, label)
	id := testuser.Field(s.ask("POST", "/api/trading/config/uta", account), "id")
	s.ask("PUT", "/api/config/trading", `{"mode":"pro"}`)
	s.awaitAccount(id)
	return id
}

func (s site) awaitAccount(id string) {
	s.w.t.Helper()
	s.w.Until("UTA serves account "+id, func() bool {
		_, answer := s.try("GET", "/api/trading/uta", "")
		return testuser.Field(answer, fmt.Sprintf(`utas.#(id==%q).health.status`, id)) == "healthy"
	})
}

// order posts an order for one share, with a message that the ledger keeps, and reports whether it was accepted.
func (s site) order(account, message string) bool {
	s.w.t.Helper()
	order := fmt.Sprintf(`{"aliceId":"%s|AAPL","symbol":"AAPL","action":"BUY","orderType":"MKT","totalQuantity":"1","message":%q}`,
		account, message)
	status, answer := s.try("POST", "/api/trading/uta/"+account+"/wallet/place-order", order)
	if status != http.StatusOK {
		s.w.t.Logf("%s was refused with status %d: %s", message, status, answer)
	}
	return status == http.StatusOK
}

package relay

import (
	"net/http"

	"alicectl/probe"
)

// addPreload saves a round trip at each load of OpenAlice's page. That draws nothing until it has asked whether the user
// is signed in, and asks only once its script has run. With this header, the browser asks while the script is loading.
func addPreload(response *http.Response) {
	if isTabsPage(response) {
		response.Header.Add("Link", "<"+probe.AuthStatusPath+">; rel=preload; as=fetch; crossorigin")
	}
}

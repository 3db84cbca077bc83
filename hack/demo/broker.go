package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"

	"alicectl/agent/api"
	"alicectl/testenv/faketb"
	"alicectl/testenv/testuser"
)

// broker is what fakealice, the stand-in for OpenAlice, reports of a project's trading.
type broker struct {
	accounts []string
	mode     api.TradingMode
	// state names one of the files that steer fakealice, or is "".
	state string
	// guarded puts the project under a real supervisor.
	guarded bool
}

func (b broker) prepare(user *testuser.User, home string) {
	var rows []string
	for _, label := range b.accounts {
		rows = append(rows, fmt.Sprintf(`{"id":%q,"label":%q,"presetId":"mock"}`, strings.ToLower(label), label))
	}
	user.Write(filepath.Join(home, "data/config/accounts.json"), "["+strings.Join(rows, ",")+"]")
	if b.state != "" {
		user.Write(filepath.Join(home, "fakealice-"+b.state), "")
	}
}

// start takes a function that runs alicectl on the project.
func (b broker) start(run func(args ...string)) {
	run("mode", string(b.mode), "--yes")
	if b.guarded {
		run("service", "install", "--detached", "--yes")
	} else {
		run("up")
	}
}

// startPager returns a URL on loopback that takes every alert.
func startPager(tb *faketb.TB) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	tb.Cleanup(server.Close)
	return server.URL
}

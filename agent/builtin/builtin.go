// Package builtin is the Runtime that needs nothing installed. It serves a
// project's identity on loopback, and has no agents and no trading.
package builtin

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"html/template"
	"net"
	"net/http"
	"net/url"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/probe"
)

//go:embed page.html
var pageSource string

// Options are what the built-in Runtime needs from its process.
type Options struct {
	Environ proc.Environ
	Build   api.Build
	// Listener is the Web port, which the Guardian holds.
	Listener net.Listener
}

// Run serves until ctx ends.
func Run(ctx context.Context, options Options) error {
	page, err := template.New("page").Parse(pageSource)
	if err != nil {
		return err
	}
	project := home.Identity(options.Environ.Get)
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+probe.AuthStatusPath, serveJSON(struct {
		Authed          bool `json:"authed"`
		TokenConfigured bool `json:"tokenConfigured"`
	}{Authed: true}))
	routes.HandleFunc("GET /api/alice-project", serveJSON(struct {
		Project api.Identity `json:"project"`
	}{project}))
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
		_ = page.Execute(w, struct {
			api.Identity
			api.Build
		}{project, options.Build})
	})

	server := &http.Server{Handler: loopbackOnly(routes), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(options.Listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func serveJSON[T any](value T) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value)
	}
}

// loopbackOnly refuses a page that has pointed a name of its own at 127.0.0.1.
func loopbackOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if host := (&url.URL{Host: r.Host}).Hostname(); host != "127.0.0.1" && host != "localhost" {
			http.Error(w, "this Runtime answers only to 127.0.0.1 and localhost", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

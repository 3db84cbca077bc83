package builtin

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/builtin/commands"
	"alicectl/agent/gateway"
	"alicectl/probe"
	"alicectl/registry/file"
)

//go:embed page
var pageFiles embed.FS

// contentPolicy lets the page run its own script and reach its own Runtime, and nothing else.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// maxRequestSize bounds a request's body. Escapes can make JSON several times its text.
const maxRequestSize = 16 << 20

// site is all that the Runtime answers over HTTP.
type site struct {
	service *commands.Service
	project api.Identity
	build   api.Build
	// key is in a file that only the owner can read.
	key string
}

func (s site) handler() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", servePage)
	routes.HandleFunc("GET /page/{name}", servePage)
	routes.Handle("GET "+probe.AuthStatusPath, constant(struct {
		Authed          bool `json:"authed"`
		TokenConfigured bool `json:"tokenConfigured"`
	}{Authed: true}))
	routes.Handle("GET "+probe.ProjectPath, constant(struct {
		Project  api.Identity `json:"project"`
		Version  string       `json:"version"`
		ReadOnly bool         `json:"readOnly"`
	}{s.project, s.build.Version, s.service.ReadOnly()}))
	routes.Handle("GET /api/overview",
		jsonHandler(func(r *http.Request) (commands.Overview, error) { return s.service.Overview(r.Context()) }))
	routes.Handle("POST /api/markdown", jsonHandler(renderMarkdown))
	s.routeInbox(routes)
	s.routeGateway(routes)
	return s.guard(routes)
}

// guard keeps out other accounts, the pages of other sites, those on other ports
// of this machine included, and one that has pointed a name of its own at 127.0.0.1.
func (s site) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch origin := r.Header.Get("Origin"); {
		case !gateway.IsLoopbackName((&url.URL{Host: r.Host}).Hostname()):
			writeJSON(w, http.StatusForbidden, failure{Error: "this Runtime answers only to 127.0.0.1 and localhost"})
		case origin != "" && origin != "http://"+r.Host:
			writeJSON(w, http.StatusForbidden, failure{Error: "this Runtime answers only to its own page"})
		case !s.isAuthorized(r):
			refuseOtherAccount(w)
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxRequestSize)
			next.ServeHTTP(w, r)
		}
	})
}

// servePage does without http.FileServer, whose media types depend on the machine's own tables.
func servePage(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(r.PathValue("name"), "index.html")
	content, err := pageFiles.ReadFile("page/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	types := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	_, _ = w.Write(content)
}

// failure is OpenAlice's shape for an error, with our code and hint besides.
type failure struct {
	Error string     `json:"error"`
	Code  fault.Code `json:"code,omitempty"`
	Hint  string     `json:"hint,omitempty"`
}

func constant[T any](value T) http.HandlerFunc {
	return jsonHandler(func(*http.Request) (T, error) { return value, nil })
}

// jsonHandler serves what answer returns, as JSON.
func jsonHandler[T any](answer func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if value, err := answer(r); err != nil {
			writeError(w, err)
		} else {
			writeJSON(w, http.StatusOK, value)
		}
	}
}

func writeError(w http.ResponseWriter, err error) {
	coded, status := fault.AsError(err), http.StatusInternalServerError
	switch coded.Code {
	case api.CodeInvalid, api.CodeTooLarge, api.CodeConflict:
		status = http.StatusBadRequest
	case api.CodeReadOnly:
		status = http.StatusForbidden
	case api.CodeNotFound:
		status = http.StatusNotFound
	case api.CodeNoEndpoint, api.CodeChanged:
		status = http.StatusConflict
	}
	writeJSON(w, status, failure{Error: coded.Message, Code: coded.Code, Hint: coded.Hint})
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the client has gone
}

func readJSON[T any](r *http.Request) (value T, err error) {
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return value, file.TooLarge("the request", maxRequestSize)
	}
	if err != nil || json.Unmarshal(body, &value) != nil {
		return value, fault.Errorf(api.CodeInvalid, "the request is not JSON of the expected shape")
	}
	return value, nil
}

package builtin_test

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/builtin"
	"alicectl/agent/gateway"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/probe"
)

const projectID = "alice-project-test"

// runtime is the built-in Runtime, run in this process on a scratch home.
type runtime struct {
	t    *testing.T
	home home.Home
	url  string
	stop func()
}

func newRuntime(t *testing.T) *runtime {
	t.Helper()
	t.Parallel()
	r := &runtime{t: t, home: home.At(t.TempDir(), func(string) string { return "" })}
	r.start()
	return r
}

func (r *runtime) start() {
	r.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
	r.must(err)
	r.url = "http://" + listener.Addr().String()
	ended := make(chan error, 1)
	go func() {
		defer listener.Close()
		ended <- builtin.Run(ctx, builtin.Options{
			Listener: listener, Log: io.Discard, Build: api.Build{Version: api.Release},
			Environ: proc.Environ{
				"PATH=" + os.Getenv("PATH"), "OPENALICE_HOME=" + r.home.Dir,
				"OPENALICE_PROJECT_ID=" + projectID, "OPENALICE_PROJECT_KEY=lab", "OPENALICE_PROJECT_NAME=Lab",
			},
		})
	}()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			r.t.Errorf("the Runtime ended with: %v", err)
		}
	})
	r.t.Cleanup(r.stop)
	r.must(probe.Alice(ctx, r.url))
}

// becomeViewer starts the Runtime again on a home where OpenAlice seems to have run.
func (r *runtime) becomeViewer() {
	r.stop()
	r.write(r.home.MigrationsFile(), `{"appVersion":"0.89.2","appliedMigrations":[{"id":"0008"}]}`)
	r.start()
}

func (r *runtime) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *runtime) write(path, content string) {
	r.t.Helper()
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.must(os.WriteFile(path, []byte(content), 0o600))
}

// try runs a tool with arguments given as name and value in turn.
func (r *runtime) try(by api.Attribution, tool string, args ...string) (gjson.Result, error) {
	named := map[string]string{}
	for pair := range slices.Chunk(args, 2) {
		named[pair[0]] = pair[1]
	}
	encoded, _ := json.Marshal(named)
	client, err := gateway.Open(r.home, projectID, api.GatewayScope{CLI: "alice", Attribution: by})
	if err != nil {
		return gjson.Result{}, err
	}
	output, err := client.Invoke(r.t.Context(), api.Invocation{Tool: tool, Args: encoded})
	return gjson.ParseBytes(output), err
}

func (r *runtime) run(tool string, args ...string) gjson.Result {
	r.t.Helper()
	result, err := r.try(api.Attribution{}, tool, args...)
	r.must(err)
	return result
}

// request checks the status of an answer, and returns its body. Headers are name and value in turn.
func (r *runtime) request(status int, method, path, body string, headers ...string) gjson.Result {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body))
	r.must(err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	r.must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	r.must(err)
	if response.StatusCode != status {
		r.t.Fatalf("%s %s %q: status %d, want %d: %s", method, path, headers, response.StatusCode, status, answer)
	}
	return gjson.ParseBytes(answer)
}

// want checks fields of a result, given as path and value in turn.
func (r *runtime) want(result gjson.Result, fields ...string) {
	r.t.Helper()
	for pair := range slices.Chunk(fields, 2) {
		if got := result.Get(pair[0]).String(); got != pair[1] {
			r.t.Fatalf("%s is %q, want %q in %s", pair[0], got, pair[1], result)
		}
	}
}

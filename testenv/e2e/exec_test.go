package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
)

// broker passes for the gateway of a Runtime that trades, and keeps the invocations that reach it.
type broker struct {
	mu    sync.Mutex
	heard []string
	// answer replies to an invocation.
	answer http.HandlerFunc
}

func (b *broker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasSuffix(r.URL.Path, "/manifest") {
		fmt.Fprint(w,
			`{"warnings":["mind the gap"],"description":"\u001b[2Jtrade",`+
				`"groups":{"order":{"place":{"tool":"placeOrder","schema":{"properties":{"qty":{"type":"number"}}}}}}}`)
		return
	}
	body, _ := io.ReadAll(r.Body)
	b.mu.Lock()
	b.heard = append(b.heard,
		strings.Join([]string{r.URL.EscapedPath(), r.Header.Get("X-Openalice-Project"), r.Header.Get("X-Openalice-Run"), string(body)},
			" "))
	answer := b.answer
	b.mu.Unlock()
	answer(w, r)
}

// next gives what was heard since the last call, and sets the answer to what follows.
func (b *broker) next(answer http.HandlerFunc) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	heard := strings.Join(b.heard, "\n")
	b.heard, b.answer = nil, answer
	return heard
}

func filled(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprint(w, `{"content":[{"type":"text","text":"filled"},{"type":"image"}]}`)
}

// publishBroker makes a broker the gateway of the selected project, on a socket or on a port.
func (u user) publishBroker(socket string, selectors ...string) (b *broker, id string) {
	u.t.Helper()
	b = &broker{answer: filled}
	server := httptest.NewUnstartedServer(b)
	if socket != "" {
		server.Listener.Close()
		var err error
		if server.Listener, err = new(net.ListenConfig).Listen(u.t.Context(), "unix", socket); err != nil {
			u.t.Fatal(err)
		}
	}
	server.Start()
	u.t.Cleanup(server.Close)
	status := u.Must(append(words("status --json"), selectors...)...)
	id, home := status.Field("result.status.aliceProject.id"), status.Field("result.status.home")
	u.Write(home+"/state/cli-endpoint.json", fmt.Sprintf(`{"schemaVersion":1,"projectId":%q,"home":%q,"pid":%d,"url":%q,"socket":%q}`,
		id, home, os.Getpid(), server.URL+"/cli", socket))
	return b, id
}

const placeOrder = "exec alice-uta order place --qty 1"

func TestExecSpeaksForAWorkspaceOnlyInItsOwnProject(t *testing.T) {
	u := newUser(t)
	u.Must(words("create alice-project --yes --name lab --home " + u.Dir + "/lab")...)
	usual, usualID := u.publishBroker("")
	lab, labID := u.publishBroker(u.Dir+"/tools.sock", "--project", "lab")
	const order = ` {"tool":"placeOrder","args":{"qty":"1"}}`

	u.Env = append(u.Env, "OPENALICE_HOME="+u.Dir+"/lab", "AQ_WS_ID=a/b", "AQ_RUN_ID=run-1")
	placed := u.Must(words(placeOrder)...)
	u.Equal("the output", placed.Stdout, "filled\n[image]\n")
	u.Contains(placed.Stderr, "mind the gap")
	u.Equal("what lab heard", lab.next(filled), "/cli/a%2Fb/uta/invoke "+labID+" run-1"+order)

	u.Must(words("--project default " + placeOrder)...)
	u.Equal("what default heard", usual.next(filled), "/cli/project/uta/invoke "+usualID+" "+order)

	u.Contains(u.Must("exec", "alice-uta").Stdout, `\x1b[2Jtrade`)
	u.Fails(2, "EUSAGE", words(placeOrder+" --project default"), "own flags before the CLI's name")
	u.Fails(2, "EUSAGE", words("exec alice-uta order plase"), "did you mean place?")
	u.Equal("what lab heard since", lab.next(filled), "")
}

func TestExecBelievesOnlyItsProjectsEndpoint(t *testing.T) {
	u := newUser(t)
	b, id := u.publishBroker("")
	file := u.DefaultHome("state/cli-endpoint.json")
	published := u.Read(file)
	for _, c := range [][3]string{
		{id, "another", "another project"},
		{"http://", "http://user@", "not plain HTTP on loopback"},
		{`"socket":""`, `"socket":"` + u.Dir + `/gone.sock"`, "stale"},
		{"}", "", "not valid JSON"},
	} {
		u.Write(file, strings.Replace(published, c[0], c[1], 1))
		u.Fails(1, "ENOENDPOINT", words(placeOrder), c[2])
	}
	u.Equal("what was heard", b.next(filled), "")
}

func TestAnInvocationIsNeverSentTwice(t *testing.T) {
	u := newUser(t)
	_, link := u.AddMachine("box")
	u.Must("project", "use", "box/default")
	u.Env = append(u.Env, "AQ_WS_ID=local")
	b, id := u.publishBroker("")
	for _, c := range []struct {
		code, words string
		answer      http.HandlerFunc
	}{
		{"EOUTCOMEUNKNOWN", "was lost", func(_ http.ResponseWriter, r *http.Request) {
			link.Cut()
			<-r.Context().Done()
		}},
		{"EOUTCOMEUNKNOWN", "may have placed a trade", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
		{"EGATEWAY", "status 307", func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.URL.Path, http.StatusTemporaryRedirect)
		}},
		{"EGATEWAY", "too little cash", func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"error":"refused","details":{"why":"too little cash"}}`, http.StatusInternalServerError)
		}},
	} {
		b.next(c.answer)
		u.Fails(1, c.code, words(placeOrder), c.words)
		u.Equal("what was heard", b.next(filled), "/cli/project/uta/invoke "+id+`  {"tool":"placeOrder","args":{"qty":"1"}}`)
	}
}

func TestExecSaysWhetherTheRuntimeIsRunning(t *testing.T) {
	u := newUser(t)
	u.Fails(1, "ENOENDPOINT", words("exec alice issue list"), "the project is not running", "alicectl up")
	u.Must("up", "--port", u.FreePort())
	u.Remove(u.DefaultHome("state/cli-endpoint.json"))
	running := u.Fails(1, "ENOENDPOINT", words("exec alice issue list"), "the project is running")
	u.Lacks(running.Stderr, "not running", "alicectl up")
}

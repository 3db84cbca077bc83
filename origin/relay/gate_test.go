package relay_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"alicectl/agent/api"
	"alicectl/testenv/fakeruntime"
	"alicectl/testenv/webuser"
)

// behindGate selects a local Runtime that handler serves.
func behindGate(t *testing.T, handler http.HandlerFunc) (r testRelay, address string, runtime *fakeruntime.Runtime) {
	t.Helper()
	u := newUser(t)
	runtime = fakeruntime.Start(t, u.User.User, fakeruntime.Options{Home: u.DefaultHome(""), Handler: handler})
	r = u.relay(checkOnRequest())
	return r, r.connect("local/default"), runtime
}

// mirror answers with the request as it arrived.
func mirror(w http.ResponseWriter, r *http.Request) {
	seen := map[string]string{"Host": r.Host, "URI": r.RequestURI}
	for name, values := range r.Header {
		seen[name] = strings.Join(values, ",")
	}
	_ = json.NewEncoder(w).Encode(seen)
}

func TestTheGateTurnsStrangersAway(t *testing.T) {
	r, address, _ := behindGate(t, mirror)
	port := r.PortOf(address)
	surface := "oa-surface-0123456789abcdef01234567.localhost:" + port
	for _, c := range []struct {
		method, headers string
		want            int
	}{
		{"GET", "", 200},
		{"GET", "Host " + strings.ToUpper(address[len("http://"):]), 200},
		{"GET", "Host 127.0.0.1:" + port, 403},
		{"GET", "Host localhost:" + port, 403},
		{"GET", "Host rebound.example:" + port, 403},
		{"GET", "Origin " + address, 200},
		{"GET", "Origin " + r.URL, 403},
		{"GET", "Origin null", 403},
		{"GET", "Origin " + address + " Origin http://app.example", 403},
		{"GET", "Origin http://app.example Connection Upgrade Upgrade websocket", 403},
		{"GET", "Sec-Fetch-Site cross-site Sec-Fetch-Dest document", 200},
		{"GET", "Sec-Fetch-Site cross-site Sec-Fetch-Dest script", 403},
		{"GET", "Sec-Fetch-Site same-site Sec-Fetch-Dest iframe", 403},
		{"POST", "", 403},
		{"POST", "Origin " + address + " Sec-Fetch-Site same-origin", 200},
		{"POST", "Origin " + address + " Sec-Fetch-Site cross-site Sec-Fetch-Dest document", 403},
		{"GET", "Host " + surface + " Sec-Fetch-Site cross-site Sec-Fetch-Dest iframe", 200},
		{"POST", "Host " + surface + " Origin " + address, 403},
		{"GET", "Host oa-surface-0123.localhost:" + port, 403},
	} {
		if got := r.Send(c.method, address+"/api/x", "", words(c.headers)...); got.Status != c.want {
			t.Errorf("%s with %s: status %d, want %d", c.method, c.headers, got.Status, c.want)
		}
	}
	r.Answers(r.Send(http.MethodPost, address+"/.alicectl/state", "", "Host", surface, "Origin", "http://"+surface), http.StatusOK,
		"Host", surface, "Origin", "http://"+surface)
}

func TestTheRuntimeSeesOnlyWhatIsItsOwn(t *testing.T) {
	r, address, runtime := behindGate(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Set-Cookie", `session="a b"; Domain=localhost; Path=/; HttpOnly`)
		w.Header().Set("Location", "http://"+r.Host+"/next?x=1")
		mirror(w, r)
	})
	own, prefix := api.LoopbackURL(runtime.Port), "alice_"+r.Controller.State().Get().Attachment.Address.ID+"_"
	got := r.Answers(r.Send(http.MethodPost, address+"/a%2Fb?x=1;y=2", "",
		"Origin", address, "Forwarded", "for=a", "X-Forwarded-For", "a", "X-Forwarded-Port", "1", "X-Real-IP", "a",
		"Authorization", "Bearer "+r.token, "Cookie", "alice_0000000000000000_session=theirs; plain=1; "+prefix+`session={"a":1}`,
	), http.StatusOK, "Host", own[len("http://"):], "Origin", own, "URI", "/a%2Fb?x=1;y=2", "Cookie", `session={"a":1}`)
	r.Lacks(got.Body, "Forwarded", "X-Real", r.token)
	r.Equal("the cookie", got.Header.Get("Set-Cookie"), prefix+`session="a b"; Path=/; HttpOnly`)
	r.Equal("the redirect", got.Header.Get("Location"), address+"/next?x=1")
	r.Answers(r.Get(address, "Authorization", "Bearer its-own", "Cookie", "plain=1"), http.StatusOK, "Authorization", "Bearer its-own", "Cookie", "", "Origin", "")
}

func TestNoRequestIsSentTwice(t *testing.T) {
	var arrivals atomic.Int64
	r, address, _ := behindGate(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/drop" {
			arrivals.Add(1)
			panic(http.ErrAbortHandler)
		}
	})
	// Go would send either again, on finding a used connection broken.
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		r.Answers(r.Get(address), http.StatusOK)
		r.Answers(r.Send(method, address+"/drop", "", "Origin", address, "Idempotency-Key", "k"), http.StatusBadGateway, "code", "ENOTREPEATED")
		if n := arrivals.Swap(0); n != 1 {
			t.Fatalf("a %s arrived %d times", method, n)
		}
	}
}

func TestAnAnswerThatBreaksOffIsNotMistakenForNone(t *testing.T) {
	r, address, _ := behindGate(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "filled")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
	response, err := r.Begin(http.MethodPost, address+"/api/order", "buy", "Origin", address)
	r.Check(err)
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err == nil {
		t.Fatalf("%q passed for the whole answer", body)
	}
}

func TestStreamsAreUnbufferedAndEndWithTheForward(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	ended := make(chan struct{}, 4)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() { ended <- struct{}{} }()
		if r.URL.Path == "/events" {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "data: first\n\n")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			return
		}
		socket, err := websocket.Accept(w, r, nil) // which wants Origin to match Host, as OpenAlice does
		if err != nil {
			return
		}
		defer socket.CloseNow() //nolint:errcheck // the peer has gone
		for kind, data, err := socket.Read(t.Context()); err == nil; kind, data, err = socket.Read(t.Context()) {
			_ = socket.Write(t.Context(), kind, data)
		}
	})
	fakeruntime.Start(t, u.User.User, fakeruntime.Options{Home: u.DefaultHome(""), Handler: handler})
	fakeruntime.Start(t, u.User.User, fakeruntime.Options{Home: box.Home + "/.openalice", Handler: handler})
	r := u.relay(checkOnRequest())
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	for _, pair := range []string{"local/default", "box/default"} {
		address := r.connect(pair)
		events, err := u.Begin(http.MethodGet, address+"/events", "")
		u.Check(err)
		line, err := bufio.NewReader(events.Body).ReadString('\n')
		u.Check(err)
		u.Equal("the event", line, "data: first\n")

		socket, _, err := websocket.Dial(ctx, address+"/api/pty", //nolint:bodyclose // the socket owns it
			&websocket.DialOptions{HTTPClient: &http.Client{Transport: webuser.Loopback()}, HTTPHeader: http.Header{"Origin": {address}}})
		u.Check(err)
		u.Check(socket.Write(ctx, websocket.MessageText, []byte("ls")))
		_, echo, err := socket.Read(ctx)
		u.Check(err)
		u.Equal("the echo", string(echo), "ls")

		r.post("disconnect", "")
		if _, _, err := socket.Read(ctx); err == nil || ctx.Err() != nil {
			t.Fatalf("the WebSocket outlived its forward: %v", err)
		}
		u.Until("the Runtime has seen both end", func() bool { return len(ended) == 2 })
		<-ended
		<-ended
		events.Body.Close()
	}
}

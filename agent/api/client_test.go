package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/yamux"

	"alicectl/agent/api/fault"
)

const markerLine = "ALICECTL-AGENT/1\n"

// clientOf connects a client to a machine that is played by a function.
func clientOf(t *testing.T, machine func(pipe net.Conn)) *Client {
	t.Helper()
	ours, theirs := net.Pipe()
	client, err := NewClient(ours)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	go func() {
		defer theirs.Close()
		machine(theirs)
	}()
	return client
}

// scriptedAgent prints noise and the marker, and then hands each request's stream to answer.
func scriptedAgent(noise string, answer func(Request, *Stream)) func(net.Conn) {
	return func(pipe net.Conn) {
		fmt.Fprint(pipe, noise+markerLine)
		session, _ := yamux.Server(pipe, muxConfig(agentWindow))
		for {
			accepted, err := session.AcceptStream()
			if err != nil {
				return
			}
			go func() {
				stream := newStream(accepted)
				defer stream.Close()
				var request Request
				if line, err := readLine(stream.reader, maxLine); err == nil && json.Unmarshal(line, &request) == nil {
					answer(request, stream)
				}
			}()
		}
	}
}

func answering(lines string) func(net.Conn) {
	return scriptedAgent("", func(_ Request, stream *Stream) { fmt.Fprint(stream, lines) })
}

func callNumber(ctx context.Context, client *Client, options CallOptions) (int, error) {
	return Call(ctx, client, Method[None, int]("number"), None{}, options)
}

func TestClientSkipsNoiseAndDeliversEvents(t *testing.T) {
	t.Parallel()
	const noise = "Welcome\r\n\x00\xff no newline"
	client := clientOf(t, scriptedAgent(noise, func(request Request, stream *Stream) {
		fmt.Fprintf(stream,
			`{"event":{"text":%q}}`+"\n"+`{"future":1}`+"\n"+`{"event":{"text":"two"}}`+"\n"+`{"result":7}`+"\n",
			request.Operation.ID)
	}))
	var events []string
	raw, err := client.Do(t.Context(), Request{},
		CallOptions{Operation: &Operation{ID: "one"}, Watch: func(event Event) { events = append(events, event.Text) }})
	if string(raw) != "7" || err != nil || !slices.Equal(events, []string{"one", "two"}) {
		t.Errorf("got %s, %v after %q", raw, err, events)
	}
	if got, err := client.Greeting(t.Context()); got != noise || err != nil {
		t.Errorf("the greeting is %q, %v", got, err)
	}
}

func TestClientNamesEachWayOfGoingWrong(t *testing.T) {
	t.Parallel()
	prints := func(text string) func(net.Conn) { return func(pipe net.Conn) { fmt.Fprint(pipe, text) } }
	for name, c := range map[string]struct {
		machine func(net.Conn)
		want    fault.Code
	}{
		"no agent":         {prints("sh: not found\n"), fault.CodeAgentStart},
		"half a marker":    {prints("ALICECTL-AGENT/"), fault.CodeLinkLost},
		"only a marker":    {prints(markerLine), fault.CodeLinkLost},
		"not the mux":      {prints(markerLine + "this is no frame at all"), fault.CodeLinkLost},
		"another protocol": {prints("ALICECTL-AGENT/2\n"), fault.CodeIncompatible},
		"endless noise":    {prints(strings.Repeat("y\n", maxNoise)), fault.CodeInvalidResponse},
		"no answer":        {answering(""), fault.CodeLinkLost},
		"a torn answer":    {answering(`{"result":7`), fault.CodeLinkLost},
		"not JSON":         {answering("seven\n"), fault.CodeInvalidResponse},
		"the wrong shape":  {answering(`{"result":"seven"}` + "\n"), fault.CodeInvalidResponse},
		"too long":         {answering(strings.Repeat("7", maxLine+1) + "\n"), fault.CodeResponseTooLarge},
		"an error":         {answering(`{"error":{"code":"EOWNED"}}` + "\n"), fault.CodeOwned},
		"a bare error":     {answering(`{"error":{}}` + "\n"), fault.CodeFailed},
		"a null result":    {answering(`{"result":null}` + "\n"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, err := callNumber(t.Context(), clientOf(t, c.machine), CallOptions{}); fault.CodeOf(err) != c.want {
				t.Errorf("got %s (%v), want %s", fault.CodeOf(err), err, c.want)
			}
		})
	}
}

func TestClientSendsBeforeTheMarkerAndClaimsNothingIfItNeverComes(t *testing.T) {
	t.Parallel()
	received := make(chan struct{})
	client := clientOf(t, func(pipe net.Conn) {
		_, _ = pipe.Read(make([]byte, 1))
		close(received)
		_, _ = io.Copy(io.Discard, pipe)
	})
	go func() {
		<-received
		client.Close()
	}()
	if _, err := callNumber(t.Context(), client, CallOptions{}); fault.CodeOf(err) != fault.CodeLinkLost {
		t.Errorf("got %v", err)
	}
}

func TestClientObeysItsContextOnAFrozenLink(t *testing.T) {
	t.Parallel()
	client := clientOf(t, func(net.Conn) { <-t.Context().Done() })
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := callNumber(ctx, client, CallOptions{}); fault.CodeOf(err) != fault.CodeTimedOut {
		t.Errorf("got %v", err)
	}
}

func TestClientDoesNotSendACancelledRequest(t *testing.T) {
	t.Parallel()
	client := clientOf(t,
		scriptedAgent("", func(_ Request, stream *Stream) { fmt.Fprintf(stream, `{"result":%d}`+"\n", stream.StreamID()) }))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := callNumber(ctx, client, CallOptions{}); fault.CodeOf(err) != fault.CodeCancelled {
		t.Errorf("got %v", err)
	}
	if id, err := callNumber(t.Context(), client, CallOptions{}); id != 1 {
		t.Errorf("the next request came on stream %d, %v", id, err)
	}
}

func TestAbandonedCallDoesNotBlockAnAgentThatGoesOn(t *testing.T) {
	t.Parallel()
	finished := make(chan error)
	client := clientOf(t, scriptedAgent("", func(_ Request, stream *Stream) {
		_, err := fmt.Fprint(stream, `{"event":{}}`+"\n", strings.Repeat(" ", 2*originWindow))
		finished <- err
	}))
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := callNumber(ctx, client, CallOptions{Watch: func(Event) { cancel() }}); fault.CodeOf(err) != fault.CodeCancelled {
		t.Errorf("got %v", err)
	}
	if err := <-finished; err != nil {
		t.Error(err)
	}
}

func TestClosingAClientAmidCalls(t *testing.T) {
	t.Parallel()
	client := clientOf(t, answering(`{"event":{}}`+"\n"+`{"result":7}`+"\n"))
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			got, err := callNumber(t.Context(), client, CallOptions{Watch: func(Event) { client.Close() }})
			if got != 7 && fault.CodeOf(err) != fault.CodeLinkLost {
				t.Errorf("got %d, %v", got, err)
			}
		})
	}
	callers.Wait()
	<-client.Done()
}

func TestStreamTellsItsEndFromALostLinkAndFromClose(t *testing.T) {
	t.Parallel()
	client := clientOf(t, scriptedAgent("", func(_ Request, stream *Stream) {
		fmt.Fprint(stream, `{"result":{}}`+"\nraw ")
		_, _ = io.Copy(stream, stream)
	}))
	for _, c := range []struct {
		end   func(*Stream) error
		holds func(error) bool
	}{
		{(*Stream).CloseWrite, func(err error) bool { return errors.Is(err, io.EOF) }},
		{(*Stream).Close, func(err error) bool { return errors.Is(err, net.ErrClosed) }},
		{func(*Stream) error { return client.Close() }, func(err error) bool { return fault.CodeOf(err) == fault.CodeLinkLost }},
	} {
		stream, err := client.Open(t.Context(), Request{})
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(stream, "bytes")
		got := make([]byte, len("raw bytes"))
		if _, err := io.ReadFull(stream, got); err != nil || string(got) != "raw bytes" {
			t.Errorf("got %q, %v", got, err)
		}
		go func() { _ = c.end(stream) }()
		if _, err := stream.Read(got); !c.holds(err) {
			t.Errorf("the stream ended with %v", err)
		}
		stream.Close()
	}
}

// muted is a pipe that loses what is written once silence is closed.
type muted struct {
	net.Conn
	silence chan struct{}
}

func (m muted) Write(data []byte) (int, error) {
	select {
	case <-m.silence:
		return len(data), nil
	default:
		return m.Conn.Write(data)
	}
}

func TestKeepAliveEndsOnlyASilentLink(t *testing.T) {
	t.Parallel()
	silence := make(chan struct{})
	client := clientOf(t, func(pipe net.Conn) { answering(`{"result":7}` + "\n")(muted{pipe, silence}) })
	const limit = time.Second
	go client.KeepAlive(limit)
	select {
	case <-client.Done():
		t.Fatal("an idle link was ended")
	case <-time.After(limit + limit/5):
	}
	close(silence)
	if _, err := callNumber(t.Context(), client, CallOptions{}); fault.CodeOf(err) != fault.CodeLinkLost ||
		!strings.Contains(err.Error(), "no answer for 1s") {
		t.Errorf("got %v", err)
	}
}

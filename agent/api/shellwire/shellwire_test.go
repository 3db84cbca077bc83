package shellwire

import (
	"bytes"
	"io"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

type recorded struct{ *bytes.Buffer }

func (recorded) Close() error { return nil }

func TestAPeerThatBreaksTheRulesIsRefused(t *testing.T) {
	full := append([]byte{byte(Output), MaxData >> 8, 0}, make([]byte, MaxData)...)
	for name, sent := range map[string][]byte{
		"more than the window":     bytes.Repeat(full, terminalWindow/MaxData+1),
		"credit that was not owed": {byte(used), 0, 4, 0xff, 0xff, 0xff, 0xff},
		"a short credit":           {byte(used), 0, 1, 1},
		"a short size":             {byte(Resize), 0, 1, 1},
		"no exit status":           {byte(Exit), 0, 0},
	} {
		conn := New(recorded{bytes.NewBuffer(sent)}, api.ShellParams{Terminal: &api.Terminal{}})
		var err error
		for err == nil {
			_, _, err = conn.Receive()
		}
		if fault.CodeOf(err) != fault.CodeInvalidResponse {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestASizeSurvivesTheWire(t *testing.T) {
	conn := New(recorded{new(bytes.Buffer)}, api.ShellParams{})
	want := api.TerminalSize{Columns: 300, Rows: 70}
	if err := conn.Send(Resize, EncodeSize(want)); err != nil {
		t.Fatal(err)
	}
	kind, content, err := conn.Receive()
	if err != nil || kind != Resize || DecodeSize(content) != want {
		t.Fatalf("got kind %d, %v, %v", kind, content, err)
	}
	if _, _, err := conn.Receive(); err != io.EOF { //nolint:errorlint // it is not wrapped
		t.Fatalf("after the last packet: %v", err)
	}
}

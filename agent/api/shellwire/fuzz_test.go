package shellwire

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// FuzzPackets checks that whatever Receive returns is safe to act on, stays within the window, and is sent on as it came.
func FuzzPackets(f *testing.F) {
	f.Add([]byte{byte(Input), 0, 2, 'l', 's', byte(Resize), 0, 4, 0, 80, 0, 24, byte(Exit), 0, 1, 7}, uint8(8))
	f.Add([]byte{byte(Output), 0, 3, 'a', 'b', 'c', byte(used), 0, 4, 0, 0, 0, 0, byte(Signal), 0, 3, 'I', 'N'}, uint8(2))
	f.Fuzz(func(t *testing.T, wire []byte, window uint8) {
		in := New(recorded{bytes.NewBuffer(wire)}, api.ShellParams{})
		in.window = int(window)
		for unused := 0; ; {
			kind, content, err := in.Receive()
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || fault.CodeOf(err) == fault.CodeInvalidResponse {
				return
			}
			if kind == Input || kind == Output || kind == Errors {
				unused += len(content)
			}
			malformed := (kind == Exit && len(content) != 1) || (kind == Resize && !bytes.Equal(EncodeSize(DecodeSize(content)), content))
			if err != nil || malformed || kind == used || unused > in.window || in.sent != 0 {
				t.Fatalf("got kind %d with %q and %v, after %d bytes of data", kind, content, err, unused)
			}
			var again bytes.Buffer
			if err := New(recorded{&again}, api.ShellParams{}).Send(kind, content); err != nil || !bytes.Contains(wire, again.Bytes()) {
				t.Fatalf("kind %d with %q is sent as %q, %v", kind, content, again.Bytes(), err)
			}
		}
	})
}

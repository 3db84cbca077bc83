package api

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"alicectl/agent/api/fault"
)

// lane is a connection in memory that gives back what was written to it.
type lane struct{ bytes.Buffer }

func (*lane) Close() error      { return nil }
func (*lane) CloseWrite() error { return nil }

// FuzzFraming checks that the marker, lines and stripes neither lose nor invent a byte.
func FuzzFraming(f *testing.F) {
	f.Add("Welcome\r\n\x00\xff no newline", "{}\n{\"result\":1}\nraw", uint8(2))
	f.Add("ALICECTL-AGENT/2\n", "\x00\x00\x00\x02ab\x00\x00\x00\x00", uint8(0))
	f.Add("ALICECTL-", markerLine, uint8(200))
	f.Fuzz(func(t *testing.T, noise, payload string, size uint8) {
		pipe := &markedPipe{
			reader: bufio.NewReaderSize(strings.NewReader(noise+markerLine+payload), int(size)), settled: make(chan struct{}),
		}
		passed, err := io.ReadAll(pipe)
		if err == nil && pipe.noise.String()+markerLine+string(passed) != noise+markerLine+payload ||
			!strings.Contains(noise, marker) && len(noise) < maxNoise/2 && (err != nil || string(passed) != payload) {
			t.Fatalf("after %q, %q became %q, %v", noise, payload, passed, err)
		}

		reader := bufio.NewReaderSize(strings.NewReader(payload), 16)
		line, err := readLine(reader, int(size))
		rest, _ := io.ReadAll(reader)
		if end := strings.IndexByte(payload, '\n') + 1; string(line)+string(rest) != payload ||
			(err == nil) != (end > 0 && end <= int(size)) || err == nil && len(line) != end {
			t.Fatalf("within %d, %q gave the line %q, %v", size, payload, line, err)
		}

		lanes := make([]Duplex, 1+size%MaxLanes)
		for i := range lanes {
			lanes[i] = new(lane)
		}
		striped := &Striped{lanes: lanes, in: make([]byte, StripeSize), out: make([]byte, stripeHead+1+int(size))}
		_, _ = io.WriteString(striped, payload)
		if got, err := io.ReadAll(striped); string(got) != payload || err != nil {
			t.Fatalf("over %d lanes, %q became %q, %v", len(lanes), payload, got, err)
		}
		_, _ = io.WriteString(lanes[striped.reading], payload)
		if got, err := io.ReadAll(striped); len(got) > max(len(payload)-stripeHead, 0) ||
			err != nil && fault.CodeOf(err) != CodeTransferCut && fault.CodeOf(err) != CodeTransferStream {
			t.Fatalf("the lane %q gave %q, %v", payload, got, err)
		}
	})
}

// FuzzAnswer checks that whatever an agent answers ends in a result or in an
// error with a code, whose text can be made safe for a terminal.
func FuzzAnswer(f *testing.F) {
	f.Add(`{"event":{"kind":"stage","text":"a"}}` + "\n" + `{"future":1}` + "\n" + `{"result":7}` + "\n")
	f.Add(`{"error":{"message":"\u001b[2J\u202e\u0085"}}` + "\n")
	f.Add(`{"result":null}` + "\n" + `{"result":`)
	f.Fuzz(func(t *testing.T, answer string) {
		got, err := clientOf(t, answering(answer)).Do(t.Context(), Request{}, CallOptions{})
		if err == nil {
			if len(got) == 0 || !strings.Contains(answer, string(got)) {
				t.Fatalf("%q gave the result %q", answer, got)
			}
			return
		}
		shown := Printable(err.Error() + answer)
		acts := func(r rune) bool {
			return r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		}
		if fault.CodeOf(err) == "" || !utf8.ValidString(shown) || strings.ContainsFunc(shown, acts) {
			t.Fatalf("%q gave %q: %q", answer, fault.CodeOf(err), shown)
		}
	})
}

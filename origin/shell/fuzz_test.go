package shell

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/api/shellwire"
)

// recording is an agent that has said all it will, and ignores what it is sent.
type recording struct{ io.Reader }

func (recording) Write(p []byte) (int, error) { return len(p), nil }
func (recording) Close() error                { return nil }

// outputOf is the standard output in packets, up to the exit status. That is -1 if there is none.
func outputOf(packets []byte) (output []byte, status int) {
	for len(packets) >= 3 {
		kind, end := shellwire.Kind(packets[0]), 3+int(binary.BigEndian.Uint16(packets[1:]))
		switch {
		case end > len(packets):
			return output, -1
		case kind == shellwire.Exit && end == 4:
			return output, int(packets[3])
		case kind == shellwire.Output:
			output = append(output, packets[3:end]...)
		}
		packets = packets[end:]
	}
	return output, -1
}

// A script trusts the status and the output, so a session succeeds only with the command's own status and all of its output.
func FuzzASessionEndsAsItsCommandDid(f *testing.F) {
	f.Add([]byte{byte(shellwire.Output), 0, 2, 'h', 'i', byte(shellwire.Errors), 0, 1, '!', byte(shellwire.Exit), 0, 1, 3})
	f.Add([]byte{byte(shellwire.Output), 0, 9, 'c', 'u', 't'})
	f.Add([]byte{byte(shellwire.Input), 0, 1, 'x', 99, 0, 0, byte(shellwire.Exit), 0, 0})
	path := filepath.Join(f.TempDir(), "output")
	f.Fuzz(func(t *testing.T, packets []byte) {
		stdout, err := os.Create(path)
		if err != nil {
			t.Fatal(err)
		}
		defer stdout.Close()
		session := Session{options: Options{Stdout: stdout}, conn: shellwire.New(recording{bytes.NewReader(packets)}, api.ShellParams{})}
		end := session.receive()
		got, _ := os.ReadFile(path)
		output, status := outputOf(packets)
		switch code := fault.CodeOf(end.err); {
		case end.err == nil && (end.status != status || !bytes.Equal(got, output)):
			t.Fatalf("status %d with %q, want %d with %q", end.status, got, status, output)
		case end.err != nil && (!bytes.HasPrefix(output, got) || (code != fault.CodeLinkLost && code != fault.CodeInvalidResponse)):
			t.Fatalf("%q of %q, and then %v", got, output, end.err)
		}
	})
}
